import { expect } from "chai";
import { dataService, dataSourceFile, openShop, servesData } from "../../support/data-services.ts";
import { rejection, temporaryFolder } from "../../support/index.ts";
import { serai } from "../../support/serai.ts";
import { definitions, inSequence, proxy, startSynapse } from "../../support/synapse.ts";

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
    const call = '<dataServiceCall serviceName="Inner"/><respond/>';
    await box.deploy("project", {
      "a/b/c/d/e/Inner.dbs": dataService(ONE, 'transports="local"')
        .replace("Shop", "Inner")
        .replace("jdbc/shop", "own"),
      "a/source.xml": dataSourceFile("pglite:data/shop").replace("jdbc/shop", "own"),
      "a/proxy.xml": definitions(proxy("Outer", inSequence(call))),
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

  it("does not run beside Axis2's settings, which may secure it", async () => {
    const files = { "Safe.dbs": dataService(ONE).replace("Shop", "Safe"), "Safe_services.xml": "<service/>" };
    expect((await rejection(box.deploy("safe", files))).message).to.contain("Safe_services.xml are not supported");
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
