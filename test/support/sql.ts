// What every database must do alike. The embedded one runs these in `npm test`, real servers in the interop suite.
import { expect } from "chai";
import { rejection, until } from "./index.ts";
import { route, to } from "./route-xml.ts";

export * from "./route-xml.ts";

export const context = (routes, beans = "") => `<beans xmlns="http://www.springframework.org/schema/beans">${beans}
<camelContext xmlns="http://camel.apache.org/schema/spring">${routes}</camelContext></beans>`;
export const fail = '<throwException exceptionType="java.lang.IllegalStateException" message="on purpose"/>';
export const sourceIn = (box, name = "db") => box.container.services.get("javax.sql.DataSource", `(name=${name})`);

/** Oracle has no "if exists" before version 23. */
export const dropTable = (source, table) =>
  source.query(`drop table ${table}`).catch((error) => {
    if (!error.sqlState?.startsWith("42")) throw error;
  });

/** `current()` gives a container whose only data source is `db`, with a pool of five. */
export function behavesLikeADatabase(current, family) {
  let box;
  const oracle = family === "oracle";
  const DUAL = oracle ? " from dual" : "";
  /** Only some versions of Oracle name a value that is no number. */
  const SEVEN = oracle ? "ORA-01722" : "seven";
  const rows = async (sql) => (await sourceIn(box).query(sql)).rows;
  const drop = (table) => dropTable(sourceIn(box), table);
  const ids = async () => (await rows("select id from item order by id")).map(({ id }) => id);
  const deploy = (routes, beans) => box.deploy("flow.xml", context(routes, beans));
  const only = (uri) => deploy(route("direct:in", to(uri)));
  const send = (body, headers) => box.request("direct:in", { body, headers });
  const bodies = (name) => box.mock(name).received.map(({ body }) => body);
  const fill = (count) =>
    sourceIn(box).batch(
      "insert into item (id, name) values (?, ?)",
      Array.from({ length: count }, (_, index) => [index + 1, `n${index + 1}`]),
    );
  const INSERT = "sql:insert into item (id, name) values (:#id, :#name)";

  beforeEach(async () => {
    box = current();
    await drop("item");
    await rows(`create table item (id int primary key, name varchar(${oracle ? "50 char" : 50}), state varchar(10))`);
  });
  afterEach(async () => {
    await box.undeploy("flow.xml").catch(() => undefined);
    await until(() => sourceIn(box).statistics().active === 0, "every connection is back");
  });

  describe("sql:", () => {
    it("binds names from the body, then headers, and keeps text as text", async () => {
      await only(INSERT);
      const hostile = "x'); drop table item; -- \\ ? é😀";
      const reply = await send({ ID: 1 }, { name: hostile, id: 9 });
      expect(reply.headers.CamelSqlUpdateCount).to.equal(1);
      expect(reply.body).to.deep.equal({ ID: 1 });
      expect(await rows("select id, name from item")).to.deep.equal([{ id: 1, name: hostile }]);
      expect((await rejection(send({ id: 2 }))).message).to.include('"name" is neither a key of the body');
    });

    it("binds positions from a list or a text, and leaves marks in literals alone", async () => {
      await only("sql:insert into item (id, name, state) values (#, #, '#?:a')?dataSource=#db");
      await send([1, "Ada"]);
      await send("2, 'Lovelace, Ada'");
      expect(await rows("select name, state from item order by id")).to.deep.equal([
        { name: "Ada", state: "#?:a" },
        { name: "Lovelace, Ada", state: "#?:a" },
      ]);
      expect((await rejection(send([3]))).message).to.include("2 positional parameters, but the body gives 1");
    });

    it("gives a list, one row, one value or a header", async () => {
      await fill(2);
      await deploy(
        route("direct:in", to("sql:select id, name from item order by id")) +
          route("direct:one", to("sql:select id, name from item where id = :#${body}?outputType=SelectOne")) +
          route(
            "direct:value",
            to("sql:select count(*) from item where name like 'n%'?outputType=SelectOne&outputHeader=total"),
          ),
      );
      expect(await send())
        .to.deep.include({
          body: [
            { id: 1, name: "n1" },
            { id: 2, name: "n2" },
          ],
        })
        .and.to.nested.include({ "headers.CamelSqlRowCount": 2 });
      expect((await box.request("direct:one", { body: 2 })).body).to.deep.equal({ id: 2, name: "n2" });
      expect((await box.request("direct:one", { body: 3 })).body).to.equal(null);
      expect(await box.request("direct:value", { body: "kept" })).to.nested.include({
        body: "kept",
        "headers.total": 2,
      });
    });

    it("evaluates an expression for each row of a batch", async () => {
      await only("sql:insert into item (id, name) values (:#${body[key]}, :#${body[label].toUpperCase()})?batch=true");
      expect(
        (
          await send([
            { key: 1, label: "a" },
            { key: 2, label: "b" },
            { key: 3, label: "c" },
          ])
        ).headers.CamelSqlUpdateCount,
      ).to.equal(3);
      expect(await rows("select id, name from item order by id")).to.deep.equal([
        { id: 1, name: "A" },
        { id: 2, name: "B" },
        { id: 3, name: "C" },
      ]);
    });

    it("stores all of a batch or none", async () => {
      await deploy(
        route("direct:in", to(`${INSERT}?batch=true`)) +
          route("direct:update", to("sql:update item set id = :#next where id = :#id?batch=true")),
      );
      const many = Array.from({ length: 2500 }, (_, id) => ({ id, name: "x" }));
      expect((await rejection(send([...many, many[0]]))).message).to.match(/duplicate|unique constraint/i);
      expect((await rejection(send(many.with(1500, { id: "seven", name: "x" })))).message).to.match(
        new RegExp(`^Row 1501 of the batch: .*${SEVEN}`),
      );
      expect((await rejection(send(many.with(2, { id: 2 })))).message).to.match(/^Row 3 of the batch: .*"name"/);
      const few = many.slice(0, 305);
      for (const at of [0, 214, 304])
        expect((await rejection(send(few.with(at, { id: "seven", name: "x" })))).message).to.match(
          new RegExp(`^Row ${at + 1} of the batch`),
        );
      expect(await ids()).to.deep.equal([]);
      expect((await send(many.values())).headers.CamelSqlUpdateCount).to.equal(2500);
      await rejection(
        box.request("direct:update", {
          body: [
            { id: 0, next: -1 },
            { id: 1, next: 2 },
          ],
        }),
      );
      expect((await ids())[0]).to.equal(0);
    });

    it("keeps every kind of text and null in a large batch", async () => {
      // Oracle stores empty text as null.
      const names = [null, oracle ? null : "", "plain", "aé😀", "é".repeat(50), "\\N'\t"];
      const many = Array.from({ length: 307 }, (_, id) => ({ id, name: names[id % names.length] }));
      await only(`${INSERT}?batch=true`);
      await send(many);
      expect(await rows("select id, name from item order by id")).to.deep.equal(many);
    });

    it("loads a CSV file as it is read", async () => {
      await deploy(
        route("direct:in", `<unmarshal><csv useMaps="true" lazyLoad="true"/></unmarshal>${to(`${INSERT}?batch=true`)}`),
      );
      const csv = `Id,Name\r\n${Array.from({ length: 6000 }, (_, id) => `${id},"a, b"\r\n`).join("")}`;
      expect((await rejection(send(`${csv}last,x`))).message).to.include("Row 6001 of the batch");
      expect((await send(csv)).headers.CamelSqlUpdateCount).to.equal(6000);
    });

    it("serves toD and pollEnrich", async () => {
      await fill(2);
      const next =
        "sql:select id from item where state is null order by id?onConsume=update item set state = 'done' where id = :#id";
      await deploy(
        route("direct:in", `<pollEnrich timeout="0"><constant>${next}</constant></pollEnrich>`) +
          route(
            "direct:count",
            '<toD uri="sql:select count(*) from ${header.table} where id > :#least?outputType=SelectOne&amp;dataSource=#db"/>',
          ),
      );
      expect([(await send()).body, (await send()).body, (await send()).body]).to.deep.equal([
        { id: 1 },
        { id: 2 },
        null,
      ]);
      expect((await box.request("direct:count", { headers: { table: "item", least: 1 } })).body).to.equal(1);
    });

    it("expands each of two IN lists", async () => {
      await fill(5);
      await only("sql:select id from item where id in (:#in:ids) or name in (:#in:${header.names}) order by id");
      expect((await send(null, { ids: [1, 2], names: "n3,n5,n9" })).body.map(({ id }) => id)).to.deep.equal([
        1, 2, 3, 5,
      ]);
      expect((await send(null, { ids: [], names: ["n4"] })).body).to.deep.equal([{ id: 4 }]);
    });

    it("gives the connection back after each of 100 updates in streaming mode", async () => {
      await fill(3);
      await only("sql:update item set name = :#name?outputType=StreamList");
      for (let round = 0; round < 100; round++)
        expect((await send({ name: `r${round}` })).headers.CamelSqlUpdateCount).to.equal(3);
    });

    it("streams rows into a split whose steps use the database too, and frees a stream that nobody reads", async () => {
      await fill(250);
      const query = to("sql:select id from item order by id?outputType=StreamList&fetchSize=100");
      await deploy(
        route(
          "direct:in",
          `${query}<split streaming="true"><simple>\${body}</simple>${to("sql:update item set state = 'seen' where id = :#id")}</split>`,
        ) + route("direct:unread", `${query}<setBody><constant>x</constant></setBody>`),
      );
      await send();
      for (let round = 0; round < 8; round++) await box.request("direct:unread");
      expect(await rows("select count(*) as seen from item where state = 'seen'")).to.deep.equal([{ seen: 250 }]);
    });

    it("refuses :name at deploy, with the line and the fix", async () => {
      const { message } = await rejection(only("sql:select * from item where name = :customer"));
      expect(message).to.include("flow.xml:2").and.to.include("Write :#customer.");
      await only(
        `sql:select ${family === "postgres" ? "'7'::int" : "7"} as n, '10:30' as t${DUAL}?outputType=SelectOne`,
      );
      expect((await send()).body).to.deep.equal({ n: 7, t: "10:30" });
    });

    it("keeps big integers, decimals, dates and bytes exact", async () => {
      await drop("exact");
      const types = {
        postgres: "timestamp, data bytea",
        mysql: "datetime(6), data blob",
        oracle: "timestamp, data blob",
      };
      await rows(
        `create table exact (big ${oracle ? "number(19)" : "bigint"}, price decimal(30,10), day date, moment ${types[family]})`,
      );
      await deploy(
        route(
          "direct:in",
          to("sql:insert into exact values (:#big, :#price, :#day, :#moment, :#data)") +
            to("sql:select * from exact where big = :#big?outputType=SelectOne"),
        ),
      );
      const row = {
        big: 9007199254740993n,
        price: "12345678901234567890.0123456789",
        day: oracle ? new Date(2024, 2, 31) : "2024-03-31",
        moment: oracle ? new Date(2024, 2, 31, 12, 30, 0, 123) : "2024-03-31 02:30:00.123456",
        data: Buffer.from([0, 255, 39, 92]),
      };
      await send({ ...row, big: 9007199254740992n });
      expect((await send(row)).body).to.deep.equal(row);
      expect((await rows("select * from exact order by big"))[1]).to.deep.equal(row);
    });

    it("binds integers exactly, and refuses an invalid date", async () => {
      await only("sql:insert into item (id, name) values (:#id, :#name)");
      for (const [id, name] of [1234567890123456, -9007199254740993n, 10n ** 30n + 1n].entries())
        await send({ id, name });
      expect((await rejection(send({ id: 9, name: new Date(NaN) }))).message).to.include("invalid Date");
      expect((await rows("select name from item order by id")).map(({ name }) => name)).to.deep.equal([
        "1234567890123456",
        "-9007199254740993",
        `1${"0".repeat(29)}1`,
      ]);
      const sum = await sourceIn(box).query(`select 9007199254740992 + ? as n${DUAL}`, [9007199254740993n]);
      expect(sum.rows).to.deep.equal([{ n: 18014398509481985n }]);
    });

    it("gives Simple a row's columns in any letter case", async () => {
      await fill(1);
      const each = `<split><simple>\${body}</simple><setBody><simple>\${body[ID]} \${body.Name}</simple></setBody>${to("mock:out")}</split>`;
      const queries = ["sql:select * from item", "sql:select * from item?outputType=StreamList", "jdbc:db"];
      await deploy(
        queries.map((uri, index) => route(`direct:${index}`, to(uri) + each)).join("") +
          route("sql:select * from item?initialDelay=0&repeatCount=1&useIterator=false", each),
      );
      for (const index of queries.keys()) await box.request(`direct:${index}`, { body: "select * from item" });
      await until(() => bodies("out").length === 4);
      expect(bodies("out")).to.deep.equal(Array(4).fill("1 n1"));
    });

    it("serves more streams at once than the pool has connections, each with statements of its own", async () => {
      await fill(200);
      await deploy(
        route(
          "direct:in",
          `${to("sql:select id from item?outputType=StreamList&fetchSize=2")}<split streaming="true"><simple>\${body}</simple>
        <filter><simple>\${body[id]} == 1</simple>${to("sql:update item set state = 'seen' where id = :#id")}${to("mock:out")}</filter></split>`,
        ),
      );
      await Promise.all(Array.from({ length: 8 }, () => send()));
      expect(bodies("out")).to.have.length(8);
    });

    it("tells generated keys", async function () {
      if (oracle) this.skip();
      await drop("keyed");
      await rows("create table keyed (id serial, name varchar(9))");
      await only("sql:insert into keyed (name) values (#)");
      const { headers } = await send("a", { CamelSqlRetrieveGeneratedKeys: true, CamelSqlGeneratedColumns: "id" });
      expect(headers.CamelSqlGeneratedKeyRows.map(Object.values)).to.deep.equal([[1]]);
    });

    it("fails only the faulty one of many inserts at once, with Spring's exception", async () => {
      const caught =
        "<doCatch><exception>org.springframework.dao.DataIntegrityViolationException</exception><setBody><constant>refused</constant></setBody></doCatch>";
      await deploy(
        route(
          "direct:in",
          `<doTry>${to(INSERT)}<setBody><simple>\${header.CamelSqlUpdateCount}</simple></setBody>${caught}</doTry>`,
        ),
      );
      const good = Array.from({ length: 40 }, (_, id) => id);
      const replies = await Promise.all([2, ...good, "x"].map((id) => send({ id, name: "n" })));
      expect(replies.map(({ body }) => String(body)).sort()).to.deep.equal([
        ...good.map(() => "1"),
        "refused",
        "refused",
      ]);
      expect(await ids()).to.deep.equal(good);
    });
  });

  describe("jdbc:", () => {
    it("runs the body, with Camel's headers", async () => {
      await only("jdbc:db?useHeadersAsParameters=true");
      expect((await send("INSERT INTO item (id, name) VALUES ('1', 'it''s?')")).headers.CamelJdbcUpdateCount).to.equal(
        1,
      );
      const { body, headers } = await send("select id, name from item where id = :?wanted", { wanted: 1 });
      expect(body).to.deep.equal([{ id: 1, name: "it's?" }]);
      expect(headers).to.deep.include({ CamelJdbcRowCount: 1, CamelJdbcColumnNames: ["id", "name"] });
      expect((await rejection(send("select nothing from item"))).message)
        .to.match(/nothing/i)
        .and.to.include("SQLSTATE 42");
      expect((await rejection(send("BEGIN;"))).message).to.include("means nothing on a pool");
    });
  });

  describe("the polling consumer", () => {
    const POLL =
      "sql:select id from item where state is null order by id?initialDelay=0&delay=10&consumer.onConsume=update item set state = 'done' where id = :#id";
    const failSecond = `<filter><simple>\${body[id]} == 2</simple>${fail}</filter>`;
    const states = async () => (await rows("select state from item order by id")).map(({ state }) => state).join();

    it("marks each row after it is routed", async () => {
      await fill(3);
      await deploy(
        route(
          `${POLL}&onConsumeFailed=update item set state = 'bad' where id = :#id&maxMessagesPerPoll=2`,
          failSecond + to("mock:out"),
        ),
      );
      await until(async () => (await states()) === "done,bad,done");
      expect(bodies("out")).to.deep.equal([{ id: 1 }, { id: 3 }]);
    });

    it("undoes a failed row's writes, parks it after its tries, and goes on", async () => {
      await fill(3);
      const copy = to("sql:insert into item (id, state) values (10 + :#id, 'copy')");
      await deploy(route(`${POLL}&transacted=true&maximumRedeliveries=2`, to("mock:tries") + copy + failSecond));
      await until(async () => (await states()) === "done,,done,copy,copy");
      expect(bodies("tries").map(({ id }) => id)).to.deep.equal([1, 2, 2, 2, 3]);
      await until(async () => (await box.exec("bundle:diag flow.xml")).includes("1 row is parked"));
      await box.exec(
        `parked:discard ${JSON.parse(await box.exec("parked:list --json")).find(({ name }) => name === "id=2").id}`,
      );
    });
  });

  describe("transacted", () => {
    const first = to("sql:insert into item (id) values (1)");

    it("commits all or nothing", async () => {
      await deploy(route("direct:in", `<transacted/>${first}${to(INSERT)}`));
      await rejection(send({ id: 1, name: "again" }));
      expect(await ids()).to.deep.equal([]);
      await send({ id: 2, name: "new" });
      expect(await ids()).to.deep.equal([1, 2]);
    });

    it("goes on after a statement's failure is caught", async () => {
      const tried = `<doTry>${first}<doCatch><exception>java.sql.SQLException</exception></doCatch></doTry>`;
      await deploy(route("direct:in", `<transacted/>${first}${tried}${tried}${to(INSERT)}`));
      await send({ id: 2, name: "new" });
      expect(await ids()).to.deep.equal([1, 2]);
    });

    it("undoes the rows and sends of a message that a handler ends, but keeps the handler's own", async () => {
      const handler = `<onException><exception>java.lang.Exception</exception><handled><constant>true</constant></handled>${to(INSERT)}
        <to uri="jms:undone" pattern="InOnly"/></onException>`;
      await deploy(
        route(
          "direct:in",
          `${handler}<transacted/>${first}<to uri="jms:undone" pattern="InOnly"/><setBody><constant>handler</constant></setBody>${fail}`,
        ) + route("jms:undone", to("mock:out")),
      );
      await send("route", { id: 7, name: "error" });
      expect(await ids()).to.deep.equal([7]);
      await until(() => bodies("out").length > 0);
      expect(bodies("out")).to.deep.equal(["handler"]);
    });

    it("keeps what a step outside the transaction has written", async () => {
      await deploy(
        route("direct:in", `<transacted/>${to("direct:audit")}${to(INSERT)}${fail}`) +
          route("direct:audit", `<transacted ref="PROPAGATION_REQUIRES_NEW"/>${first}`),
      );
      await rejection(send({ id: 2, name: "undone" }));
      expect(await ids()).to.deep.equal([1]);
    });

    it("gives each part of a split a transaction of its own", async () => {
      await deploy(
        route("direct:in", `<split><simple>\${body}</simple>${to("direct:part")}</split>`) +
          route(
            "direct:part",
            `<transacted/>${to("sql:insert into item (id) values (#)")}<filter><simple>\${body} == 2</simple>${fail}</filter>`,
          ),
      );
      await rejection(send([1, 2, 3]));
      expect(await ids()).to.deep.equal([1, 3]);
    });
  });

  describe("idempotent keys in the database", () => {
    const steps = `${to("sql:insert into item (id) values (:#n)")}<to uri="jms:stored" pattern="InOnly"/><filter><simple>\${header.fail}</simple>${fail}</filter>`;
    const once = (repository) =>
      route(
        "direct:in",
        `<idempotentConsumer idempotentRepository="${repository}"><header>key</header>${steps}</idempotentConsumer>`,
      ) + route("jms:stored", to("mock:out"));

    it("commits the key, the row and the message together", async () => {
      await deploy(once("jdbc:db"));
      await rejection(send("failed", { key: "a", n: 1, fail: true }));
      await Promise.all([2, 2, 2].map((n) => send("first", { key: "a", n })));
      for (const [n, key] of [
        [3, "A"],
        [4, "a "],
        [5, "k".repeat(300)],
        [6, "k".repeat(300)],
      ])
        await send(key.slice(0, 2), { key, n });
      expect(await ids()).to.deep.equal([2, 3, 4, 5]);
      await until(async () => bodies("out").length === 4 && (await rows("select id from serai_outbox")).length === 0);
      expect(bodies("out")).to.deep.equal(["first", "A", "a ", "kk"]);
    });

    it("stores no row when the outbox refuses the message", async () => {
      await deploy(once("jdbc:db"));
      await send("x", { key: "before", n: 1 });
      await until(async () => bodies("out").length === 1 && (await rows("select id from serai_outbox")).length === 0);
      await rows("alter table serai_outbox add constraint closed check (format = 0)");
      await rejection(send("y", { key: "refused", n: 2 }));
      await rows("alter table serai_outbox drop constraint closed");
      expect(await ids()).to.deep.equal([1]);
      await send("z", { key: "refused", n: 3 });
      await until(() => bodies("out").length === 2);
      expect(bodies("out")).to.deep.equal(["x", "z"]);
    });

    it("knows Camel's JdbcMessageIdRepository, and its old table without a primary key", async () => {
      await drop("CAMEL_MESSAGEPROCESSED");
      await rows(
        "create table CAMEL_MESSAGEPROCESSED (processorName varchar(255), messageId varchar(100), createdAt timestamp)",
      );
      await deploy(
        once("keys"),
        `<bean id="keys" class="org.apache.camel.processor.idempotent.jdbc.JdbcMessageIdRepository">
        <constructor-arg ref="db"/><constructor-arg value="orders"/></bean>`,
      );
      await send("x", { key: "b", n: 1 });
      await send("x", { key: "b", n: 2 });
      expect(await ids()).to.deep.equal([1]);
      expect(
        await rows("select messageId as id from CAMEL_MESSAGEPROCESSED where processorName = 'orders'"),
      ).to.deep.equal([{ id: "b" }]);
      await until(() => bodies("out").length === 1);
    });
  });

  it("is at hand in the shell", async () => {
    expect(await box.exec("jdbc:execute db \"insert into item (id, name) values (1, 'a, b')\"")).to.equal(
      "1 row changed",
    );
    expect(JSON.parse(await box.exec('jdbc:query --json db "select id, name from item"'))).to.deep.equal([
      { id: 1, name: "a, b" },
    ]);
    expect(await box.exec("jdbc:tables db")).to.match(/item/i);
    expect(await box.exec("jdbc:ds-list")).to.match(/db .*OK/);
    expect(await box.exec("jdbc:ds-info db")).to.match(/PostgreSQL|MariaDB|Oracle|Version: \d/i);
  });
}
