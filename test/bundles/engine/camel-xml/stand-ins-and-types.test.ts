// stub:, dataset:, serviceCall and data types. test/interop/camel compares all but serviceCall with Camel.
import { expect } from "chai";
import { route, to, useFlows } from "../../../support/flows.ts";
import { freePort, rejection, until } from "../../../support/index.ts";
import { bean, context, reply, spring } from "./files.ts";

describe("stub:, dataset:, serviceCall and data types", () => {
  const flows = useFlows();
  const deploy = (content, beans = "") => flows.box.deploy("file.xml", spring(beans + context(content)));
  const ask = async (body, headers) => (await flows.box.request("direct:in", { body, headers })).body;

  it("stub: takes any number of messages that nobody consumes", async () => {
    await deploy(
      route(
        "direct:in",
        `<loop><constant>1500</constant>${to("stub:kafka:orders?brokers=a:1")}</loop>${reply("done")}`,
      ),
    );
    expect(await ask("a")).to.equal("done");
  });

  it("dataset: sends its messages, and logs those that arrive changed", async () => {
    const set = bean("set", "org.apache.camel.component.dataset.SimpleDataSet", {
      size: 3,
      defaultBody: "same",
      defaultHeaders: '<map><entry key="a" value="b"/></map>',
    });
    const change = `<filter><simple>\${header.CamelDataSetIndex} == 1</simple>${reply("other")}</filter>`;
    await deploy(route("dataset:set?preloadSize=2&initialDelay=5", change + to("dataset:set") + to("mock:sent")), set);
    const received = await flows.received("sent", 3);
    expect(received.map(({ headers }) => headers)).to.eql(
      [0, 1, 2].map((index) => ({ a: "b", CamelDataSetIndex: index })),
    );
    await until(async () => (await flows.box.exec("log:display")).includes("Sent: 3 messages"), "the report");
    expect((await flows.box.exec("log:display")).match(/Message \d at .*/g)).to.eql([
      'Message 1 at dataset:set is not as expected: its body is "other", and should be "same"',
    ]);
  });

  it("serviceCall takes the servers in turn, by the step's settings and then its configurations'", async () => {
    const ports = [await freePort(), await freePort(), await freePort()];
    const [first, second, third] = ports.map((port) => `127.0.0.1:${port}`);
    const servers = ports.map((port, index) =>
      route(`jetty:http://127.0.0.1:${port}/?matchOnUriPrefix=true`, reply(`${index}\${header.CamelHttpUri}`)),
    );
    const configurations = `<defaultServiceCallConfiguration component="http4"><staticServiceDiscovery>
      <servers>stock@${first},stock@${second}</servers><servers>other@${third}</servers></staticServiceDiscovery></defaultServiceCallConfiguration>
      <serviceCallConfiguration id="second" uri="http://stock.host:stock.port/named"><combinedServiceFilter><healthyServiceFilter/>
      <blacklistServiceFilter><servers>${first}</servers></blacklistServiceFilter></combinedServiceFilter></serviceCallConfiguration>`;
    const calls = {
      '<serviceCall name="stock/items/${header.id}"/>': ["0/items/7", "1/items/7", "0/items/7"],
      '<serviceCall name="stock" configurationRef="second"/>': ["1/named", "1/named"],
      [`<serviceCall name="http:stock"><staticServiceDiscovery><servers>${third}</servers></staticServiceDiscovery></serviceCall>`]:
        ["2/"],
    };
    for (const [step, replies] of Object.entries(calls)) {
      await deploy(configurations + servers.join("") + route("direct:in", step));
      for (const expected of replies) expect(String(await ask("", { id: 7 }))).to.equal(expected);
    }
  });

  it("serviceCall refuses other discoveries, and a service with no server", async () => {
    const refusal = async (step) => (await rejection(deploy(route("direct:in", step)))).message;
    expect(await refusal('<serviceCall name="a"><consulServiceDiscovery/></serviceCall>')).to.include(
      '"consulServiceDiscovery" is not supported',
    );
    expect(await refusal('<serviceCall name="a" serviceChooserRef="b"/>')).to.include("serviceChooserRef");
    expect(await refusal('<serviceCall name="a"/>')).to.include("has no server");
  });

  it("a body of a stated type passes through formats and the user's own classes", async () => {
    const handlers = `<transformers><dataFormatTransformer scheme="json"><json/></dataFormatTransformer>
      <dataFormatTransformer scheme="csv"><csv/></dataFormatTransformer>
      <customTransformer fromType="text:Line" toType="csv:Rows" className="shop.Rules"/></transformers>
      <validators><customValidator type="csv" className="shop.Rules"/></validators>`;
    await flows.box.deploy("typed", {
      "META-INF/spring/routes.xml": spring(
        context(handlers + route("direct:in", `<inputType urn="csv:Rows" validate="true"/>${to("mock:rows")}`)),
      ),
      "shop/Rules.ts": `export class Rules {
        async transform(x, from, to) { x.body = [from, to, x.body].join(); }
        validate(x, type) { if (x.text().includes("bad")) throw new Error("bad " + type); }
      }`,
    });
    expect(String(await ask('[["a",1]]', { CamelDataType: "json" })).trim()).to.equal("a,1");
    expect(await ask("a", { CamelDataType: "text:Line" })).to.equal("text:Line,csv:Rows,a");
    expect(String(await rejection(ask("bad", { CamelDataType: "csv:Rows" })))).to.include("bad csv:Rows");
    expect(flows.bodies("rows")).to.have.length(2);
  });

  it("a type that is to be validated needs a validator", async () => {
    const refused = await rejection(
      deploy(route("direct:in", `<inputType urn="xml:Order" validate="true"/>${to("mock:a")}`)),
    );
    expect(refused.message).to.include('No validator checks the type "xml:Order"');
  });
});
