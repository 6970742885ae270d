// The same entities and calls on real camel-jpa with Hibernate and on jpa:, each with a PostgreSQL database of its own.
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import pg from "pg";
import { classesOf } from "caravanserai/values";
import { persistenceXml, SHOP } from "../../support/entities.ts";
import { route, routesXml, to } from "../../support/flows.ts";
import { temporaryFolder, until } from "../../support/index.ts";
import { startPostgres } from "../peers/postgres.ts";
import { CALLS } from "./jpa-cases.ts";
import { askJava } from "./peer.ts";

const TABLES = ["customer", "orders", "order_line", "job", "note"];
const COLUMNS = `select table_name, column_name, data_type, is_nullable, character_maximum_length, numeric_precision, is_identity
  from information_schema.columns where table_schema = 'public' order by 1, 2`;

/** Without what differs by design: the judge hides a customer's orders, and the two write numbers and instants otherwise. */
function plain(value) {
  const text = JSON.stringify(value ?? null, (key, item) => (key === "orders" ? undefined : item));
  return JSON.parse(text, (_key, item) => (typeof item === "string" && /^\d+\.\d+$/.test(item) ? Number(item) : item));
}

describe("jpa:, with real Camel and Hibernate as the judge", function () {
  this.timeout(240_000);
  let postgres, box, theirs, ours;

  async function rowsOf(database, sql) {
    const { host, port, user, password } = postgres;
    const client = new pg.Client({ host, port, user, password, database });
    await client.connect();
    return (await client.query(sql).finally(() => client.end())).rows;
  }

  function routeOf({ uri, kind, type }, index) {
    const from = `direct:${index}`;
    if (kind === "pollEnrich") return route(from, `<pollEnrich><constant>${uri}</constant></pollEnrich>`);
    if (kind !== "consume") return route(from, to(uri.replace("java.util.List", type)));
    const record = `<marshal><json/></marshal><convertBodyTo type="String"/>${to(`mock:${index}`)}`;
    return route(`${uri}&initialDelay=0&repeatCount=1`, record, `id="r${index}" autoStartup="false"`);
  }

  async function askHere({ kind, body, parameters }, index) {
    if (kind === "consume") {
      await box.exec(`camel:route-start r${index}`);
      await until(
        () => box.mock(String(index)).received.length >= (theirs[index].result?.length ?? 0),
        `poll ${index}`,
      );
      await box.exec(`camel:route-stop r${index}`);
      return { result: box.mock(String(index)).received.map((message) => JSON.parse(message.body)) };
    }
    const headers = parameters ? { CamelJpaParameters: parameters } : {};
    return box.request(`direct:${index}`, { body: structuredClone(body), headers }).then(
      (reply) => ({ result: plain(reply.body) }),
      (error) => ({ failure: error.message, error }),
    );
  }

  before(async () => {
    postgres = await startPostgres();
    for (const database of ["theirs", "ours"]) await postgres.query(`create database ${database}`);
    const { host, port, user, password } = postgres;
    const properties = {
      "jakarta.persistence.jdbc.url": `jdbc:postgresql://${host}:${port}/theirs`,
      "jakarta.persistence.jdbc.user": user,
      "jakarta.persistence.jdbc.password": password,
      "hibernate.hbm2ddl.auto": "update",
    };
    theirs = await askJava("JpaJudge.java", { properties, calls: CALLS }, temporaryFolder(), "jpa");
    const source = `url = postgres://${host}:${port}/ours\nuser = ${user}\npassword = ${password}\n`;
    box = await startContainer({ etc: { "datasource-db.cfg": source } });
    const routes = routesXml(CALLS.map(routeOf).join("\n"));
    await box.deploy("shop", { "routes.xml": routes, "META-INF/persistence.xml": persistenceXml(), "Shop.ts": SHOP });
    ours = [];
    for (const [index, call] of CALLS.entries()) ours.push(await askHere(call, index));
  });

  after(async () => {
    await box?.stop();
    await postgres?.stop();
  });

  for (const [index, { uri, body, kind = "to", fails }] of CALLS.entries())
    it(`${index}: ${kind} ${uri} ${JSON.stringify(body) ?? ""}`, () => {
      const account = JSON.stringify({ theirs: theirs[index], ours: ours[index] });
      if (!fails) return expect(plain(ours[index]), account).to.eql({ result: plain(theirs[index].result) });
      expect(theirs[index].classes, account).to.include(fails);
      expect(classesOf(ours[index].error), account).to.include(fails);
    });

  it("makes the same columns, and leaves the same rows", async () => {
    expect((await box.exec("log:display")).match(/.*failed on try.*/)?.[0]).to.equal(undefined);
    expect(await rowsOf("ours", COLUMNS)).to.eql(await rowsOf("theirs", COLUMNS));
    for (const table of TABLES) {
      const all = `select to_jsonb(t) as row from ${table} t order by 1`;
      expect(await rowsOf("ours", all)).to.eql(await rowsOf("theirs", all));
    }
  });
});
