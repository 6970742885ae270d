// A data service on real servers, with zeep as the client of its WSDL.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "chai";
import { dataService, dataSourceFile, openShop, servesData } from "../../support/data-services.ts";
import { startSynapse } from "../../support/synapse.ts";
import { deployMysqlDriver, startMariaDb } from "../peers/mariadb.ts";
import { startPostgres } from "../peers/postgres.ts";

for (const [name, start] of Object.entries({ PostgreSQL: startPostgres, MariaDB: startMariaDb })) {
  describe(`A data service on ${name}`, function () {
    this.timeout(120_000);
    let server, box;
    before(async () => {
      server = await start();
      box = await startSynapse();
      if (name === "MariaDB") {
        deployMysqlDriver(box.container.home.base);
        await box.container.deploy.sync();
      }
      await box.deploy("shop.xml", dataSourceFile(server.url));
      await openShop(box);
    });
    after(async () => {
      await box.stop();
      await server.stop();
    });

    servesData(() => box);

    it("serves zeep over both versions of SOAP", async () => {
      const script = join(import.meta.dirname, "data_service_client.py");
      const { stdout } = await promisify(execFile)("/usr/bin/python3", [script, `${box.base}/services/Shop?wsdl`]);
      const lines = [
        ["a", 2],
        ["b", 2],
      ];
      const expected = ["SUCCESSFUL", true, "Zoë & Co", "12.50", "2026-03-04T05:06:07", lines, "VALIDATION_ERROR"];
      expect(JSON.parse(stdout)).to.eql({ SOAP11Endpoint: expected, SOAP12Endpoint: expected });
    });

    it("maps the rows of a procedure", async () => {
      const database = box.container.services.get("javax.sql.DataSource");
      await database.query(
        name === "MariaDB"
          ? "create procedure twice(n int) select n * 2 as n"
          : "create procedure twice(inout n int) language sql as 'select n * 2'",
      );
      const inside = `<query id="q"><sql>{call twice(?)}</sql><param name="n" sqlType="INTEGER"/>
        <result element="R"><element name="n" column="n"/></result></query>
        <resource method="GET" path="{n}"><call-query href="q"><with-param name="n" query-param="n"/></call-query></resource>`;
      await box.deploy("Twice.dbs", dataService(inside).replace("Shop", "Twice"));
      expect(await (await fetch(`${box.base}/services/Twice/21`)).text()).to.contain("<n>42</n>");
    });

    it("cancels a query at its time limit", async () => {
      const sleep = name === "MariaDB" ? "count(*) from seq_1_to_100000000000 where seq % 7 = 9" : "pg_sleep(100)";
      const inside = `<query id="q"><sql>select ${sleep}</sql><result element="R"/>
        <properties><property name="org.wso2.ws.dataservice.query_timeout">1</property></properties></query>
        <operation name="wait"><call-query href="q"/></operation>`;
      await box.deploy("Slow.dbs", dataService(inside).replace("Shop", "Slow"));
      expect(await (await fetch(`${box.base}/services/Slow/wait`)).text()).to.match(/SQLSTATE (57014|70100)/);
    });

    it("answers 503 while the database is down", async () => {
      await server.stop();
      const reply = await fetch(`${box.base}/services/Shop/orders/1`);
      expect([reply.status, (await reply.text()).includes("CONNECTION_UNAVAILABLE_ERROR")]).to.eql([503, true]);
    });
  });
}
