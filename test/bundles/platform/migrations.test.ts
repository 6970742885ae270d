import { join } from "node:path";
import { expect } from "chai";
import { temporaryFolder } from "../../support/index.ts";
import { serai } from "../../support/serai.ts";

describe("serai check on migrations", () => {
  it("names each file that could not be applied, with its line, and needs no database", async () => {
    const files = {
      "V1__fine.sql": "create table orders (id int);",
      "V1.0__twin.sql": "select 1;",
      "V2_one_underscore.sql": "select 1;",
      "V3__open.sql": "select 1;\nselect 'a;",
      "V4__mixed.sql": "create table a (id int);\ncreate index concurrently on a (id);",
      "V5__unfilled.sql": "\n\nselect '${who}';",
      "V6__commits.sql": "select 1;\ncommit;\nselect 2;",
      "V7__dump.sql": "copy orders (id) from stdin;\n1\n\\.\n",
    };
    const folder = temporaryFolder(
      Object.fromEntries(Object.entries(files).map(([name, text]) => [`shop/db/migration/${name}`, text])),
    );
    const { stdout } = await serai(["check", join(folder, "shop")]);
    for (const expected of [
      /V1.*has the same version/,
      /V2_one_underscore.sql.*not the name of a migration/,
      /V3__open.sql:2.*never closed/,
      /V4__mixed.sql:2.*half applied/,
      /V5__unfilled.sql:3.*\$\{who\} has no value/,
      /V6__commits.sql:2.*half applied/,
      /V7__dump.sql:1.*not supported/,
    ])
      expect(stdout).to.match(expected);
  });
});
