import { once } from "node:events";
import { connect, createServer } from "node:net";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { rejection, until } from "../../support/index.ts";
import { behavesLikeADatabase, context, route, sourceIn, to } from "../../support/sql.ts";
import { losesNothing, pollsLikeASource } from "../../support/sql-delivery.ts";
import { carriesValues } from "../../support/sql-values.ts";
import { deployMysqlDriver, startMariaDb } from "../peers/mariadb.ts";
import { startPostgres } from "../peers/postgres.ts";

const SERVERS = [
  {
    name: "PostgreSQL",
    family: "postgres",
    scheme: "postgresql",
    start: startPostgres,
    connection: "pg_backend_pid()",
    sleep: "pg_sleep(20)",
  },
  {
    name: "MariaDB",
    family: "mysql",
    scheme: "mysql",
    start: startMariaDb,
    connection: "connection_id()",
    sleep: "sleep(20)",
  },
];

for (const { name, family, scheme, start, connection, sleep } of SERVERS) {
  describe(name, () => {
    let server, box;
    const jdbcUrl = () => `jdbc:${scheme}://127.0.0.1:${server.port}/${server.database}`;
    const bean = (
      password = server.password,
      more = "",
    ) => `<bean id="pool" class="org.apache.commons.dbcp.BasicDataSource" destroy-method="close">
      <property name="url" value="${jdbcUrl()}"/><property name="username" value="${server.user}"/><property name="password" value="${password}"/>${more}</bean>`;
    const feeder = route("direct:in", '<to uri="jms:rows" pattern="InOnly"/>');
    const depth = (queue) =>
      box.container.services.get("serai.Broker").admin.destination({ kind: "queue", name: queue })?.depth ?? 0;

    before(async () => {
      server = await start();
      box = await startContainer({ etc: { "datasource-db.cfg": `url = ${server.url}\nmaxConnections = 5\n` } });
    });
    after(async () => {
      await box.stop();
      await server.stop();
    });

    if (family === "mysql") {
      it("waits for mysql2, says so, and runs once that is in deploy/", async () => {
        expect(
          (
            await rejection(
              box.deploy("waits.xml", context(route("direct:waits", to("sql:select 7?outputType=SelectOne")))),
            )
          ).message,
        ).to.include("install npm:mysql2");
        expect(await box.exec("jdbc:ds-list")).to.match(/db .*Waiting.*mysql2/);
        deployMysqlDriver(box.home);
        await box.container.deploy.sync();
        expect((await box.request("direct:waits")).body).to.equal(7);
        await until(async () => !(await box.exec("bundle:diag")).includes("mysql2"));
        await box.undeploy("waits.xml");
      });
    }

    describe("like every database", () => behavesLikeADatabase(() => box, family));

    carriesValues(() => box, family);
    losesNothing(() => box, family);
    pollsLikeASource(() => box, "&transacted=true");

    it("commits a polled row's transaction before the next row reads what it wrote", async () => {
      await server.query("create table sales (id int primary key)");
      await server.query(`insert into sales values ${Array.from({ length: 100 }, (_, id) => `(${id})`).join()}`);
      await server.query("create table tally (n int)");
      await server.query("insert into tally values (0)");
      const from =
        "sql:select id from sales?transacted=true&initialDelay=0&onConsume=delete from sales where id = :#id";
      const read = to("sql:select n + 1 from tally?outputType=SelectOne&outputHeader=next");
      await box.deploy("tally.xml", context(route(from, read + to("sql:update tally set n = :#next"))));
      await until(async () => (await server.query("select id from sales")).length === 0);
      await box.undeploy("tally.xml");
      expect(await server.query("select n from tally")).to.deep.equal([{ n: 100 }]);
    });

    describe("its pools", () => {
      afterEach(() => box.undeploy("flow.xml"));

      it("keeps a bean's connection through a redeploy, and closes it with the bundle", async () => {
        const flow = (id) =>
          context(route("direct:in", to(`sql:select ${connection}?outputType=SelectOne`), `id="${id}"`), bean());
        await box.deploy("flow.xml", flow("one"));
        const before = (await box.request("direct:in")).body;
        const pool = box.container.services
          .get("serai.DataSources")
          .list()
          .find((listed) => listed.name === "pool").source;
        await box.deploy("flow.xml", flow("two"));
        expect((await box.request("direct:in")).body).to.equal(before);
        await box.deploy("flow.xml", context(feeder));
        await until(() => pool.statistics().idle === 0);
      });

      it("pauses the source during an outage, uses up no try, and goes on by itself", async () => {
        await server.query("create table outage (n int)");
        const handler = '<errorHandler id="park" type="DeadLetterChannel" deadLetterUri="mock:dead"/>';
        const store = route(
          "jms:rows?redeliveryPolicy.maximumRedeliveries=0",
          to("sql:insert into outage values (#)"),
          'errorHandlerRef="park"',
        );
        await box.deploy("flow.xml", context(handler + feeder + store));
        await sourceIn(box).query("select 1");
        await server.stop();
        for (const body of ["1", "bad", "2"]) await box.request("direct:in", { body });
        await until(async () => (await box.exec("bundle:diag flow.xml")).includes("cannot be reached"));
        expect(await box.exec("bundle:diag flow.xml")).not.to.include(server.password);
        await server.start();
        await until(() => depth("rows") === 0);
        expect((await server.query("select n from outage order by n")).map(({ n }) => n)).to.deep.equal([1, 2]);
        expect([box.mock("dead").received.map(({ body }) => body), depth("ActiveMQ.DLQ")]).to.deep.equal([["bad"], 0]);
        expect(await box.exec("bundle:diag flow.xml")).not.to.include("cannot be reached");
      });

      it("rolls back and frees the connection of work that a drain cuts off", async () => {
        await server.query("create table cut (n int)");
        await box.exec("config:property-set -p serai drainTimeout 300ms");
        await box.deploy(
          "flow.xml",
          context(
            route("direct:in", `<transacted/>${to("sql:insert into cut values (1)")}${to(`sql:select ${sleep}`)}`),
          ),
        );
        const before = sourceIn(box).statistics().statements;
        const request = rejection(box.request("direct:in"));
        await until(() => sourceIn(box).statistics().statements >= before + 3);
        await box.deploy("flow.xml", context(feeder));
        await request;
        expect([sourceIn(box).statistics().active, await server.query("select n from cut")]).to.deep.equal([0, []]);
      });

      it("tells a server that has fallen silent from a slow statement", async () => {
        const sockets = [];
        let silent = false;
        const relay = createServer((near) => {
          sockets.push(near.on("error", () => undefined));
          if (!silent)
            sockets.push(
              near
                .pipe(connect(server.port, "127.0.0.1").on("error", () => undefined))
                .on("data", (bytes) => silent || near.write(bytes)),
            );
        });
        await once(relay.listen(0, "127.0.0.1"), "listening");
        try {
          const beans = bean(undefined, '<property name="connectTimeout" value="1s"/>').replace(
            `:${server.port}/`,
            `:${relay.address().port}/`,
          );
          await box.deploy("flow.xml", context(route("direct:in", to("jdbc:pool")), beans));
          await box.request("direct:in", { body: `select ${sleep.replace("20", "3.5")}` });
          silent = true;
          expect((await rejection(box.request("direct:in", { body: "select 1" }))).message).to.include(
            "cannot be reached: it has stopped answering",
          );
        } finally {
          relay.close();
          for (const socket of sockets) socket.destroy();
        }
      });

      it("takes a wrong password for an outage, and says which", async () => {
        await box.deploy("flow.xml", context(route("direct:in", to("sql:select 1")), bean("mistaken")));
        expect((await rejection(box.request("direct:in"))).message).to.match(
          /cannot be reached.*(password authentication failed|Access denied)/,
        );
      });

      it("cancels a statement after queryTimeout, and keeps the connection", async () => {
        const slow = family === "postgres" ? "pg_sleep(30)" : "count(*) from seq_1_to_9000000000 where seq % 7 = 9";
        await box.deploy(
          "flow.xml",
          context(
            route("direct:in", to("jdbc:pool")),
            bean(undefined, '<property name="queryTimeout" value="500ms"/>'),
          ),
        );
        expect((await rejection(box.request("direct:in", { body: `select ${slow}` }))).message).to.match(
          /statement timeout|max_statement_time/,
        );
        expect((await box.request("direct:in", { body: "select 1 as n" })).body).to.deep.equal([{ n: 1 }]);
      });
    });
  });
}
