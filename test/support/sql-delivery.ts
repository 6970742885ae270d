// What every database must do so that nothing is lost. The embedded one runs these in `npm test`, real servers in the
// interop suite.
import { createMessage, MessageEncoder } from "caravanserai/messages";
import { expect } from "chai";
import fc from "fast-check";
import { conforms } from "./conformance.ts";
import { rejection, until } from "./index.ts";
import { context, fail, route, sourceIn, to } from "./sql.ts";

/** The suite for sources, on a table. `options` are added to the poller's URI. */
export function pollsLikeASource(current, options = "") {
  conforms(current, async (table) => {
    const source = sourceIn(current());
    await source.query(`create table ${table} (id serial, body text)`);
    const mark = `onConsume=delete from ${table} where id = :#id`;
    return {
      uri: `sql:select id, body from ${table} order by id?initialDelay=0&delay=10&${mark}${options}`,
      send: (text) => source.query(`insert into ${table} (body) values (?)`, [text]),
      textOf: ({ body }) => body,
      retriesInPlace: options.includes("transacted"),
    };
  });
}

/** `current()` gives a container whose only data source is `db`. */
export function losesNothing(current, family) {
  let box;
  const rows = async (sql) => (await sourceIn(box).query(sql)).rows;
  const ids = async (where = "1 = 1") =>
    (await rows(`select id from job where ${where} order by id`)).map(({ id }) => id);
  const deploy = (routes, beans) => box.deploy("flow.xml", context(routes, beans));
  const bodies = (name) => box.mock(name).received.map(({ body }) => body);
  const parked = async () =>
    JSON.parse(await box.exec("parked:list --json")).filter(({ id }) => !id.startsWith("state:"));
  const failWhen = (test) => `<filter><simple>${test}</simple>${fail}</filter>`;

  describe("delivery", () => {
    beforeEach(async () => {
      box = current();
      await rows("drop table if exists job");
      await rows("create table job (id int primary key, state varchar(10))");
    });
    afterEach(async () => {
      await box.undeploy("flow.xml").catch(() => undefined);
      for (const { id } of await parked()) await box.exec(`parked:discard ${id}`);
      await until(() => sourceIn(box).statistics().active === 0, "every connection is back");
    });

    describe("from a table", () => {
      const TIMING = "initialDelay=0&delay=10&maximumRedeliveries=1";
      const poll = (limit) =>
        `sql:select id from job where state is null and id < ${limit} order by id?${TIMING}&onConsume=update job set state = 'done' where id = :#id`;

      it("keeps a row parked through a redeploy, and routes it once it is replayed", async () => {
        await rows("insert into job (id) values (1), (2), (3)");
        const uri = `${poll(100)}&maxMessagesPerPoll=1`;
        await deploy(route(uri, failWhen("${body[id]} == 2"), 'id="jobs"'));
        await until(async () => (await ids("state = 'done'")).join() === "1,3");
        await deploy(route(uri, to("mock:out"), 'id="jobs"'));
        await rows("insert into job (id) values (4)");
        await until(() => bodies("out").length === 1);
        const [row] = await parked();
        expect(row).to.include({ name: "id=2", route: "jobs", tries: 2 });
        expect(row.cause).to.include("on purpose");
        await box.exec(`parked:replay ${row.id}`);
        await until(async () => (await ids("state is null")).length === 0);
        expect(bodies("out")).to.deep.equal([{ id: 4 }, { id: 2 }]);
      });

      it("parks each row of a list that keeps failing, and goes on with later rows", async () => {
        await rows("insert into job (id) values (1), (2), (3)");
        await deploy(route(`${poll(101)}&useIterator=false&maxMessagesPerPoll=2`, failWhen("${body[0][id]} == 1")));
        await until(async () => (await ids("state = 'done'")).join() === "3");
        expect((await parked()).map(({ name }) => name)).to.have.members(["id=1", "id=2"]);
      });

      it("routes each of several equal rows", async () => {
        await rows("insert into job (id) values (1), (2)");
        await deploy(route(`sql:select state from job?${TIMING}&repeatCount=1`, to("mock:out")));
        await until(() => bodies("out").length === 2);
      });

      it("stores no key for a row whose transaction fails at the mark", async () => {
        await rows("insert into job (id) values (1)");
        await rows("alter table job add constraint open check (state <> 'done')");
        const copy = `<idempotentConsumer><simple>\${body[id]}</simple>${to("mock:tries")}${to("sql:insert into job values (50, 'copy')")}</idempotentConsumer>`;
        await deploy(route(`${poll(10).replace("Redeliveries=1", "Redeliveries=-1")}&transacted=true`, copy));
        await until(() => bodies("tries").length > 1);
        await rows("alter table job drop constraint open");
        await until(async () => (await ids("state is not null")).join() === "1,50");
      });

      it("routes every row that a statement claims, and keeps one that fails through a redeploy", async () => {
        await rows("insert into job (id) values (1), (2), (3), (4)");
        const claim = `sql:delete from job returning id?${TIMING}&maxMessagesPerPoll=2`;
        await deploy(route(claim, failWhen("${body[id]} == 2") + to("mock:out"), 'id="claims"'));
        await until(async () => bodies("out").length === 3 && (await parked()).length === 1);
        expect(await ids()).to.deep.equal([]);
        await deploy(route(claim, to("mock:out"), 'id="renamed"'));
        expect((await parked()).filter(({ id }) => id.startsWith("claim:")).map(({ name }) => name)).to.deep.equal([
          "id=2",
        ]);
        await deploy(route(claim, to("mock:out"), 'id="claims"'));
        await box.exec(`parked:replay ${(await parked())[0].id}`);
        await until(() => bodies("out").length === 4);
        expect(bodies("out").map(({ id }) => id)).to.deep.equal([1, 3, 4, 2]);
      });

      it("claims nothing for a pollEnrich that could not take it all", async () => {
        await rows("insert into job (id) values (1), (2)");
        await deploy(
          route(
            "direct:in",
            '<pollEnrich timeout="0"><constant>sql:delete from job returning id</constant></pollEnrich>',
          ),
        );
        expect((await rejection(box.request("direct:in"))).message).to.include("claims 2 rows");
        expect(await ids()).to.deep.equal([1, 2]);
      });
    });

    it("has a JdbcTemplate join the transaction of each exchange that calls it", async () => {
      const beans = `<bean id="jdbc" class="org.springframework.jdbc.core.JdbcTemplate"><property name="dataSource" ref="db"/></bean>
        <bean id="jobs" class="Jobs"><property name="jdbc" ref="jdbc"/></bean>`;
      const steps = `<bean ref="jobs" method="add"/>${failWhen("${header.fail}")}`;
      await box.deploy("template", {
        "package.json": '{ "name": "template" }',
        "Jobs.ts": `export class Jobs { jdbc; async add(id) {
          await new Promise((resolve) => setTimeout(resolve, 5));
          await this.jdbc.update("insert into job (id) values (?)", id); } }`,
        "routes.xml": context(route("direct:in", `<transacted/>${steps}`) + route("direct:plain", steps), beans),
      });
      const send = (uri, body, fails) => box.request(uri, { body, headers: { fail: fails } });
      await Promise.allSettled([1, 2, 3, 4].map((id) => send("direct:in", id, id % 2 === 0)));
      await rejection(send("direct:plain", 5, true));
      await box.undeploy("template");
      expect(await ids()).to.deep.equal([1, 3, 5]);
    });

    it("has a NamedParameterJdbcTemplate take its values from an object", async () => {
      const beans = `<bean id="jdbc" class="org.springframework.jdbc.core.namedparam.NamedParameterJdbcTemplate"><argument ref="db"/></bean>
        <bean id="jobs" class="Jobs"><property name="jdbc" ref="jdbc"/></bean>`;
      await box.deploy("named", {
        "package.json": '{ "name": "named" }',
        "Jobs.ts": `export class Jobs { jdbc; async add() {
          await this.jdbc.batchUpdate("insert into job (id) values (:id)", [{ id: 1 }, { id: 2 }, { id: 3 }]);
          return this.jdbc.update("delete from job where id in (:ids) and ':x' = ':x'", { ids: [1, 3] }); } }`,
        "routes.xml": context(route("direct:in", '<bean ref="jobs" method="add"/>'), beans),
      });
      expect((await box.request("direct:in", { body: "" })).body).to.equal(2);
      await box.undeploy("named");
      expect(await ids()).to.deep.equal([2]);
    });

    describe("exactly once", () => {
      let round = 0;
      // Another test leaves one without a primary key.
      before(() => sourceIn(current()).query("drop table if exists CAMEL_MESSAGEPROCESSED"));
      const once = (steps) =>
        route(
          "direct:in",
          `<idempotentConsumer id="once${++round}" idempotentRepository="jdbc:db"><header>key</header>${steps}</idempotentConsumer>`,
        );
      const INSERT = to("sql:insert into job (id) values (:#id)");
      const send = (id, headers) => box.request("direct:in", { body: id, headers: { id, key: id, ...headers } });
      const range = (count) => Array.from({ length: count }, (_, id) => id);

      it("runs each step once for each message, whatever its neighbours do", async () => {
        const FATES = ["good", "good", "good", "good", "throws", "refused", "caught", "reads", "duplicate"];
        const when = (fate, steps) => `<filter><simple>\${header.fate} == '${fate}'</simple>${steps}</filter>`;
        const taken = to("sql:insert into job (id) values (-1)");
        const steps = [
          to("mock:before"),
          INSERT,
          '<to uri="jms:once" pattern="InOnly"/>',
          when("throws", fail),
          when("refused", taken),
          when("caught", `<doTry>${taken}<doCatch><exception>java.sql.SQLException</exception></doCatch></doTry>`),
          when("reads", to("sql:select count(*) from job where id = :#id?outputType=SelectOne&outputHeader=seen")),
          to("mock:after"),
        ].join("");
        await rows("insert into job (id) values (-1)");
        const rounds = fc.sample(fc.array(fc.constantFrom(...FATES), { minLength: 2, maxLength: 12 }), {
          seed: 13,
          numRuns: 12,
        });
        const messages = [];
        for (const fates of rounds) {
          await deploy(once(steps) + route("jms:once", to("mock:sent")));
          // A step groups its messages once it has seen one that suits a group.
          await send(messages.push("good") - 1, { fate: "good" });
          const batch = fates.map((fate) => ({ fate, id: messages.push(fate) - 1 }));
          const sends = batch.flatMap((one) => (one.fate === "duplicate" ? [one, one] : [one]));
          const outcomes = await Promise.allSettled(sends.map(({ id, fate }) => send(id, { fate })));
          expect(outcomes.map(({ status }) => status === "rejected")).to.deep.equal(
            sends.map(({ fate }) => fate === "throws" || fate === "refused"),
          );
        }
        const passed = range(messages.length).filter((id) => !["throws", "refused"].includes(messages[id]));
        const sorted = (name) =>
          bodies(name)
            .map(Number)
            .sort((a, b) => a - b);
        await until(() => bodies("sent").length >= passed.length);
        expect([sorted("before"), sorted("after"), sorted("sent")]).to.deep.equal([
          range(messages.length),
          passed,
          passed,
        ]);
        expect(await ids("id >= 0")).to.deep.equal(passed);
        for (const { headers } of box.mock("after").received) expect(headers.seen ?? 1).to.equal(1);
      });

      it("takes over the keys that were stored under a step's position", async () => {
        await deploy(once(INSERT));
        await send(1);
        await rows(
          "insert into CAMEL_MESSAGEPROCESSED (processorName, messageId) values ('flow.xml/old/idempotentConsumer1', '2')",
        );
        const unnamed = `<idempotentConsumer idempotentRepository="jdbc:db"><header>key</header>${INSERT}</idempotentConsumer>`;
        await deploy(route("direct:in", unnamed, 'id="old"'));
        for (const id of [2, 3]) await send(id);
        expect(await ids()).to.deep.equal([1, 3]);
      });

      it("sends what was left in the outbox, and parks what its broker can never take", async () => {
        const flow = once(INSERT) + route("jms:left", to("mock:sent"));
        await deploy(flow);
        await send(1);
        for (const name of ["no.*.wildcards", "left"]) {
          const message = createMessage({ kind: "queue", name }, { kind: "text", data: name }, { id: `ID:${name}` });
          const record = Buffer.from(new MessageEncoder().encode(message));
          await sourceIn(box).query("insert into serai_outbox values (?, 1, 'gone', 0, 'vm://localhost', ?)", [
            `old-${name.length}`,
            record,
          ]);
        }
        await deploy(`${flow} `);
        await until(
          async () => (await rows("select id from serai_outbox")).length === 0 && bodies("sent").length === 1,
        );
        const [entry] = await parked();
        expect(entry.id).to.equal("outbox:old-14");
        expect(await box.exec(`parked:show ${entry.id}`)).to.include("no.*.wildcards");
        await rejection(box.exec(`parked:replay ${entry.id}`));
        expect([bodies("sent"), (await parked()).length]).to.deep.equal([["left"], 1]);
      });

      if (family !== "postgres") return;
      const transactions = async () => (await rows("select distinct xmin::text from job")).length;

      it("commits messages that come together in one transaction", async () => {
        await deploy(once(INSERT));
        await send(100);
        await Promise.all(range(40).map((id) => send(id)));
        expect([(await ids()).length, await transactions()]).to.deep.equal([41, 2]);
      });

      it("does not let a slow message hold up the others", async () => {
        await deploy(once(`<delay><header>wait</header></delay>${INSERT}`));
        await send(100, { wait: 0 });
        const ended = [];
        await Promise.all([0, 0, 900].map((wait, id) => send(id, { wait }).then(() => ended.push(performance.now()))));
        expect(ended[2] - ended[1]).to.be.above(50);
        expect(await ids()).to.deep.equal([0, 1, 2, 100]);
      });

      it("fails only the message that a deferred constraint refuses at the commit", async () => {
        await rows(
          "alter table job add unique (state) deferrable initially deferred; insert into job values (100, 'taken')",
        );
        await deploy(once(to("mock:tries") + to("sql:insert into job values (:#id, :#state)")));
        await send(99, { state: "first" });
        const outcomes = await Promise.allSettled(["a", "taken", "b"].map((state, id) => send(id, { state })));
        expect(outcomes.map(({ status }) => status)).to.deep.equal(["fulfilled", "rejected", "fulfilled"]);
        await send(1, { state: "free" });
        expect([await ids(), bodies("tries")]).to.deep.equal([
          [0, 1, 2, 99, 100],
          [99, 0, 1, 2, 1],
        ]);
      });
    });
  });
}
