import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { rejection, temporaryFolder, until } from "../../support/index.ts";
import { classPathOf, QUICK_START } from "../peers/maven.ts";
import { startPostgres } from "../peers/postgres.ts";

const FLYWAY = ["org.flywaydb:flyway-database-postgresql:13.13.0", "org.postgresql:postgresql:42.7.15"];

/** A bundle whose route, like its activator, needs the table `orders`. */
function bundle(files, revision = "first") {
  return {
    "package.json": JSON.stringify({ name: "shop", version: "1.0.0", bundle: { activator: "./index.ts" } }),
    "index.ts": `import { from } from "caravanserai/routes"; import { dataSource } from "caravanserai/jdbc";
      export const needs = { db: dataSource("db") };
      export const start = (ctx, { db }) => db.query("select from orders");
      export const routes = [from("direct:revision").setBody(() => "${revision}")];`,
    ...Object.fromEntries(Object.entries(files).map(([name, text]) => [`db/migration/${name}`, text])),
  };
}

describe("migrations", () => {
  const FIRST = { "V1__orders.sql": "create table orders (id int primary key);" };
  let postgres, box;
  const open = () => startContainer({ features: [], etc: { "datasource-db.cfg": `url = ${postgres.url}\n` } });
  const history = async (table = "flyway_schema_history") =>
    (await postgres.query(`select script from ${table} where success order by installed_rank`)).map(
      ({ script }) => script,
    );
  const refusal = async (files) => (await rejection(box.deploy("shop", bundle(files, "refused")))).message;

  before(async () => {
    postgres = await startPostgres();
  });
  beforeEach(async () => {
    await postgres.query("drop schema public cascade; create schema public");
    box = await open();
  });
  afterEach(() => box.stop());
  after(() => postgres.stop());

  it("takes turns with Flyway on one history, and shares its lock", async function () {
    this.timeout(240_000);
    const classPath = await classPathOf(FLYWAY);
    const flyway = async (files) => {
      const login = [`jdbc:postgresql://127.0.0.1:${postgres.port}/postgres`, postgres.user, postgres.password];
      const words = [
        ...QUICK_START,
        "-cp",
        classPath,
        join(import.meta.dirname, "Migrate.java"),
        ...login,
        temporaryFolder(files),
      ];
      return /applied (\d+)/.exec((await promisify(execFile)("java", words)).stdout)[1];
    };
    const theirs = {
      "B1__all.sql": "create table orders (id int primary key);",
      ...FIRST,
      "V1_1__Größe.sql": "\uFEFFalter table orders\r\n add size text default 'groß ${currency}';\r\n",
      "R__prices.sql": "create or replace view prices as select '${currency}' as currency;",
      "V2__slow.sql":
        "create table slow (id int); do $$ begin while not exists (select from pg_stat_activity where application_name = 'serai' and query = 'rollback') loop perform pg_sleep(0.02), pg_stat_clear_snapshot(); end loop; end $$;",
    };
    const ours = {
      ...theirs,
      "2027/V10__later.sql": "-- é\ninsert into orders values (1);\n",
      "R__totals.sql": "create or replace view totals as select '${currency}' as c;",
    };
    // Flyway's V2 ends only once we have asked for the lock in vain.
    const migrating = flyway(theirs);
    await until(
      async () => (await postgres.query("select from pg_stat_activity where query like 'do $$%'"))[0],
      "Flyway",
      120_000,
    );
    await box.deploy("shop", bundle({ ...ours, "flyway.conf": "flyway.placeholders.currency = EUR" }));
    expect(Number(await migrating)).to.be.at.least(3);
    expect((await history()).toSorted()).to.eql([
      "2027/V10__later.sql",
      "B1__all.sql",
      "R__prices.sql",
      "R__totals.sql",
      "V1_1__Größe.sql",
      "V2__slow.sql",
    ]);
    expect(await flyway({ ...ours, "V11__last.sql": "select 1;" })).to.equal("1");
  });

  it("applies each file once when three containers start together", async () => {
    const files = {
      ...FIRST,
      "V2__row.sql": "select pg_sleep(0.3); insert into orders values (1);",
      "V3__index.sql": "create index concurrently on orders (id);",
    };
    const others = [await open(), await open()];
    try {
      await Promise.all([box, ...others].map((one) => one.deploy("shop", bundle(files))));
    } finally {
      for (const other of others) await other.stop();
    }
    expect(await history()).to.eql(Object.keys(files));
  });

  it("refuses the revision of a file that fails, undoes that file, and keeps the old revision running", async () => {
    const view = (n) => ({ "R__view.sql": `create or replace view v as select ${n} as n;` });
    await box.deploy("shop", bundle({ ...FIRST, ...view(1) }));
    const second = { ...FIRST, ...view(2), "V2__fine.sql": "create table fine ();" };
    expect(
      await refusal({ ...second, "V3__bad.sql": "create table half ();\n\nselect 1,\n  nothing from orders;" }),
    ).to.match(/V3__bad\.sql:4.*"nothing" does not exist/);
    expect((await box.request("direct:revision")).body).to.equal("first");
    expect(await postgres.query("select to_regclass('half') as half")).to.eql([{ half: null }]);
    await box.deploy("shop", bundle({ ...second, "V3__good.sql": "create table half ();" }, "second"));
    await box.deploy("shop", bundle({ ...FIRST, ...view(1) }));
    expect(await history()).to.eql(["V1__orders.sql", "R__view.sql", "V2__fine.sql", "V3__good.sql", "R__view.sql"]);
    expect(await postgres.query("select n from v")).to.eql([{ n: 2 }]);
  });

  it("names a file that was changed, removed, renamed or added too late", async () => {
    const files = { ...FIRST, "V3__c.sql": "select 3;", "V4__d.sql": "select 4;" };
    const { "V3__c.sql": third, ...without } = files;
    await box.deploy("shop", bundle(files));
    expect(await refusal({ ...files, "V3__c.sql": "select 33;" })).to.include("has been changed");
    expect(await refusal(without)).to.include("has no such file");
    expect(await refusal({ ...without, "V3__other.sql": third })).to.include("was applied as V3__c.sql");
    expect(await refusal({ ...files, "V2__b.sql": "select 2;" })).to.include("is at 4 already");
    await box.deploy(
      "shop",
      bundle({
        ...without,
        "V2__b.sql": "select 2;",
        "flyway.conf": "outOfOrder = true\nignoreMigrationPatterns = *:missing",
      }),
    );
    expect((await history()).at(-1)).to.equal("V2__b.sql");
  });

  it("remembers a file that failed outside a transaction, until the operator has dealt with it", async () => {
    await box.deploy("shop", bundle(FIRST));
    const index = (column) => ({ ...FIRST, "V2__index.sql": `create index concurrently on orders (${column});` });
    expect(await refusal(index("nothing")))
      .to.include("does not exist")
      .and.include("outside a transaction");
    expect((await box.request("direct:revision")).body).to.equal("first");
    const [remedy] = /delete from .* = \d+/.exec(await refusal(index("id")));
    await postgres.query(remedy);
    await box.deploy("shop", bundle(index("id")));
    expect(await history()).to.eql(["V1__orders.sql", "V2__index.sql"]);
  });

  it("leaves a schema with tables and no history alone, unless it is given a baseline", async () => {
    await postgres.query("create table orders (id int)");
    const files = { ...FIRST, "V2__more.sql": "alter table orders add more int;" };
    expect(await refusal(files)).to.include("baselineOnMigrate");
    await box.deploy("shop", bundle({ ...files, "flyway.conf": "baselineOnMigrate = true" }));
    expect(await history()).to.eql(["<< Flyway Baseline >>", "V2__more.sql"]);
  });

  it("runs scripts as people write them, in a schema of their own, and lets no setting out of its file", async () => {
    const script = String.raw`BEGIN; -- it's a comment; really
      /* a /* nested; */ one' */ create table public.orders (id int, "a;b" text default 'x;''\', e text default E'\';', j jsonb check (j ? 'k'));
      create function f() returns int language plpgsql as $b1$ begin return 1; end $b1$;
      create function g() returns int language sql begin atomic select 1; select case when true then 2 end; end;
      create rule r as on update to public.orders do also (notify a; notify b);
      select set_config('search_path', '', false);
      COMMIT;`;
    const conf = "defaultSchema = Sales\ntable = applied";
    await box.deploy(
      "shop",
      bundle({
        "V1__all.sql": script,
        "V2__next.sql": "create table ${flyway:table}2 as select f() + g() as n",
        "V3__empty.sql": "",
        "flyway.conf": conf,
      }),
    );
    expect(await history('"Sales".applied')).to.have.length(3);
    expect(await postgres.query('select n from "Sales".applied2')).to.eql([{ n: 3 }]);
  });
});
