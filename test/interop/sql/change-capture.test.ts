import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import pg from "pg";
import { conforms } from "../../support/conformance.ts";
import { rejection, temporaryFolder, until } from "../../support/index.ts";
import { launchSerai, serai } from "../../support/serai.ts";
import { clusterEtc } from "../cluster/support.ts";
import { startPostgres } from "../peers/postgres.ts";

const routes = (uri, steps, revision = 0) =>
  `import { from } from "caravanserai/routes"; export const revision = ${revision};
   export const routes = [from(${JSON.stringify(uri)}).routeId("feed").${steps}];`;

describe("PostgreSQL as a source", () => {
  let postgres, box, etc, seen, step;
  const deploy = (uri, revision) => box.deploy("feed.ts", routes(uri, "process(globalThis.onChange)", revision));
  const count = (n) => until(() => seen.length >= n, `${n} messages`);
  const brief = () => seen.map(({ headers, body }) => [headers.CamelPgCdcOperation, body]);
  const slot = async (name) =>
    (await postgres.query("select * from pg_replication_slots where slot_name = $1", [name]))[0];
  const now = async () => (await postgres.query("select pg_current_wal_lsn() as lsn"))[0].lsn;
  const isConfirmed = async (name, lsn) =>
    (
      await postgres.query("select from pg_replication_slots where slot_name = $1 and confirmed_flush_lsn >= $2", [
        name,
        lsn,
      ])
    ).length === 1;

  before(async () => {
    postgres = await startPostgres({ wal_level: "logical", max_replication_slots: 50, wal_writer_delay: "10ms" });
    etc = { "datasource-db.cfg": `url = ${postgres.url}\n` };
    box = await startContainer({ features: ["camel-pgevent"], etc });
    globalThis.onChange = async (x) => {
      await step(x);
      seen.push({ body: x.body, headers: Object.fromEntries(x.headers) });
    };
  });
  beforeEach(() => {
    seen = [];
    step = () => undefined;
  });
  afterEach(async () => {
    if (existsSync(join(box.home, "deploy/feed.ts"))) await box.undeploy("feed.ts");
  });
  after(async () => {
    delete globalThis.onChange;
    await box?.stop();
    await postgres?.stop();
  });

  describe("pgevent:", () => {
    conforms(
      () => box,
      (name) => ({
        uri: `pgevent:${name}?redeliveryDelay=20`,
        send: (text) => postgres.query("select pg_notify($1, $2)", [name, text]),
      }),
    );

    it("takes Camel's URI, notifies with the transaction, and refuses what a notification cannot hold", async () => {
      const uri = `pgevent://127.0.0.1:${postgres.port}/postgres/Orders?user=serai&pass=${postgres.password}`;
      await deploy(uri);
      await box.deploy(
        "send.ts",
        routes(
          "direct:send",
          `transacted().to("pgevent:Orders?datasource=#db").process((x) => { if (x.text() === "undone") throw new Error("no"); })`,
        ).replace('"feed"', '"send"'),
      );
      await rejection(box.request("direct:send", { body: "undone" }));
      expect((await rejection(box.request("direct:send", { body: "é".repeat(4000) }))).message).to.include(
        "8000 bytes",
      );
      await box.request("direct:send", { body: "it's; ü" });
      await count(1);
      expect(seen).to.eql([{ body: "it's; ü", headers: { channel: "Orders" } }]);
      await box.undeploy("send.ts");
    });

    it("parks what it holds when its route goes", async () => {
      await deploy("pgevent:held");
      step = () =>
        Promise.reject(Object.assign(new Error("down"), { name: "Outage", target: "t", retryAfterMs: 60_000 }));
      await postgres.query("notify held, 'a'; notify held, 'b'");
      await until(async () => (await box.exec("bundle:diag")).includes("down"));
      await box.undeploy("feed.ts");
      await until(async () => JSON.parse(await box.exec("parked:list --json")).length === 2);
      step = () => undefined;
      await deploy("pgevent:held");
      await box.exec("parked:replay --all");
      expect(seen.map(({ body }) => body)).to.eql(["a", "b"]);
    });
  });

  describe("pgcdc:", () => {
    conforms(
      () => box,
      async (name) => {
        await postgres.query(`create table ${name} (id serial primary key, text text)`);
        return {
          uri: `pgcdc:${name}?tables=${name}&redeliveryDelay=20`,
          send: (text) => postgres.query(`insert into ${name} (text) values ($1)`, [text]),
          textOf: (row) => row.text,
        };
      },
    );

    it("gives each operation, and the same values in a snapshot, a change and a query", async () => {
      const values = String.raw`9007199254740993, 1.50, '2026-03-01 10:00:00.123456+02', '{"a": 1}', '\x00ff', '{1,NULL}', 7, true, E'a\tb\n\\N ü😀', null, ''`;
      await postgres.query(`create domain amount as int; create table "Odd Kinds" (id int primary key, big bigint, total numeric, at timestamptz,
        doc jsonb, bytes bytea, list int[], d amount, yes bool, "Text" text, nothing text, empty text, twice int generated always as (id * 2) stored);
        insert into "Odd Kinds" values (1, ${values})`);
      await deploy('pgcdc:kinds?tables="Odd Kinds"');
      const { twice: _generated, ...row } = (await box.request('sql:select * from "Odd Kinds"')).body[0];
      await postgres.query(`insert into "Odd Kinds" values (2, ${values}); update "Odd Kinds" set id = 3 where id = 2;
        delete from "Odd Kinds" where id = 1; truncate "Odd Kinds"`);
      await count(5);
      expect(row).to.include({ big: 9007199254740993n, d: 7, Text: "a\tb\n\\N ü😀", nothing: null });
      expect(brief()).to.eql([
        ["snapshot", row],
        ["insert", { ...row, id: 2 }],
        ["update", { ...row, id: 3 }],
        ["delete", { id: 1 }],
        ["truncate", {}],
      ]);
      expect(seen[2].headers).to.deep.include({ CamelPgCdcTable: "public.Odd Kinds", CamelPgCdcBefore: { id: 2 } });
      expect(seen[2].headers.CamelPgCdcCommitTime).to.be.closeTo(Date.now(), 60_000);
      expect(new Set(seen.slice(1).map(({ headers }) => headers.CamelPgCdcId)).size).to.equal(4);
    });

    it("leaves out a large value that has not changed, and has it with REPLICA IDENTITY FULL", async () => {
      await postgres.query(`create table docs (id int primary key, n int, doc text); alter table docs alter doc set storage external;
        insert into docs values (1, 0, repeat('x', 20000))`);
      await deploy("pgcdc:docs?tables=docs&snapshot=never");
      await postgres.query(
        "update docs set n = 1; alter table docs replica identity full; update docs set n = 2; update docs set doc = null",
      );
      await count(3);
      expect(seen.map(({ body }) => body)).to.eql([
        { id: 1, n: 1 },
        { id: 1, n: 2, doc: "x".repeat(20_000) },
        { id: 1, n: 2, doc: null },
      ]);
      expect(seen.map(({ headers }) => headers.CamelPgCdcUnchanged)).to.eql([["doc"], undefined, undefined]);
    });

    it("joins the snapshot to the stream with no gap and no overlap, under writes and through a redeploy", async () => {
      await postgres.query(
        "create table busy (id serial primary key, pad text default repeat('x', 200)); insert into busy select from generate_series(1, 20000)",
      );
      const writer = new pg.Client(postgres.url);
      await writer.connect();
      const stop = new AbortController();
      const writes = (async () => {
        while (!stop.signal.aborted) await writer.query("insert into busy default values");
      })();
      step = () => seen.length < 2000 && new Promise(setImmediate);
      await deploy("pgcdc:busy?tables=busy");
      await deploy("pgcdc:busy?tables=busy", 1);
      await until(() => seen.at(-1).headers.CamelPgCdcOperation === "insert");
      stop.abort();
      await writes.finally(() => writer.end());
      const ids = (await postgres.query("select id from busy order by id")).map(({ id }) => id);
      await count(ids.length);
      expect(seen.map(({ body }) => body.id).sort((a, b) => a - b)).to.eql(ids);
      await until(async () => !(await slot("busy_snapshot_due")));
    });

    it("confirms nothing past unfinished work, and follows the log while its own tables are quiet", async () => {
      await postgres.query("create table quiet (id int primary key); create table loud (id int)");
      await deploy("pgcdc:quiet?tables=quiet");
      let release;
      step = (x) =>
        x.body.id === 2 &&
        new Promise((resolve) => {
          release = resolve;
        });
      await postgres.query("insert into quiet values (1)");
      const first = await now();
      await until(() => isConfirmed("quiet", first));
      await postgres.query("insert into quiet values (2)");
      const second = await now();
      await postgres.query("insert into loud select generate_series(1, 10000)");
      // Until the server has heard, in a ping, that the change has arrived.
      const heard = "select from pg_stat_replication where write_lsn >= $1";
      await until(async () => release && (await postgres.query(heard, [second])).length > 0);
      expect(await isConfirmed("quiet", second)).to.equal(false);
      release();
      await postgres.query("create database other");
      const last = await now();
      await until(() => isConfirmed("quiet", last));
      expect(await box.exec("pgcdc:slot-list db")).to.match(/quiet\W+streaming/);
    });

    it("goes on within a transaction after a stop, and after a lost connection, with no change twice", async () => {
      await postgres.query("create table long (id int primary key, pad text default repeat('x', 1000))");
      await deploy("pgcdc:long?tables=long");
      await box.exec("camel:route-suspend feed");
      await postgres.query("insert into long select generate_series(1, 15000)");
      const stops = [];
      let stopped = false;
      step = async ({ body }) => {
        if (body.id === 100) stops.push(box.exec("camel:route-stop feed"));
        if (body.id === 3000)
          await postgres.query(
            "select pg_terminate_backend(active_pid) from pg_replication_slots where slot_name = 'long'",
          );
        await (stops.length > 0 && !stopped ? sleep(10) : new Promise(setImmediate));
      };
      await box.exec("camel:route-resume feed");
      await until(() => stops.length > 0);
      await stops[0];
      stopped = true;
      await until(async () => !(await slot("long")).active);
      expect(seen.length).to.be.below(3000);
      await box.exec("camel:route-start feed");
      await until(() => seen.at(-1).body.id === 15_000);
      expect(seen.map(({ body }) => body.id)).to.eql(Array.from({ length: 15_000 }, (_, index) => index + 1));
    });

    it("takes a snapshot of a table that is added, and reads partitions under their parent's name", async () => {
      await postgres.query(`create table one (id int primary key); insert into one values (1);
        create table parts (id int primary key) partition by range (id); create table part1 partition of parts default; insert into parts values (2)`);
      await deploy("pgcdc:growing?tables=one");
      await until(async () => !(await slot("growing_snapshot_due")));
      await deploy("pgcdc:growing?tables=one,parts");
      await postgres.query("insert into parts values (3)");
      await count(3);
      expect(
        seen.map(({ body, headers }) => `${headers.CamelPgCdcOperation} ${headers.CamelPgCdcTable} ${body.id}`),
      ).to.eql(["snapshot public.one 1", "snapshot public.parts 2", "insert public.parts 3"]);
    });

    it("takes up a table that is made anew, behind the old one's changes, running or stopped", async () => {
      const rebuild = (text) =>
        postgres.query(`drop table rebuilt; create table rebuilt (id int primary key, text text);
          insert into rebuilt values (1, '${text}')`);
      const snapshotDone = () => until(async () => !(await slot("rebuilt_snapshot_due")));
      await postgres.query("create table rebuilt (id int primary key, text text)");
      await deploy("pgcdc:rebuilt?tables=rebuilt");
      await snapshotDone();
      await rebuild("second");
      await count(1);
      await snapshotDone();
      await box.undeploy("feed.ts");
      await until(async () => !(await slot("rebuilt")).active);
      await postgres.query("update rebuilt set text = 'changed'");
      await rebuild("third");
      await deploy("pgcdc:rebuilt?tables=rebuilt");
      await count(3);
      await postgres.query("update rebuilt set text = 'last'");
      await count(4);
      expect(brief().map(([operation, { text }]) => `${operation} ${text}`)).to.eql([
        "snapshot second",
        "update changed",
        "snapshot third",
        "update last",
      ]);
    });

    it("names the way out when its publication has been dropped", async () => {
      await postgres.query("create table orphan (id int primary key)");
      await deploy("pgcdc:orphan?tables=orphan");
      await postgres.query("drop publication orphan");
      await postgres.query("insert into orphan values (1)");
      await until(async () => (await box.exec("bundle:diag")).includes("pgcdc:slot-drop DATASOURCE orphan"));
      await until(() =>
        box.exec("pgcdc:slot-drop db orphan").then(
          () => true,
          () => false,
        ),
      );
      await postgres.query("insert into orphan values (2)");
      await until(() => seen.some(({ body }) => body.id === 2));
    });

    it("keeps to a publication's columns and rows, and gives lists with batchSize", async () => {
      await postgres.query(`create table people (id int primary key, secret text); insert into people select generate_series(1, 4), 's';
        create publication "Some" for table people (id) where (id > 1)`);
      await deploy("pgcdc:people?publication=Some&batchSize=2");
      await postgres.query("insert into people values (0, 's'), (5, 's'); delete from people where id = 2");
      await until(() => seen.at(-1).headers.CamelPgCdcOperation === "delete");
      expect(brief()).to.eql([
        ["snapshot", [{ id: 2 }, { id: 3 }]],
        ["snapshot", [{ id: 4 }]],
        ["insert", [{ id: 5 }]],
        ["delete", [{ id: 2 }]],
      ]);
      const last = await now();
      await until(() => isConfirmed("people", last));
    });

    it("refuses a table whose updates it would break, and leaves nothing behind", async () => {
      await postgres.query("create table keyless (n int); insert into keyless values (1)");
      expect((await rejection(deploy("pgcdc:keyless?tables=keyless"))).message).to.include("REPLICA IDENTITY FULL");
      expect((await rejection(deploy("pgcdc:keyless?tables=nowhere"))).message).to.include("no table nowhere");
      await postgres.query("update keyless set n = 2");
      expect(await postgres.query("select from pg_replication_slots where slot_name like 'keyless%'")).to.eql([]);
    });

    it("does not pass over a slot that has gone, until it is told to start anew", async () => {
      await postgres.query("create table kept (id int primary key); insert into kept values (1)");
      await deploy("pgcdc:kept?tables=kept");
      await until(async () => !(await slot("kept_snapshot_due")));
      await box.exec("camel:route-stop feed");
      await until(() => postgres.query("select pg_drop_replication_slot('kept')"));
      expect((await rejection(box.exec("camel:route-start feed"))).message).to.include("changes may have been missed");
      await box.exec("pgcdc:slot-drop db kept");
      await box.exec("camel:route-start feed");
      await count(2);
      expect(brief()).to.eql([
        ["snapshot", { id: 1 }],
        ["snapshot", { id: 1 }],
      ]);
    });

    it("lets the server shut down over unfinished work, and goes on after the outage", async () => {
      await postgres.query("create table outage (id int primary key)");
      await deploy("pgcdc:outage?tables=outage");
      await box.exec("camel:route-suspend feed");
      await postgres.query("insert into outage values (1)");
      await postgres.stop();
      await until(async () => (await box.exec("bundle:diag")).includes("The slot outage"));
      await postgres.start();
      await postgres.query("insert into outage values (2)");
      await box.exec("camel:route-resume feed");
      await count(2);
      expect(seen.map(({ body }) => body.id)).to.eql([1, 2]);
    });

    it("is read by one container of a cluster, and by the next when that stops", async () => {
      await postgres.query("create table led (id int primary key); insert into led values (1)");
      const open = (node) => startContainer({ features: ["cluster"], etc: clusterEtc(node, postgres.url) });
      const nodes = [await open("one"), await open("two")];
      try {
        for (const [index, node] of nodes.entries()) {
          const steps = `setHeader("node", () => ${index}).process(globalThis.onChange)`;
          await node.deploy("feed.ts", routes("pgcdc:led?tables=led&dataSource=#db", steps));
          await count(1);
        }
        await postgres.query("insert into led values (2)");
        await count(2);
        await nodes.shift().stop();
        await postgres.query("insert into led values (3)");
        await count(3);
        expect(seen.map(({ body, headers }) => `${body.id} on ${headers.node}`)).to.eql(["1 on 0", "2 on 0", "3 on 1"]);
      } finally {
        for (const node of nodes) await node.stop();
      }
    });

    it("keeps a copy of a table equal through kill -9 in the snapshot and in the stream", async function () {
      this.timeout(120_000);
      await postgres.query(`create table stock (id int primary key, n int); create table copy (like stock including all);
        insert into stock select generate_series(1, 1200), 0;
        create table gate (n int); create function wait() returns trigger language plpgsql as $$ begin
          while exists (select from gate where n = new.n) loop perform pg_sleep(0.02); end loop; return new; end $$;
        create trigger gate before insert on copy for each row when (new.id = 615) execute function wait()`);
      const home = temporaryFolder({
        "etc/features.cfg": "featuresBoot =\n",
        "etc/datasource-db.cfg": etc["datasource-db.cfg"],
        "deploy/copy.xml": `<route xmlns="http://camel.apache.org/schema/spring"><from uri="pgcdc:stock?tables=stock"/><choice>
          <when><simple>\${header.CamelPgCdcOperation} == 'delete'</simple><to uri="sql:delete from copy where id = :#id"/></when>
          <otherwise><to uri="sql:insert into copy values (:#id, :#n) on conflict (id) do update set n = excluded.n"/></otherwise>
        </choice></route>`,
      });
      const killOnce = async (condition) => {
        const server = launchSerai(["server", "--home", home]);
        await until(condition, String(condition), 40_000).finally(() => server.child.kill("SIGKILL"));
        await server.finished;
      };
      const waiting = "select from pg_stat_activity where wait_event = 'PgSleep'";
      /** Kills it while it writes this value to a row in the middle of the table. */
      const killAt = async (n) => {
        await postgres.query(`insert into gate values (${n})`);
        await killOnce(async () => (await postgres.query(waiting)).length > 0);
        await postgres.query("delete from gate");
        await until(
          async () =>
            (await postgres.query("select from pg_stat_activity where query like 'insert into copy%'")).length === 0,
        );
      };
      await killAt(0);
      expect(await slot("stock_snapshot_due"), "the snapshot was unfinished").to.not.equal(undefined);
      await postgres.query("delete from stock where id <= 50");
      for (let part = 0; part < 30; part++) await postgres.query(`update stock set n = 1 where id % 30 = ${part}`);
      await postgres.query("update stock set n = 2");
      await killAt(1);
      await postgres.query("update stock set n = 3 where id % 2 = 0; delete from stock where id % 7 = 0");
      const last = await now();
      await killOnce(() => isConfirmed("stock", last));
      expect(await postgres.query("select * from copy order by id")).to.eql(
        await postgres.query("select * from stock order by id"),
      );
      expect(readFileSync(join(home, "data/log/serai.log"), "utf8")).to.not.include("parked");
      expect((await serai(["check", home])).code).to.equal(0);
    });
  });
});
