import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { rejection, until, writeFiles } from "../../../support/index.ts";

const SHOP = `<camelContext id="shop">
  <route id="greet"><from uri="direct:greet"/><setHeader name="seen" id="mark"><constant>yes</constant></setHeader>
    <choice><when><simple>\${body} == 'a &lt; b'</simple><stop/></when></choice>
    <setBody><simple>Hello \${body}\${header.mark}</simple></setBody></route>
  <route id="refuse"><from uri="direct:refuse"/><throwException id="boom" exceptionType="java.io.IOException" message="No \${body}"/></route>
  <route id="hold"><from uri="direct:hold"/><pollEnrich id="gate" timeout="20000"><constant>seda:gate</constant></pollEnrich></route>
  <route id="secret" autoStartup="false"><from uri="direct:secret"/><log message="https://ann:hunter2@example.org/?a=1&amp;password=hunter2"/></route>
</camelContext>`;

describe("the camel commands", () => {
  let box;
  const data = async (line) => JSON.parse(await box.exec(`${line} --json`));
  const row = async (id) => (await data("camel:route-list")).find(({ route }) => route === id);
  before(async () => {
    box = await startContainer();
    await box.deploy("shop.xml", SHOP);
  });
  after(() => box.stop());

  it("sends a body with headers, from the line, a file or a pipe", async () => {
    writeFiles(box.home, { "name.txt": "file" });
    expect(await box.exec('camel:send direct:greet "big world" "mark=, too"')).to.equal("Hello big world, too");
    expect(await box.exec(`camel:send -v -f ${join(box.home, "name.txt")} direct:greet mark=!`))
      .to.include("CamelFileName: name.txt")
      .and.match(/Hello file!$/);
    expect(await box.exec("echo piped | camel:send direct:greet")).to.equal("Hello piped");
    expect((await rejection(box.exec("camel:send direct:greet big world"))).message).to.include("NAME=VALUE");
  });

  it("reports a send as done when its reply is not text", async () => {
    const route = '<route><from uri="direct:same"/><removeHeader name="none"/></route>';
    await box.deploy("same.xml", route);
    writeFiles(box.home, { "image.png": Buffer.from([0x89, 0x50, 0xff]) });
    const shown = await box.exec(`camel:send -f ${join(box.home, "image.png")} direct:same`);
    await box.undeploy("same.xml");
    expect(shown).to.equal("[bytes that are not text]");
  });

  it("lists and counts under both generations of names", async () => {
    await box.exec("camel:reset-stats shop");
    await box.request("direct:greet");
    expect(await row("greet")).to.include({ context: "shop", status: "Started", total: 1, failed: 0, inflight: 0 });
    expect(await box.exec("camel:list-routes"))
      .to.match(/^Context +\| Route +\| Status/)
      .and.match(/shop +\| secret +\| Stopped/);
    expect(await data("camel:list-contexts")).to.have.nested.property("[0].context", "shop");
    expect(await box.exec("camel:context-info shop")).to.include("Routes: greet, refuse, hold, secret");
    expect(await box.exec("camel:endpoint-list")).to.include("direct:greet");
    expect(await box.exec("camel:info-route greet"))
      .to.include("shop.xml:2")
      .and.match(/mark setHeader.* 1 +0/);
  });

  it("stops, starts, suspends and resumes, with the context on either side", async () => {
    const steps = {
      "route-stop greet": "Stopped",
      "start-route greet shop": "Started",
      "route-suspend shop gr*": "Suspended",
      "context-resume shop": "Started",
    };
    for (const [line, status] of Object.entries(steps)) {
      await box.exec(`camel:${line}`);
      expect((await row("greet")).status, line).to.equal(status);
    }
    expect((await rejection(box.exec("camel:route-stop gret"))).message).to.include('Did you mean "greet"?');
  });

  it("shows a route as XML that runs again, without secrets", async () => {
    const xml = await box.exec("camel:route-show greet");
    await box.deploy("copy.xml", xml.replaceAll("greet", "copy"));
    expect(await box.exec("camel:send direct:copy you; camel:send direct:copy 'a < b'")).to.equal("Hello you\na < b");
    await box.undeploy("copy.xml");
    expect(await box.exec("camel:show-route secret"))
      .to.include("example.org")
      .and.not.include("hunter2");
  });

  it("shows where an exchange is", async () => {
    const held = box.request("direct:hold");
    expect(await until(async () => (await data("camel:context-inflight -s"))[0])).to.include({
      route: "hold",
      node: "gate",
    });
    expect(await box.exec("camel:send seda:gate open")).to.equal("Sent to seda:gate");
    expect((await held).body).to.equal("open");
  });

  async function whileSending(line) {
    let printed;
    const running = box.exec(line).then((text) => {
      printed = text;
    });
    await until(async () => {
      for (const body of ["other", "traced"]) await box.request("direct:greet", { body });
      return printed;
    });
    await running;
    return printed;
  }

  it("traces each step's headers and body live", async () => {
    const printed = await whileSending("camel:trace greet -n 6 --grep traced");
    expect(printed)
      .to.include("greet/mark")
      .and.include("  seen: yes")
      .and.include("Hello traced")
      .and.not.include("other");
  });

  it("times steps while it is asked to", async () => {
    expect(await whileSending("camel:route-profile greet --for 1s")).to.match(/mark .* mean \d/);
  });

  it("keeps the latest failures", async () => {
    expect((await rejection(box.exec("camel:send direct:refuse cheese"))).message).to.include("No cheese");
    expect(await box.exec("camel:failures")).to.match(/refuse\/boom .*IOException: No cheese/);
    expect(await box.exec("camel:failures refuse -v"))
      .to.include("): cheese")
      .and.include("shop.xml:5");
    expect(await box.exec("camel:failures greet")).to.equal("No exchange has failed.");
  });
});
