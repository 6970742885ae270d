// jpa: on real servers: the common suite, row locks, and kills.
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { conforms } from "../../support/conformance.ts";
import { persistenceXml, SHOP } from "../../support/entities.ts";
import { keepsEntities } from "../../support/entity-suite.ts";
import { until } from "../../support/index.ts";
import { bareHome, startServer } from "../../support/serai.ts";
import { context, route, sourceIn, to } from "../../support/sql.ts";
import { deployMysqlDriver, startMariaDb } from "../peers/mariadb.ts";
import { startPostgres } from "../peers/postgres.ts";

const filesOf = (routes) => ({
  "routes.xml": context(routes),
  "META-INF/persistence.xml": persistenceXml(),
  "Shop.ts": SHOP,
});
const copying = (options, steps = "") =>
  route(
    `jpa:Note?initialDelay=0&delay=10${options}`,
    `${to("sql:insert into Job (id, name) values (:#id, :#text)")}${steps}`,
  );

for (const [name, start] of Object.entries({ PostgreSQL: startPostgres, MariaDB: startMariaDb }))
  describe(`jpa: on ${name}`, function () {
    this.timeout(120_000);
    let server, box;
    const count = async (table) => (await sourceIn(box).query(`select count(*) as n from ${table}`)).rows[0].n;
    const fill = (rows) =>
      sourceIn(box).batch(
        "insert into Note (text) values (?)",
        Array.from({ length: rows }, () => ["n"]),
      );

    before(async () => {
      server = await start();
      box = await startContainer({ etc: { "datasource-db.cfg": `url = ${server.url}\n` } });
      if (name === "MariaDB") deployMysqlDriver(box.home);
      await box.container.deploy.sync();
    });
    after(async () => {
      await box?.stop();
      await server?.stop();
    });

    if (name === "PostgreSQL")
      describe("with the entities in another bundle", () => {
        before(() => box.deploy("model", { "META-INF/persistence.xml": persistenceXml(), "Shop.ts": SHOP }));
        after(async () => {
          await box.undeploy("model");
          await sourceIn(box).query("delete from Job");
        });
        let id = 0;
        conforms(
          () => box,
          (step) => ({
            uri: `jpa:Job?initialDelay=0&delay=10&query=from Job where step = '${step}' order by id`,
            send: (text) =>
              sourceIn(box).query("insert into Job (id, name, step) values (?, ?, ?)", [++id, text, step]),
            textOf: (job) => job.name,
            retriesInPlace: true,
          }),
        );
      });

    describe("entities", () => {
      keepsEntities(() => box);

      for (const options of ["", "&skipLockedEntity=true", "&transacted=true&query=from Note order by id"])
        it(`gives each row to one of two consumers with "${options}"`, async () => {
          await box.deploy(
            "shop",
            filesOf(copying(options, to("mock:out")) + copying(`${options}&greedy=true`, to("mock:out"))),
          );
          await fill(100);
          await until(async () => (await count("Note")) === 0, "an empty table", 60_000);
          expect([box.mock("out").received.length, await count("Job")]).to.eql([100, 100]);
          expect(await box.exec("log:display")).not.to.match(/failed on try.*Job/);
        });

      it("passes over a locked row, and does not route one that leaves the query while it is waited for", async () => {
        const query = "&query=from Note where text = 'n' order by id";
        await fill(2);
        const other = sourceIn(box).begin();
        const [{ id }] = (await other.query("select min(id) as id from Note")).rows;
        await other.query("update Note set text = 'taken' where id = ?", [id]);
        await box.deploy("shop", filesOf(copying(`${query}&skipLockedEntity=true`)));
        await until(async () => (await count("Job")) === 1, "the free row");
        await box.deploy("shop", filesOf(copying(query)));
        await until(() => sourceIn(box).statistics().active === 2, "the consumer to wait");
        await other.commit();
        await fill(1);
        await until(async () => (await count("Job")) === 2, "the later row");
        expect((await sourceIn(box).query("select text from Note")).rows).to.eql([{ text: "taken" }]);
      });

      if (name === "PostgreSQL")
        it("loses and doubles no entity when it is killed", async () => {
          await box.deploy("shop", filesOf(route("direct:in", to("jpa:Note"))));
          await fill(400);
          const files = Object.entries(filesOf(copying("", "<delay><constant>3</constant></delay>")));
          const home = bareHome({
            "etc/datasource-db.cfg": `url = ${server.url}\n`,
            ...Object.fromEntries(files.map(([path, text]) => [`deploy/shop/${path}`, text])),
          });
          for (const last of [false, false, true]) {
            const before = await count("Job");
            const running = await startServer(home, [], { readyWithinMs: 90_000 });
            try {
              await until(
                async () => (await count("Job")) >= (last ? 400 : Math.min(400, before + 10)),
                "progress",
                60_000,
              );
            } finally {
              running.child.kill("SIGKILL");
              await running.finished;
            }
          }
          expect([await count("Note"), await count("Job")]).to.eql([0, 400]);
        });
    });
  });
