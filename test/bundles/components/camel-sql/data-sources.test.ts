import { readFileSync } from "node:fs";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { freePort, rejection, temporaryFolder, until } from "../../../support/index.ts";
import { launchSerai, serai } from "../../../support/serai.ts";
import { context, route, sourceIn, to } from "../../../support/sql.ts";

const ECHO_DIALECT = `import { Dialect } from "caravanserai/jdbc";
export function start(ctx) {
  const query = async (sql, parameters) => ({ rows: [{ sql, parameters }], columns: ["sql", "parameters"], count: 1 });
  ctx.services.register(Dialect, { schemes: ["echo"], family: "echo", stateOf: () => "HY000", open: async () => ({ connect: async () => ({ query, close() {} }) }) });
}`;

describe("data sources", () => {
  let box;
  const sent = async (uri, message) => {
    await box.deploy("flow.xml", context(route("direct:in", to(uri))));
    return (await box.request("direct:in", message)).body[0];
  };
  beforeEach(async () => {
    box = await startContainer({ features: ["camel-core"] });
  });
  afterEach(() => box.stop());

  it("have their url looked at by serai check", async () => {
    const files = {
      "datasource-a.cfg": "user = x\nurl = shop",
      "datasource-b.cfg": "url = postgres://one:two/shop",
      "datasource-c.cfg": "url = jdbc:postgresql:shop",
      "datasource-d.cfg": "url = jdbc:postgresql://one:5432,[::1]/shop?targetServerType=primary&sslMode=VERIFY_CA",
      "datasource-e.cfg": "url = postgres://one/shop?tls=true",
      "datasource-f.cfg": "url = mysql://one/shop?sslMode=requird",
      "datasource-g.cfg": "url = jdbc:mysql:loadbalance://one,two/shop",
      "datasource-h.cfg": "url = postgres://shop:12/34@one/shop",
    };
    const { stdout } = await serai(["check", "--json", ...Object.keys(files)], { cwd: temporaryFolder(files) });
    expect(JSON.parse(stdout).map(({ problems }) => problems.map(({ code, line }) => `${code} ${line}`))).to.deep.equal(
      [
        ["OPTION_INVALID 2"],
        ["OPTION_INVALID 1"],
        [],
        [],
        ["OPTION_UNKNOWN 1"],
        ...Array(3).fill(["OPTION_INVALID 1"]),
      ],
    );
  });

  it("come from a file in deploy/, and wait for a bundle that adds their dialect", async () => {
    await box.container.deploy.put("datasource-db.cfg", "url = jdbc:echo:anything\n");
    expect(await box.exec("jdbc:ds-list")).to.match(/db .*Waiting.*"echo"/);
    expect((await rejection(sent("sql:select :#n"))).message).to.include("DIALECT_MISSING");
    expect(await box.exec("list")).to.include("jdbc");
    expect(await box.exec("dev:dynamic-import @caravanserai/jdbc")).to.include("Enabling");
    await box.deploy("echo.ts", ECHO_DIALECT);
    expect((await box.request("direct:in", { body: { n: 1 } })).body).to.deep.equal([
      { sql: "select ?", parameters: [1] },
    ]);
  });

  it("are made and deleted in the shell, and a route says which one it lacks", async () => {
    expect((await rejection(sent("jdbc:orders"))).message).to.include("etc/datasource-orders.cfg");
    await box.exec(
      `jdbc:ds-create -dn PostgreSQL -url jdbc:postgresql://127.0.0.1:${await freePort()}/shop -u app -p top-secret orders`,
    );
    expect(readFileSync(join(box.home, "etc/datasource-orders.cfg"), "utf8")).to.match(/password ?= ?top-secret/);
    expect(await box.exec("jdbc:ds-list"))
      .to.match(/orders .*cannot be reached/)
      .and.not.to.include("top-secret");
    expect((await rejection(box.request("direct:in", { body: "select 1" }))).message).to.include("cannot be reached");
    expect((await rejection(box.exec("jdbc:ds-create --url nonsense other"))).message).to.include("kind of database");
    expect(await box.exec("log:display")).not.to.include("serai.DataSources");
    await box.undeploy("flow.xml");
    await box.exec("feature:install jdbc; jdbc:ds-delete orders");
    expect(sourceIn(box, "orders")).to.equal(undefined);
  });

  it("come from Karaf's files, and reach a Blueprint reference and its SqlComponent", async () => {
    const port = await freePort();
    await box.container.deploy.put(
      "org.ops4j.datasource-x.cfg",
      `osgi.jdbc.driver.name = PostgreSQL JDBC Driver\nserverName = 127.0.0.1\nportNumber = ${port}
      databaseName = shop\ndataSourceName = orders\nuser = app\npool = dbcp2\nxa = true\n`,
    );
    await box.deploy(
      "flow.xml",
      `<blueprint xmlns="http://www.osgi.org/xmlns/blueprint/v1.0.0">
      <reference id="source" interface="javax.sql.DataSource" filter="(datasource.name=orders)"/>
      <reference id="manager" interface="org.springframework.transaction.PlatformTransactionManager"/>
      <bean id="shop" class="org.apache.camel.component.sql.SqlComponent"><property name="dataSource" ref="source"/></bean>
      <camelContext xmlns="http://camel.apache.org/schema/blueprint">${route("direct:in", to("shop:select 1"))}</camelContext></blueprint>`,
    );
    expect((await rejection(box.request("direct:in"))).message).to.include(`127.0.0.1:${port}/shop cannot be reached`);
  });

  describe("and statements", () => {
    beforeEach(async () => {
      await box.deploy("echo.ts", ECHO_DIALECT);
      await box.container.deploy.put("datasource-db.cfg", "url = echo:one\n");
    });

    it("leave operators, casts, slices, comments and percent signs alone", async () => {
      const sql =
        "select j #> '{a}', a[1:n], a[:n], x::int, $$ :it's $$ /* :no # */ from t where s like '%20%' and @v := 1";
      expect(await sent(`sql:${sql}`)).to.deep.equal({ sql, parameters: [] });
      expect(
        (await sent("sql:select 1 where s like '%25a%25' and b = ? and c=1?noop=false", { body: 5 })).sql,
      ).to.equal("select 1 where s like '%a%' and b = ? and c=1");
      expect(
        await sent("sql:select :#${header.a}-:#b, :#${body.replace('x', ':y')}", {
          body: "x",
          headers: { a: 1, b: 2 },
        }),
      ).to.deep.equal({ sql: "select ?-?, ?", parameters: [1, 2, ":y"] });
      expect((await rejection(sent("sql:select ${header.a}"))).message).to.include("Write :#${…}.");
    });

    it("come from a file of the bundle, and rows become objects of a class", async () => {
      await box.deploy("shop", {
        "package.json": '{ "name": "shop" }',
        "find.sql": "-- the customer's orders\nselect {{limit:5}}, :#id\n",
        "Found.ts": "export class Found { SQL = ''; shout() { return this.SQL.toUpperCase(); } }",
        "routes.xml": context(
          route("direct:find", to("sql:classpath:find.sql?outputClass=shop.Found&outputType=SelectOne")),
        ),
      });
      expect((await box.request("direct:find", { headers: { id: 1 } })).body.shout()).to.include("SELECT 5, ?");
    });

    it("keep what a message puts into a toD as text, or as a name", async () => {
      const uri = "sql:select '${header.text}' from ${header.table}";
      await box.deploy("flow.xml", context(route("direct:in", `<toD uri="${uri}"/>`)));
      const send = (text, table) => box.request("direct:in", { headers: { text, table } });
      expect((await send("O'Neil", "shop.orders")).body[0].sql).to.equal("select 'O''Neil' from shop.orders");
      for (const [text, table] of [
        ["a", "orders where true"],
        ["a\\", "orders"],
      ])
        expect((await rejection(send(text, table))).message).to.include("change the SQL statement");
    });

    it("are not steered by an HTTP caller", async () => {
      const url = `http://127.0.0.1:${await freePort()}/find`;
      await box.deploy(
        "flow.xml",
        context(route(`jetty:${url}`, `${to("sql:select :#id")}<setBody><simple>\${body[0][sql]}</simple></setBody>`)),
      );
      expect(
        await (await fetch(`${url}?id=1&CamelSqlQuery=other`, { headers: { CamelSqlQuery: "other" } })).text(),
      ).to.equal("select ?");
      expect((await sent("sql:select 1", { headers: { CamelSqlQuery: "select :#n", n: 2 } })).parameters).to.deep.equal(
        [2],
      );
    });

    it("go to the new database after an edit, and need a name once there are two", async () => {
      await sent("sql:select 1");
      const before = sourceIn(box);
      await box.container.deploy.put("datasource-db.cfg", "url = echo:two\n");
      await box.request("direct:in");
      expect([before.statistics().idle, sourceIn(box).statistics().statements]).to.deep.equal([0, 1]);
      await box.container.deploy.put("datasource-other.cfg", "url = echo:three\n");
      expect((await rejection(sent("sql:select 2"))).message).to.include("several data sources");
    });
  });
});

describe("an embedded database under serai run", () => {
  it("is locked against a second process, and keeps what it confirmed through a kill", async function () {
    this.timeout(120_000);
    const once = "timer:once?repeatCount=1&delay=0";
    const cwd = temporaryFolder({
      "datasource-db.cfg": "url = pglite:db\n",
      "write.xml": context(route(once, `${to("sql:create table kept as select 42 as n")}<log message="stored"/>`)),
      "read.xml": context(
        route(
          once,
          `${to("sql:select n, current_setting('fsync') as fsync from kept?outputType=SelectOne")}<log message="found \${body}"/>`,
        ),
      ),
    });
    const read = () => serai(["run", "--once", "read.xml", "datasource-db.cfg"], { cwd });
    const writer = launchSerai(["run", "write.xml", "datasource-db.cfg"], { cwd, env: { TMPDIR: temporaryFolder() } });
    await until(() => writer.stdout.includes("stored"), "the first write", 90_000);
    const second = await read();
    expect([second.code, second.stdout + second.stderr]).to.satisfy(
      ([code, output]) => code !== 0 && output.includes("another process has it open"),
    );
    writer.child.kill("SIGKILL");
    await writer.finished;
    expect(await read())
      .to.include({ code: 0 })
      .and.to.have.property("stdout")
      .that.includes("found {n=42, fsync=on}");
  });
});
