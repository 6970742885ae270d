// Multipart forms in Synapse. Node's own fetch writes and reads them.
import { expect } from "chai";
import { address, textOf, useSynapse } from "../../support/synapse.ts";

const BYTES = Buffer.from(Array.from({ length: 200_000 }, (_, index) => index % 256));
const AS_FORM = `<header name="Content-Type" scope="transport" value="multipart/form-data"/>
  <property name="messageType" scope="axis2" value="multipart/form-data"/>
  <property name="ContentType" scope="axis2" value="multipart/form-data"/>`;
const made = (parts, expression) =>
  `<payloadFactory media-type="xml"><format><root xmlns="">${parts}</root></format><args><arg expression="${expression}"/></args></payloadFactory>`;
const fileOf = (attributes, content) =>
  `<file xmlns="http://org.apache.axis2/xsd/form-data" ${attributes}>${content}</file>`;

async function partsOf(response) {
  const parts = [];
  for (const [name, value] of await response.formData())
    parts.push(
      value instanceof File ? [name, value.name, value.type, Buffer.from(await value.bytes())] : [name, value],
    );
  return parts;
}

describe("multipart forms in Synapse", () => {
  const synapse = useSynapse();
  const upload = () => {
    const body = new FormData();
    body.append("who", "Zoë");
    body.append("scan", new Blob([BYTES], { type: "image/png" }), "é.png");
    return fetch(`${synapse.box.base}/services/P`, { method: "POST", body });
  };

  it("shows the parts to XPath", async () => {
    const paths = ["who", "scan/@filename", "scan/@content-type", "scan"].map((path) => `$body/mediate/${path}`);
    await synapse.mediate(`${textOf(...paths)}<respond/>`);
    expect(await (await upload()).text()).to.equal(`Zoë|é.png|image/png|${BYTES.toString("base64")}`);
  });

  it("keeps a form a form when a mediator adds to it", async () => {
    const adding = `<enrich><source type="inline"><more xmlns="">1</more></source><target action="child" xpath="//mediate"/></enrich>`;
    await synapse.mediate(`${adding}<respond/>`);
    expect(await partsOf(await upload())).to.eql([
      ["who", "Zoë"],
      ["scan", "é.png", "image/png", BYTES],
      ["more", "1"],
    ]);
  });

  it("passes a form on with its boundary", async () => {
    await synapse.mediate(`${AS_FORM.replace(/<header.*/, "")}<send>${address(synapse.backEnd.url)}</send>`);
    await upload();
    const [{ headers, bytes }] = synapse.backEnd.requests;
    expect((await partsOf(new Response(bytes, { headers })))[1]).to.eql(["scan", "é.png", "image/png", BYTES]);
  });

  it("makes a form of XML, in which a name stays a name", async () => {
    const parts = `<note>é</note><order><id>7</id></order>${fileOf('name="doc" filename="$1"', "aGk=")}`;
    await synapse.mediate(
      `${made(parts, "json-eval($.name)")}${AS_FORM}<call>${address(synapse.backEnd.url)}</call><respond/>`,
    );
    await synapse.send(JSON.stringify({ name: 'a"; name="b' }));
    const [{ headers, bytes }] = synapse.backEnd.requests;
    expect(await partsOf(new Response(bytes, { headers }))).to.eql([
      ["note", "é"],
      ["order", "<order><id>7</id></order>"],
      ["doc", 'a"; name="b', "text/plain", Buffer.from("hi")],
    ]);
  });

  it("refuses a form that is cut short, and a file that is not base64", async () => {
    await synapse.mediate(`${made(fileOf("", "$1"), "//a")}${AS_FORM}<respond/>`);
    const cut = await synapse.send("--b\r\n\r\nx", "multipart/form-data; boundary=b");
    expect([cut.status, cut.text]).to.match(/^400,.*last boundary/);
    const spoilt = await synapse.send("<a>Hi, you!</a>");
    expect([spoilt.status, spoilt.text]).to.match(/^400,.*not base64/);
  });
});
