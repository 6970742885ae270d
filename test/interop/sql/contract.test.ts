import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect } from "chai";
import { projectRoot, rejection } from "../../support/index.ts";
import { startPostgres } from "../peers/postgres.ts";

describe("the contract suite for a given URL", () => {
  let postgres;
  const run = () =>
    promisify(execFile)(
      process.execPath,
      ["node_modules/mocha/bin/mocha.js", "test/database/contract.ts", "-g", "idempotent keys"],
      {
        cwd: projectRoot,
        env: { ...process.env, SQL_URL: postgres.url },
      },
    );
  before(async () => {
    postgres = await startPostgres();
  });
  after(() => postgres.stop());

  it("leaves an empty schema empty, and does not touch one that has tables", async () => {
    expect((await run()).stdout).to.include("3 passing");
    expect(await postgres.query("select from pg_tables where schemaname = 'public'")).to.eql([]);
    await postgres.query("create table item as select 7 as id");
    expect((await rejection(run())).stdout).to.include("the schema has some");
    expect(await postgres.query("select id from item")).to.eql([{ id: 7 }]);
  });
});
