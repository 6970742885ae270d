import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { temporaryFolder, until } from "../../../support/index.ts";
import { behavesLikeADatabase, sourceIn } from "../../../support/sql.ts";
import { losesNothing, pollsLikeASource } from "../../../support/sql-delivery.ts";
import { carriesValues } from "../../../support/sql-values.ts";

describe("the embedded database", function () {
  this.timeout(90_000);
  let box;
  before(async () => {
    box = await startContainer({ etc: { "datasource-db.cfg": "url = pglite:data/db\n" } });
    await sourceIn(box).query("select 1");
  });
  after(() => box.stop());

  describe("like every database", () => behavesLikeADatabase(() => box, "postgres"));
  carriesValues(() => box, "postgres");
  losesNothing(() => box, "postgres");
  pollsLikeASource(() => box);

  it("binds to a domain as to the type that it rests on", async () => {
    await sourceIn(box).query("create domain lines as jsonb; create type mood as enum ('ok')");
    const { rows } = await sourceIn(box).query("select ?::lines as lines, ?::mood[]::text as moods", [[], ["ok"]]);
    expect(rows).to.deep.equal([{ lines: "[]", moods: "{ok}" }]);
  });

  it("vacuums and checkpoints by itself", async () => {
    const value = async (sql) => Object.values((await sourceIn(box).query(sql)).rows[0])[0];
    for (const setting of ["autovacuum_naptime = '1s'", "max_wal_size = '32MB'"])
      await sourceIn(box).query(`alter system set ${setting}`);
    // It reads its settings when it starts, which it does with its connection.
    (await sourceIn(box).session()).close();
    const checkpoint = "select redo_lsn::text from pg_control_checkpoint()";
    const before = await value(checkpoint);
    await sourceIn(box).query("create table churn as select repeat('x', 1000) from generate_series(1, 10000)");
    await sourceIn(box).query("delete from churn");
    await until(async () => (await value("select pg_relation_size('churn')")) === 0, "the vacuum");
    await until(async () => (await value(checkpoint)) !== before, "the checkpoint");
    await sourceIn(box).query("alter system reset all");
    (await sourceIn(box).session()).close();
  });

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
