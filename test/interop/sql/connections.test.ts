import { once } from "node:events";
import { createServer } from "node:net";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { makeCertificate } from "../../support/certificates.ts";
import { freePort, rejection, until } from "../../support/index.ts";
import { context, route, sourceIn, to } from "../../support/sql.ts";
import { deployMysqlDriver, startMariaDb } from "../peers/mariadb.ts";
import { startPgBouncer } from "../peers/pgbouncer.ts";
import { startPostgres } from "../peers/postgres.ts";

describe("connections to databases", () => {
  const certificate = makeCertificate();
  let box, postgres, plain, maria, bouncer;
  let sources = 0;
  const open = async (url, more = "") => {
    const name = `db${++sources}`;
    await box.container.deploy.put(`datasource-${name}.cfg`, `url = ${url}\n${more}`);
    return Object.assign(sourceIn(box, name), { name });
  };
  const value = async (source, sql, parameters) => Object.values((await source.query(sql, parameters)).rows[0]).at(-1);
  const outageOf = async (work, message) => {
    const error = await rejection(work);
    expect(error.message).to.match(message);
    expect(error.name).to.equal("Outage");
    return error;
  };

  before(async () => {
    const files = { "server.crt": certificate.cert, "server.key": certificate.key };
    postgres = await startPostgres({ ssl: "on", ssl_cert_file: "../server.crt", ssl_key_file: "../server.key" }, files);
    plain = await startPostgres({ datestyle: "German", deadlock_timeout: "50ms" });
    bouncer = await startPgBouncer(plain);
    maria = await startMariaDb(
      `--ssl-cert=${certificate.certFile}`,
      `--ssl-key=${certificate.keyFile}`,
      "--max-allowed-packet=1M",
    );
    box = await startContainer({ features: ["jdbc"] });
    deployMysqlDriver(box.home);
    await box.container.deploy.sync();
  });
  afterEach(async () => {
    for (; sources > 0; sources--) await box.container.deploy.remove(`datasource-db${sources}.cfg`);
  });
  after(async () => {
    await box.stop();
    for (const server of [bouncer, postgres, plain, maria]) await server.stop();
  });

  const SERVERS = {
    PostgreSQL: {
      server: () => postgres,
      encrypted: "select ssl from pg_stat_ssl where pid = pg_backend_pid()",
      sleep: "select pg_sleep(20)",
      sleepers:
        "select 1 from pg_stat_activity where state = 'active' and query like any (array['select pg_sleep%', 'insert%'])",
    },
    MariaDB: {
      server: () => maria,
      encrypted:
        "select variable_value <> '' from information_schema.session_status where variable_name = 'Ssl_cipher'",
      sleep: "select count(*) from seq_1_to_9000000000 where seq % 7 = 9",
      sleepers: "select 1 from information_schema.processlist where info like 'select count%' or info like 'insert%'",
    },
  };
  for (const [name, { server, encrypted, sleep, sleepers }] of Object.entries(SERVERS)) {
    describe(name, () => {
      const urlWith = (options) => `${server().url.replace("127.0.0.1", "localhost")}?${options}`;

      it("gets TLS unless told not to, in either database's spelling", async () => {
        const ca = certificate.certFile;
        const encrypting = [
          "",
          `sslmode=require&sslrootcert=${ca}`,
          `sslMode=VERIFY_IDENTITY&serverSslCert=${ca}`,
          "useSSL=true&verifyServerCertificate=false",
        ];
        for (const options of [...encrypting, "sslmode=disable", "useSSL=false"])
          expect(Boolean(await value(await open(urlWith(options)), encrypted)), options).to.equal(
            encrypting.includes(options),
          );
      });

      it("is refused when its certificate is not the trusted one", async () => {
        for (const options of ["SSLMODE=require", "ssl=true", `sslrootcert=${makeCertificate("other").certFile}`])
          await outageOf((await open(urlWith(options))).query("select 1"), /self.signed certificate/);
      });

      it("says that a login was refused", async () => {
        const error = await outageOf(
          (await open(server().url, "password = mistaken")).query("select 1"),
          /denied|failed/,
        );
        expect(error.refusedLogin).to.equal(true);
      });

      it("cancels the statements of aborted work, also one that waits for a lock", async () => {
        const source = await open(server().url);
        await source.query("create table locked (id int primary key)");
        const holder = source.begin();
        await holder.query("insert into locked values (1)");
        const work = new AbortController();
        const database = source.cancelledWith(work.signal);
        const transaction = source.begin(work.signal);
        const running = [
          database.query(sleep),
          database.query("insert into locked values (?)", [1]),
          transaction.query(sleep),
        ].map(rejection);
        const neighbour = source.query("insert into locked values (?)", [2]);
        await until(async () => (await server().query(sleepers)).length >= 3);
        work.abort();
        await Promise.all([...running, neighbour]);
        await Promise.all([transaction.rollback(), holder.rollback()]);
        expect([await server().query(sleepers), await server().query("select id from locked")]).to.deep.equal([
          [],
          [{ id: 2 }],
        ]);
      });

      it("fails one side of a deadlock as a message, to be tried again", async () => {
        const source = await open(server().url);
        await source.query("create table pair (id int primary key, n int)");
        await source.query("insert into pair values (1, 0), (2, 0)");
        const sides = [source.begin(), source.begin()];
        const update = (side, id) => sides[side].query("update pair set n = n + 1 where id = ?", [id]);
        await Promise.all([update(0, 1), update(1, 2)]);
        const cross = (side) => update(side, 2 - side).finally(() => sides[side].rollback());
        const failures = (await Promise.allSettled([cross(0), cross(1)])).flatMap(({ reason }) => reason ?? []);
        expect(failures.map(({ name: kind, permanent }) => [kind, permanent])).to.deep.equal([
          ["SQLTransactionRollbackException", undefined],
        ]);
      });

      it("stops a result that has no end at the memory budget, and keeps the connection", async () => {
        const source = await open(server().url, "maxConnections = 1");
        const endless =
          name === "MariaDB"
            ? "select repeat('x', 999), seq from seq_1_to_9000000000"
            : "select repeat('x', 999), generate_series(1, 9000000000)";
        await box.exec("config:property-set -p serai memoryBudget 8MB");
        const error = await rejection(source.query(endless));
        await box.exec("config:property-delete -p serai memoryBudget");
        expect([
          error.message.includes("memoryBudget"),
          error.permanent,
          await value(source, "select 7"),
        ]).to.deep.equal([true, true, 7]);
      });
    });
  }

  describe("PostgreSQL's answers", () => {
    it("about a full disk and a read-only server are outages that no probe ends", async () => {
      const source = await open(plain.url);
      const full = await outageOf(source.query("copy (select repeat('x', 99999)) to '/dev/full'"), /has a full disk/);
      const standby = await open(`${plain.url}?options=-c%20default_transaction_read_only%3Don`);
      const readOnly = await outageOf(standby.query("create table no (n int)"), /is read-only/);
      expect([full.probe, readOnly.probe]).to.deep.equal([undefined, undefined]);
    });

    it("about too many connections leave the work to those that are open", async () => {
      await plain.query("create role few login password 'few' connection limit 2");
      const login = "user = few\npassword = few\n";
      const source = await open(plain.url, login);
      await source.query("select 1");
      await Promise.all(Array.from({ length: 12 }, () => source.query("select pg_sleep(0.02)")));
      await until(
        async () =>
          (await Promise.all([source.query("select pg_sleep(0.02)"), source.query("select 1")])) &&
          source.statistics().idle === 2,
      );
      await outageOf((await open(plain.url, `${login}maxWait = 5s`)).query("select 1"), /has too many connections/);
    });

    it("about a connection that is ended are an outage, and about sizes are final", async () => {
      const source = await open(plain.url);
      await outageOf(source.query("select pg_terminate_backend(pg_backend_pid())"), /administrator command/);
      await source.query("create table indexed (t text primary key)");
      const wide = "insert into indexed select string_agg(md5(n::text), '') from generate_series(1, 999) n";
      const many = Array(70_000).fill(1);
      for (const work of [() => source.query(wide), () => source.query(`select 1 in (${many.map(() => "?")})`, many)])
        expect(await rejection(work())).to.include({ sqlState: "54000", permanent: true });
    });

    it("give dates in ISO order, whatever the server's style", async () => {
      expect(await value(await open(plain.url), "select date '2026-03-04'")).to.equal("2026-03-04");
    });
  });

  describe("MariaDB's answers", () => {
    it("about a full table, a read-only server and too many connections are outages", async () => {
      const source = await open(maria.url, "maxConnections = 1");
      await source.query("set max_heap_table_size = 16384");
      await source.query("create table small (n int) engine = memory");
      await outageOf(source.query("insert into small select seq from seq_1_to_999999"), /has a full disk/);
      await maria.query("create user few@'127.0.0.1' with max_user_connections 1");
      await maria.query("grant all on test.* to few@'127.0.0.1'");
      const url = `mysql://few@127.0.0.1:${maria.port}/test`;
      const few = await open(url);
      await few.query("select 1");
      await Promise.all(Array.from({ length: 4 }, () => few.query("select sleep(0.02)")));
      await outageOf((await open(url, "maxWait = 5s")).query("select 1"), /has too many connections/);
      await maria.query("set global read_only = 1");
      await outageOf(few.query("delete from small"), /is read-only/).finally(() =>
        maria.query("set global read_only = 0"),
      );
      await outageOf(source.query("kill connection_id()"), /killed/);
    });

    it("about sizes are final, and nothing is cut even where the server would", async () => {
      await maria.query("set global sql_mode = ''");
      const source = await open(maria.url);
      await source.query("create table sized (b longblob, n int not null default 0)");
      const tooLarge = await rejection(source.query("insert into sized (b) values (?)", [Buffer.alloc(2 ** 20)]));
      expect([tooLarge.permanent, tooLarge.message.includes("max_allowed_packet")]).to.deep.equal([true, true]);
      expect((await rejection(source.batch("insert into sized (n) values (?)", [[5], [null]]))).message).to.include(
        "cannot be null",
      );
    });
  });

  describe("a server without TLS", () => {
    it("is taken with sslmode=prefer, and not with require", async () => {
      expect(await value(await open(`${plain.url}?sslmode=prefer`), "select 1")).to.equal(1);
      await outageOf((await open(`${plain.url}?sslmode=require`)).query("select 1"), /does not support SSL/);
    });

    it("gets no password in the clear unless sslmode=disable says so", async () => {
      let heard = "";
      const server = createServer((socket) =>
        socket.on("data", (bytes) => {
          if (bytes[0] === 0x70) heard += bytes;
          if (bytes[0] !== 0) socket.destroy();
          else socket.write(bytes.length === 8 ? "N" : Buffer.from("R\0\0\0\x08\0\0\0\x03", "latin1"));
        }),
      );
      await once(server.listen(0, "127.0.0.1"), "listening");
      const url = `postgres://shop:made-up@127.0.0.1:${server.address().port}/shop`;
      try {
        await outageOf((await open(url)).query("select 1"), /password in the clear/);
        expect(heard).to.equal("");
        await rejection((await open(`${url}?sslmode=disable`)).query("select 1"));
        expect(heard).to.include("made-up");
      } finally {
        server.close();
      }
    });
  });

  it("go to the first of several hosts that takes writes, and follow it", async () => {
    const ports = [await freePort(), plain.port, postgres.port];
    const url = plain.url.replace(/127[^/]*/, ports.map((port) => `127.0.0.1:${port}`).join());
    const makeReadOnly = async (server, on) => {
      await server.query(`alter system set default_transaction_read_only = ${on}`);
      await server.query("select pg_reload_conf()");
      await until(async () => (await server.query("show transaction_read_only"))[0].transaction_read_only === on);
    };
    const source = await open(url);
    const portOf = (one) => value(one, "select inet_server_port()");
    expect(await portOf(source)).to.equal(plain.port);
    await outageOf(
      (await open(`${url}?targetServerType=secondary`)).query("select 1"),
      /no host that answers is a standby/,
    );
    await makeReadOnly(plain, "on");
    try {
      await outageOf(source.query("create table moved (n int)"), /is read-only/);
      await source.query("create table moved (n int)");
      expect([await portOf(source), await portOf(await open(`${url}?target_session_attrs=any`))]).to.deep.equal([
        postgres.port,
        plain.port,
      ]);
    } finally {
      await makeReadOnly(plain, "off");
    }
  });

  describe("through PgBouncer in transaction mode", () => {
    it("serve routes, with bound values, batches, streams and keys", async () => {
      const source = await open(bouncer.url);
      await source.query("create table pooled (id int, data bytea, lines jsonb)");
      const insert = to(`sql:insert into pooled values (:#id, :#data, :#lines)?dataSource=#${source.name}`);
      await box.deploy(
        "flow.xml",
        context(
          route(
            "direct:in",
            `<idempotentConsumer idempotentRepository="jdbc:${source.name}"><header>id</header>${insert}</idempotentConsumer>`,
          ),
        ),
      );
      const headersOf = (id) => ({ id: id % 20, data: Buffer.from([id % 20]), lines: [id % 20] });
      await Promise.all(Array.from({ length: 40 }, (_, id) => box.request("direct:in", { headers: headersOf(id) })));
      await box.undeploy("flow.xml");
      await source.batch(
        "insert into pooled (id) values (?)",
        Array.from({ length: 200 }, (_, id) => [20 + id]),
      );
      const rows = [];
      for await (const some of source.stream("select * from pooled order by id", [], 50)) rows.push(...some);
      expect([rows.length, rows[7]]).to.deep.equal([220, { id: 7, data: Buffer.from([7]), lines: "[7]" }]);
    });

    it("are cancelled, and say what the pooler refuses", async () => {
      const sleeping = (await open(bouncer.url)).cancelledWith(AbortSignal.timeout(300)).query("select pg_sleep(20)");
      expect((await rejection(sleeping)).message).to.include("canceling statement");
      await outageOf((await open(bouncer.url, "queryTimeout = 1s")).query("select 1"), /ALTER ROLE.*statement_timeout/);
      const refused = await outageOf((await open(bouncer.url, "password = mistaken")).query("select 1"), /failed/);
      expect(refused.refusedLogin).to.equal(true);
    });
  });
});
