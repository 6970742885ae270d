// What only Camel 1 and 2 ran.
import { expect } from "chai";
import { route, to, useFlows } from "../../../support/flows.ts";
import { rejection, temporaryFolder } from "../../../support/index.ts";
import { serai } from "../../../support/serai.ts";
import { context, reply, spring } from "./files.ts";

describe("older forms of steps and options", () => {
  const flows = useFlows();
  const deploy = (content) => flows.box.deploy("file.xml", spring(context(content)));
  const request = (body) => flows.box.request("direct:in", { body });
  const ask = async (body) => (await request(body)).body;
  const append = (text) => reply(`\${body}${text}`);
  const when = (part, steps) => `<when><simple>\${body} contains '${part}'</simple>${steps}</when>`;
  const problemsOf = async (content) => {
    const cwd = temporaryFolder({ "flow.xml": spring(context(content)) });
    const [{ problems }] = JSON.parse((await serai(["check", "--json", "flow.xml"], { cwd })).stdout);
    return problems.filter(({ code }) => code !== "NODE_TOO_OLD");
  };

  it("runs each when outside a choice by itself", async () => {
    const nested = `<choice>${when("a", when("b", append("4")))}<otherwise>${append("5")}</otherwise></choice>`;
    const branches = `${when("a", append("1"))}${when("b", append("2"))}${append("3")}`;
    await deploy(route("direct:in", branches + nested));
    expect([await ask("ab"), await ask("a"), await ask("c")]).to.eql(["ab1234", "a13", "c35"]);
  });

  it("runs try, catch and finally, with the failure in a header inside the catch alone", async () => {
    const fail = (part, type) => when(part, `<throwException exceptionType="${type}" message="no ${part}"/>`);
    const steps = `<try>
      ${fail("disk", "java.io.IOException")}${fail("state", "java.lang.IllegalStateException")}${append(" done")}
      <catch>
        <exception>java.io.IOException</exception>
        ${reply("${header[caught.exception].message}")}
        <to uri="activemq:caught" pattern="InOnly"/>
      </catch>
      <finally>${append(".")}${to("mock:closed")}</finally>
    </try>`;
    await deploy(route("direct:in", steps) + route("activemq:caught", to("mock:caught")));
    expect(await ask("all")).to.equal("all done.");
    const { body, headers } = await request("disk");
    expect(body).to.equal("no disk.");
    expect(headers).not.to.have.property("caught.exception");
    expect((await rejection(request("state"))).message).to.include("no state");
    expect((await flows.received("closed", 3))[2].body).to.equal("state.");
    expect((await flows.received("caught", 1))[0].body).to.equal("no disk");
  });

  it("refuses an otherwise outside a choice, and answers Camel 2's options", async () => {
    const kafka = "kafka:127.0.0.1:1?topic=a&amp;";
    const sends = [
      `${kafka}zookeeperHost=127.0.0.1&amp;serializerClass=kafka.serializer.StringEncoder`,
      `${kafka}serializerClass=com.acme.Encoder`,
      "smtp://127.0.0.1:1?to=a@example.org&amp;dummyTrustManager=true",
      "activemq:a?transferFault=true",
      "rabbitmq:a?hostname=127.0.0.1&amp;passive=true",
    ];
    const problems = await problemsOf(
      route(
        "kafka:127.0.0.1:1?topic=a&autoOffsetReset=smallest",
        `<otherwise>${append("3")}</otherwise>\n${sends.map((uri) => `<to uri="${uri}"/>`).join("\n")}`,
      ),
    );
    expect(problems.map(({ code, message }) => `${code} ${/<\w+>|"\w+"/.exec(message)}`)).to.have.members([
      "ROUTE_INVALID <otherwise>",
      'NO_EFFECT "zookeeperHost"',
      'OPTION_INVALID "valueSerializer"',
      'OPTION_UNSUPPORTED "dummyTrustManager"',
      'OPTION_UNSUPPORTED "transferFault"',
      'OPTION_UNSUPPORTED "passive"',
    ]);
  });

  it("warns of contentTypeHeader in formats that set none, and names what serves for file-watch:", async () => {
    const steps = ["csv", "zipFile"].map((format) => `<marshal><${format} contentTypeHeader="true"/></marshal>`);
    const problems = await problemsOf(route("direct:in", steps.join("\n")) + route("file-watch:in", to("log:a")));
    expect(problems.map(({ code }) => code)).to.have.members(["NO_EFFECT", "NO_EFFECT", "COMPONENT_UNKNOWN"]);
    expect(problems.find(({ code }) => code === "COMPONENT_UNKNOWN").hint).to.include("noop=true");
  });
});
