import { expect } from "chai";
import { rejection } from "../../support/index.ts";
import { useSynapse } from "../../support/synapse.ts";

const factory = (type, template, args = "") =>
  `<payloadFactory media-type="${type}" template-type="freemarker"><format><![CDATA[${template}]]></format><args>${args}</args></payloadFactory><respond/>`;

describe("payloadFactory with FreeMarker", () => {
  const { mediate, send } = useSynapse();

  it("makes JSON of an XML payload, properties and arguments", async () => {
    const template = `{"skus": [<#list payload.order.line as line>"\${line.@sku}"<#sep>,</#list>],
      "n": \${ctx.n?number + 1}, "by": "\${trp["x-by"]}", "note": "\${args.arg1}", "none": "\${ctx.none!"-"}"}`;
    await mediate(
      `<property name="n" value="4" type="INTEGER"/>${factory("json", template, '<arg expression="//note/text()"/>')}`,
    );
    const order = '<order><line sku="a"/><line sku="b"/><note>say "hi" ${1}</note></order>';
    const { text } = await send(order, "application/xml", { "X-By": "Ada" });
    expect(JSON.parse(text)).to.eql({ skus: ["a", "b"], n: 5, by: "Ada", note: 'say "hi" ${1}', none: "-" });
  });

  it("makes XML of a JSON payload, and fails the message that gives no XML", async () => {
    await mediate(
      factory(
        "xml",
        '<o id="${payload.id?c}">${payload.raw}${args.arg1}</o>',
        '<arg evaluator="json" expression="$.name"/>',
      ),
    );
    expect((await send('{"id":12345,"raw":"r","name":"A&B"}')).text).to.equal('<o id="12345">rA&amp;B</o>');
    expect((await send('{"id":1,"raw":"<","name":""}')).status).to.equal(500);
  });

  it("refuses a mistake at deploy, with its line", async () => {
    const { code, at } = await rejection(mediate(factory("text", "\n\n${payload?eval}")));
    expect([code, at.line]).to.eql(["TEMPLATE_INVALID", 4]);
  });
});
