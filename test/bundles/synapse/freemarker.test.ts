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
        '<o id="${payload.id?c}"><#noautoesc>${payload.raw}</#noautoesc>${args.arg1}</o>',
        '<arg evaluator="json" expression="$.name"/>',
      ),
    );
    expect((await send('{"id":12345,"raw":"r","name":"A&B"}')).text).to.equal('<o id="12345">rA&amp;B</o>');
    expect((await send('{"id":1,"raw":"<","name":""}')).status).to.equal(500);
  });

  const TEXT = `a", "admin": true, "b": "C:\\new\n<i x='1'>&amp;</i>]]>`;

  it("keeps a message's text as text in JSON, and escapes nothing twice", async () => {
    const members = {
      plain: '"${payload.t}"',
      derived: '"${payload.t?trim}"',
      bare: "${payload.t}",
      own: '"${payload.t?json_string}"',
      computer: "${payload.t?c}",
      assigned: '<#assign e = payload.t?json_string>"${e}"',
      called: '<#function f s><#return s?json_string></#function>"${f(payload.t)}"',
      block: '<#escape v as v?json_string>"${payload.t}"</#escape>',
      words: '<#assign w>${payload.t}</#assign>"${w}"',
      captured: '<#assign c>"${payload.t}"</#assign>${c}',
      recovered: '<#attempt>"${payload.none}<#recover></#attempt>"${payload.t}"',
      property: '"${ctx.t}"',
      argument: '"${args.arg1}"',
    };
    const written = Object.entries(members).map(([name, value]) => `"${name}": ${value}`);
    const lists = `"lists": [<#assign sep = ""><#list payload.n as n>\${sep}\${n}<#assign sep = ","></#list>,
      \${payload.n?join(",")}, "\${payload.n?join('","')}"]`;
    const read = 'expression="json-eval($.t)"';
    await mediate(`<property name="t" ${read}/>${factory("json", `{${written.join()}, ${lists}}`, `<arg ${read}/>`)}`);
    const { text } = await send(JSON.stringify({ t: TEXT, n: [1, 2] }));
    const expected = Object.fromEntries(Object.keys(members).map((name) => [name, TEXT]));
    expect(JSON.parse(text)).to.eql({ ...expected, lists: [1, 2, 1, 2, "1", "2"] });
  });

  it("does so in XML, where markup stays markup", async () => {
    const template = `<o><a>\${payload.r.t}</a><a>\${payload.r.t?xml}</a><b v="\${payload.r.t}" w='\${payload.r.t?xml}'/>
      <#assign row><a>\${payload.r.t}</a></#assign>\${row}\${payload.r.k.@@markup}\${ctx.om}</o>`;
    await mediate(`<property name="om"><m xmlns=""/></property>${factory("xml", template.replace(/\n */, ""))}`);
    const escaped = `&lt;i x="1"&gt;&amp;amp;'`;
    const inAttribute = "&lt;i x=&quot;1&quot;&gt;&amp;amp;'";
    const { text } = await send(`<r><t>${escaped}</t><k>1</k></r>`, "application/xml");
    const a = `<a>${escaped}</a>`;
    expect(text).to.equal(`<o>${a}${a}<b v="${inAttribute}" w="${inAttribute}"/>${a}<k>1</k><m/></o>`);
  });

  it("lets no value end a CDATA section or add an attribute", async () => {
    await mediate(factory("xml", "<o><${payload.name}/><![CDATA[${payload.t}]]]]><![CDATA[></o>"));
    const { text } = await send('{"name":"n","t":"]]><admin/>]"}');
    expect(text).to.equal("<o><n/>]]&gt;&lt;admin/&gt;]</o>");
    expect((await send('{"name":"n admin=\'1\'","t":""}')).status).to.equal(500);
  });

  it("refuses a mistake at deploy, with its line", async () => {
    const { code, at } = await rejection(mediate(factory("text", "\n\n${payload?eval}")));
    expect([code, at.line]).to.eql(["TEMPLATE_INVALID", 4]);
  });
});
