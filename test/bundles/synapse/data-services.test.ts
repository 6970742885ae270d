import { expect } from "chai";
import { dataService, dataSourceFile, openShop, servesData } from "../../support/data-services.ts";
import { call, post } from "../../support/http.ts";
import { rejection, temporaryFolder, writeFiles } from "../../support/index.ts";
import { serai } from "../../support/serai.ts";
import { definitions, inSequence, proxy, startSynapse } from "../../support/synapse.ts";
import { zipOf } from "../../support/zip.ts";

const ONE = `<query id="one"><sql>select 1 as n</sql><result element="One"><element name="n" column="n"/></result></query>
  <operation name="one"><call-query href="one"/></operation>`;

describe("WSO2's data services", function () {
  this.timeout(90_000);
  let box;
  before(async () => {
    box = await startSynapse();
    await box.deploy("shop.xml", dataSourceFile("pglite:data/shop"));
    await openShop(box);
  });
  after(() => box.stop());

  servesData(() => box);

  it("runs in one bundle with its data source and its caller, and off HTTP if it says so", async () => {
    const mediators = '<dataServiceCall serviceName="Inner"/><respond/>';
    await box.deploy("project", {
      "a/b/c/d/e/Inner.dbs": dataService(ONE, 'transports="local"')
        .replace("Shop", "Inner")
        .replace("jdbc/shop", "own"),
      "a/source.xml": dataSourceFile("pglite:data/shop").replace("jdbc/shop", "own"),
      "a/proxy.xml": definitions(proxy("Outer", inSequence(mediators))),
    });
    const ask = (path) =>
      fetch(`${box.base}/services/${path}`, {
        method: "POST",
        body: "<one/>",
        headers: { "Content-Type": "application/xml" },
      });
    expect(await (await ask("Outer")).text()).to.equal('<One xmlns="urn:shop"><n>1</n></One>');
    expect((await ask("Inner")).status).to.equal(404);
  });

  const named = (name, attributes) => dataService(ONE, attributes).replace("Shop", name);
  const statusOf = async (path) => (await call(`${box.base}/services/${path}`)).status;

  it("serves one in a folder only while the configuration names it", async () => {
    await box.deploy("samples", { "test/Sample.dbs": named("Sample") });
    expect(await statusOf("Sample/one")).to.equal(404);
    expect(box.logged().join()).to.contain("The data service Sample lies in a folder");
    await box.container.config.set("synapse-data", { serve: "Other, Sample" });
    expect(await statusOf("Sample/one")).to.equal(200);
    await box.container.config.set("synapse-data", { serve: "Other" });
    expect(await statusOf("Sample/one")).to.equal(404);
  });

  it("serves an archive's data service, and none that it keeps in its registry", async () => {
    await box.deploy(
      "Packed.car",
      await zipOf({
        "artifacts.xml": '<artifacts><artifact name="Packed" version="1.0.0" type="carbon/application"/></artifacts>',
        "Packed_1.0.0/artifact.xml": '<artifact name="Packed" type="service/dataservice"/>',
        "Packed_1.0.0/Packed.dbs": named("Packed"),
        "Kept_1.0.0/registry-info.xml":
          "<resources><item><file>Kept.dbs</file><path>/_system/governance/samples</path></item></resources>",
        "Kept_1.0.0/resources/Kept.dbs": named("Kept"),
      }),
    );
    expect([await statusOf("Packed/one"), await statusOf("Kept/one")]).to.eql([200, 404]);
  });

  it("is not served beside Axis2's settings, which may secure it, whichever file comes first", async () => {
    const files = { "Safe.dbs": named("Safe"), "Safe_services.xml": "<service/>" };
    expect((await rejection(box.deploy("safe", files))).message).to.contain("Axis2's settings, in Safe_services.xml");
    await box.deploy("safe", { ...files, "Safe.dbs": named("Safe", 'transports="local"') });

    await box.container.config.set("synapse-data", { serve: "*" });
    await box.deploy("Lone.dbs", named("Lone"));
    await box.deploy("late", { "data/Late.dbs": named("Late") });
    const statuses = () => Promise.all(["Lone/one", "Lone?wsdl", "Late/one"].map(statusOf));
    expect(await statuses()).to.eql([200, 200, 200]);
    const settings = { "Lone_services.xml": "<service/>", "late/data/Late_services.xml": "<service/>" };
    writeFiles(box.container.home.deploy, settings);
    await box.container.deploy.sync();
    expect(await statuses()).to.eql([403, 403, 403]);
    expect(box.logged().join()).to.contain("Callers are refused, since Axis2's settings are in Lone_services.xml");
    for (const name of ["Lone_services.xml", "late"]) await box.undeploy(name);
    expect(await statusOf("Lone/one")).to.equal(200);
  });

  /** An operation with the parameter `v`, whose rows have the column `v`. */
  const operation = (name, type, sql, inside = '<element name="v" column="v"/>') =>
    `<query id="${name}"><sql>${sql}</sql><param name="v" sqlType="${type}"/><result element="R" rowName="r">${inside}</result></query>
    <operation name="${name}"><call-query href="${name}"><with-param name="v" query-param="v"/></call-query></operation>`;

  it("never takes a value for another", async () => {
    const operations = [
      operation("day", "DATE", "select ?::date as v"),
      operation("time", "TIME", "select ?::time as v"),
      operation("instant", "TIMESTAMP", "select ?::timestamptz at time zone 'UTC' as v"),
      operation("double", "DOUBLE", "select ?::float8 as v"),
      operation("flag", "STRING", "select ?::text as v", '<element name="v" column="v" xsdType="boolean"/>'),
    ];
    await box.deploy("Echo.dbs", dataService(operations.join("")).replace("Shop", "Echo"));
    const REFUSED = "INCOMPATIBLE_PARAMETERS_ERROR";
    const cases = [
      ["day", "2024-02-29+05:30", "2024-02-29"],
      ["day", "2026-03-045", REFUSED],
      ["time", "05:06", "05:06:00"],
      ["time", "05:06:07.5+05:00", `${new Date("1970-01-01T00:06:07Z").toTimeString().slice(0, 8)}.5`],
      ["time", "05:06 PM", REFUSED],
      ["instant", "2026-03-04T05:06:07+0530", "2026-03-03 23:36:07"],
      ["instant", "2026-03-04 05:06:07+01", "2026-03-04 04:06:07"],
      ["instant", "2026-02-30T05:06:07Z", REFUSED],
      ["double", "1e999", REFUSED],
      ["flag", "TRUE", true],
      ["flag", "Y", "Y"],
      ["flag", null, null],
      ["flag", {}, REFUSED],
    ];
    for (const [name, v, expected] of cases) {
      const reply = await post(
        `${box.base}/services/Echo/${name}`,
        "application/json",
        JSON.stringify({ [name]: { v } }),
      );
      const { R, Fault } = JSON.parse(reply.text);
      expect(R ? R.r[0].v : Fault.detail.DataServiceFault.ds_code, `${name} ${v}`).to.equal(expected);
    }
  });

  it("refuses a result that outgrows the memory, although the rows of each query fit", async () => {
    const series = "select generate_series(1, ?::int) as v";
    const nested = '<call-query href="flat"><with-param name="v" query-param="v"/></call-query>';
    const operations = operation("flat", "INTEGER", series) + operation("nested", "INTEGER", series, nested);
    await box.deploy("Large.dbs", dataService(operations).replace("Shop", "Large"));
    await box.container.config.set("serai", { memoryBudget: "1mb" });
    try {
      for (const request of ["flat?v=10000", "nested?v=1000", "flat?v=40000"])
        expect(await (await fetch(`${box.base}/services/Large/${request}`)).text()).to.contain("is too large");
      expect(await statusOf("Large/flat?v=5000")).to.equal(200);
    } finally {
      await box.container.config.set("serai", { memoryBudget: undefined });
    }
  });

  it("has check refuse what is not built", async () => {
    const query = (inside) => dataService(`<query id="q"><sql>select ?</sql>${inside}</query>`);
    const refused = {
      "<enableSec> is not supported": dataService("<enableSec/>"),
      '"requiredRoles" is not supported': query(
        '<result outputType="json">{"a":{"b":"$b(requiredRoles:admin)"}}</result>',
      ),
      "It would let a caller write SQL": query('<param name="filter" sqlType="QUERY_STRING"/>'),
      "No <param> has the ordinal 1": query(""),
      "OData is not supported": dataService('<config id="b" enableOData="true"/>'),
      "A source of the kind excel": dataService(
        '<config id="b"><property name="excel_datasource">a.xls</property></config>',
      ),
      'kind of database "h2"': dataService('<config id="b"><property name="url">jdbc:h2:mem:a</property></config>'),
      'There is no <query id="none">': dataService('<operation name="o"><call-query href="none"/></operation>'),
    };
    const files = Object.values(refused).map((text, index) => [`s${index}.dbs`, text.replace("Shop", `S${index}`)]);
    const cwd = temporaryFolder(Object.fromEntries(files));
    const { code, stdout, stderr } = await serai(["check", ...files.map(([name]) => name)], { cwd });
    expect(code).to.equal(1);
    for (const reason of Object.keys(refused)) expect(stdout + stderr).to.contain(reason);
  });
});
