// What FreeMarker itself cannot judge: places, refusals and limits. test/interop/transformations compares the language.
import { expect } from "chai";
import { to, useFlows } from "../../../support/flows.ts";
import { rejection } from "../../../support/index.ts";

describe("freemarker: and xmljson", () => {
  const flows = useFlows();

  function through(template, name = "t.ftl") {
    flows.write({ [`templates/${name}`]: template });
    return flows.through(to(`freemarker:templates/${name}`));
  }

  it("escapes in an .ftlx file, and never runs what a message holds", async () => {
    const send = await through("<a by='${headers.WHO}'>${body.n?c} ${exchange.getProperty('x')!'-'}</a>", "t.ftlx");
    const reply = await send({ n: 12345678901234567890n }, { who: "<#stop>${1}'" });
    expect(reply.body).to.equal("<a by='&lt;#stop&gt;${1}&apos;'>12345678901234567890 -</a>");
  });

  it("refuses at deploy what is not built, with its place", async () => {
    const refusals = {
      "${body?eval}": "never run as code",
      "${'a'?new()}": "Java class",
      "${body?truncate(3)}": "not among the built-ins",
      "<#visit body>": "not among the directives",
      '<#setting locale="de_DE">': "decimalSeparator",
      '<#include "../etc/jms.cfg">': "jms.cfg",
      "<#list body as x>": "#list is not closed",
    };
    for (const [index, [template, reason]] of Object.entries(refusals).entries()) {
      const { code, message, at } = await rejection(through(`first\n${template}`, `${index}.ftl`));
      expect({ code, line: at.line }, template).to.eql({ code: "TEMPLATE_INVALID", line: 2 });
      expect(message).to.contain(reason);
    }
  });

  it("says where a message makes it fail, and bounds a range that the message sets", async () => {
    const send = await through("<#list 1..body.count as n></#list>\n  ${body.customer.name}");
    const { code, message, at } = await rejection(send({ count: 1 }));
    expect([code, message, at.line, at.column]).to.eql(["TEMPLATE_FAILED", "body.customer is null or missing.", 2, 5]);
    expect((await rejection(send({ count: 2e9 }))).message).to.contain("at most 1000000");
  });

  it("bounds whatever else a message can make large", async () => {
    const templates = {
      '${"x"?left_pad(body.n * body.n)}': "a padded text holds",
      "${[1]?chunk(body.n * body.n, 0)?size}": "a filled chunk holds",
      "<#assign s = [1]><#list 1..body.n as i><#assign s = s + s></#list>": "a sum of sequences holds",
      "<#attempt><#assign s = (1..body.n)?sequence><#list s as a><#list s as b></#list></#list><#recover></#attempt>":
        "it takes more than",
    };
    for (const [index, [template, reason]] of Object.entries(templates).entries()) {
      const send = await through(template, `large-${index}.ftl`);
      expect((await rejection(send({ n: 20_000 }))).message).to.contain(reason);
    }
  });

  it("reaches nothing of JavaScript", async () => {
    const holders = [
      "body",
      "headers",
      "exchange",
      "request",
      "exchange.getIn()",
      ".now",
      ".main",
      "f",
      "(1..2)",
      "'s'",
    ];
    const members = [".constructor", '["__proto__"]', ".constructor()", ".getConstructor()", ".__lookupGetter__('x')"];
    const tries = holders.flatMap((holder) =>
      members.map((member) => `<#attempt><#if (${holder}${member})??>\${r"${holder}"}</#if><#recover></#attempt>`),
    );
    const send = await through(`<#function f></#function>${tries.join("")}none`);
    expect((await send({ n: 1 })).body).to.equal("none");
  });

  it("turns XML into JSON and back, with every digit and line", async () => {
    const toJson = await flows.through('<marshal><xmljson typeHints="YES"/></marshal>');
    const json = await toJson(
      Buffer.from('<o><id type="number">12345678901234567890</id><t>a\nb</t><u>[urgent]</u></o>'),
    );
    expect(json.body).to.equal('{"id":12345678901234567890,"t":"a\\nb","u":"[urgent]"}');
    expect(json.headers["Content-Type"]).to.equal("application/json");
    const toXml = await flows.through("<unmarshal><xmljson/></unmarshal>");
    expect((await toXml('{"p":1234567.89}')).body).to.contain("<o><p>1234567.89</p></o>");
    expect((await toXml('{"c":"<![CDATA[]]><x/><![CDATA[]]>"}')).body).not.to.contain("<x/>");
    expect((await rejection(toXml('{"a><b":1}'))).code).to.equal("BODY_UNSUITABLE");
  });
});
