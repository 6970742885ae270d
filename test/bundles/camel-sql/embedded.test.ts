import { startContainer } from "caravanserai/testing";
import { behavesLikeADatabase, sourceIn } from "../../support/sql.ts";

describe("the embedded database", function () {
  this.timeout(90_000);
  let box;
  before(async () => {
    box = await startContainer({ etc: { "datasource-db.cfg": "url = pglite:data/db\n" } });
    await sourceIn(box).query("select 1");
  });
  after(() => box.stop());

  behavesLikeADatabase(() => box, "postgres");
});
