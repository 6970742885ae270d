// The same mapper file and parameters on real MyBatis and on mybatis:, each with a PostgreSQL database of its own.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import pg from "pg";
import { route, routesXml, to } from "../../support/flows.ts";
import { temporaryFolder, writeFiles } from "../../support/index.ts";
import { startPostgres } from "../peers/postgres.ts";
import { CALLS, configuration, MAPPER, TABLES, TESTED } from "./mybatis-cases.ts";
import { askJava } from "./peer.ts";

const ALL = [...CALLS, ...TESTED];
const address = ({ type, statement }) => `direct:${type}-${statement}`;

describe("mybatis:, with real MyBatis as the judge", function () {
  this.timeout(180_000);
  let postgres, box, theirs, ours;

  async function askHere(call) {
    const body = structuredClone(call.parameter);
    try {
      const { headers } = await box.request(address(call), { body });
      return JSON.parse(JSON.stringify({ result: headers.CamelMyBatisResult ?? null, parameter: body }));
    } catch (error) {
      return { failure: error.message };
    }
  }

  before(async () => {
    postgres = await startPostgres();
    for (const database of ["theirs", "ours"]) {
      await postgres.query(`create database ${database}`);
      const { host, port, user, password } = postgres;
      const client = new pg.Client({ host, port, user, password, database });
      await client.connect();
      await client.query(TABLES).finally(() => client.end());
    }
    const folder = temporaryFolder({ "shop.xml": MAPPER });
    const mapperUrl = pathToFileURL(join(folder, "shop.xml")).href;
    writeFiles(folder, { "SqlMapConfig.xml": configuration(mapperUrl, postgres, "theirs") });
    const routes = new Set(
      ALL.map((call) => route(address(call), to(`mybatis:${call.statement}?statementType=${call.type}`))),
    );
    box = await startContainer();
    await box.deploy("shop", {
      "routes.xml": routesXml([...routes].join("")),
      "SqlMapConfig.xml": configuration(mapperUrl, postgres, "ours"),
    });
    theirs = await askJava("MyBatisJudge.java", ALL, folder, "further");
    ours = [];
    for (const call of ALL) ours.push(await askHere(call));
  });

  after(async () => {
    await box?.stop();
    await postgres?.stop();
  });

  const outcome = (answer) => (answer.failure === undefined ? answer : "fails");

  for (const [index, { type, statement, parameter, fails }] of CALLS.entries())
    it(`${type} ${statement} with ${JSON.stringify(parameter)}`, () => {
      const account = JSON.stringify({ theirs: theirs[index], ours: ours[index] });
      expect(outcome(ours[index]), account).to.eql(outcome(theirs[index]));
      expect(outcome(theirs[index]) === "fails", account).to.equal(fails);
    });

  it(`decides ${TESTED.length} tests as OGNL does`, () => {
    const verdicts = (answers) =>
      TESTED.map(({ test, parameter }, index) => {
        const { result = "fails" } = answers[CALLS.length + index];
        return `${test} with ${JSON.stringify(parameter.a)}: ${result}`;
      });
    const expected = new Set(verdicts(theirs));
    expect(verdicts(ours).filter((verdict) => !expected.has(verdict))).to.eql([]);
  });
});
