import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { temporaryFolder } from "../../../support/index.ts";
import { behavesLikeADatabase, sourceIn } from "../../../support/sql.ts";

describe("the embedded database", function () {
  this.timeout(90_000);
  let box;
  before(async () => {
    box = await startContainer({ etc: { "datasource-db.cfg": "url = pglite:data/db\n" } });
    await sourceIn(box).query("select 1");
  });
  after(() => box.stop());

  behavesLikeADatabase(() => box, "postgres");

  it("takes up an edit of its pool's settings", async () => {
    await box.exec("config:property-set -p datasource-db maxWait 200ms");
    const refusal = await sourceIn(box).transaction((held) =>
      held.query("select 1").then(() =>
        sourceIn(box)
          .query("select 2")
          .catch((error) => error),
      ),
    );
    await box.exec("config:property-set -p datasource-db maxWait 30s");
    expect(refusal.message).to.include("in use for 200 ms");
  });

  it("gives a backup a copy that opens, and its pool's figures to the metrics", async () => {
    const copy = temporaryFolder();
    await sourceIn(box).query("create table saved as select 42 as n");
    await box.container.services
      .references("serai.BackupSource")
      .find(({ service }) => service.folder.endsWith("data/db"))
      .service.copy(copy);
    await box.container.deploy.put("datasource-copy.cfg", `url = pglite:${copy}\n`);
    expect((await sourceIn(box, "copy").query("select n from saved")).rows).to.deep.equal([{ n: 42 }]);
    const metrics = box.container.services.references("serai.MetricSource").flatMap(({ service }) => service.collect());
    expect(
      metrics
        .find(({ name }) => name === "serai_pool_statements_total")
        .samples.find(({ labels }) => labels.pool === "copy").value,
    ).to.equal(1);
    await box.container.deploy.remove("datasource-copy.cfg");
  });
});
