import { expect } from "chai";
import { rejection } from "../../support/index.ts";
import { definitions, proxy, inSequence, useSynapse } from "../../support/synapse.ts";

const JSON_REPLY = { "content-type": "application/json" };
const tags = (values) =>
  Object.entries(values)
    .map(([name, value]) => `<${name}><![CDATA[${value}]]></${name}>`)
    .join("");
const operation = (method, values) => `<http.${method} configKey="Stock">${tags(values)}</http.${method}>`;
const json = (format) => `<payloadFactory media-type="json"><format>${format}</format></payloadFactory>`;

describe("WSO2's HTTP connector", () => {
  const synapse = useSynapse();
  function connection(values) {
    const defaults = { connectionType: "HTTP", authType: "None", timeoutAction: "Never", suspendInitialDuration: -1 };
    const all = { baseUrl: `${synapse.backEnd.url}/v1`, ...defaults, tokenUrl: "", name: "Stock", ...values };
    return `<localEntry key="Stock"><http.init>${tags(all)}</http.init></localEntry>`;
  }
  const mediate = (mediators, values) => synapse.mediate(`${mediators}<respond/>`, connection(values));

  it("sends its own path, headers, login and body, and goes on with the reply", async () => {
    synapse.backEnd.answer = () => ({ status: 201, headers: JSON_REPLY, body: '{"id":7}' });
    const post = operation("post", {
      relativePath: "items/${payload.sku}?note=${payload.note}",
      headers: '[["X-Sku","${payload["sku"]}"],{"X-Fixed":" a "},]',
      requestBodyType: "JSON",
      requestBodyJson: '{"note":"${payload.note}","costs":"$5"}',
      forceScAccepted: false,
      responseVariable: "made",
      overwriteBody: true,
    });
    await mediate(post, { authType: "Basic Auth", username: "ann", password: "secret" });
    const note = 'a&b="c" #1';
    expect(await synapse.send(JSON.stringify({ sku: "x?y", note }))).to.include({ status: 201, text: '{"id":7}' });
    const [{ method, url, headers, text }] = synapse.backEnd.requests;
    const { pathname, searchParams } = new URL(url, synapse.backEnd.url);
    expect([method, pathname, [...searchParams]]).to.eql(["POST", "/v1/items/x%3Fy", [["note", note]]]);
    expect(headers).to.include({ "x-sku": "x?y", "x-fixed": "a", authorization: `Basic ${btoa("ann:secret")}` });
    expect(JSON.parse(text)).to.eql({ note, costs: "$5" });
  });

  it("takes a whole address as the path when the connection has no baseUrl", async () => {
    await mediate(operation("get", { relativePath: `${synapse.backEnd.url}/items/\${payload.sku}` }), { baseUrl: "" });
    await synapse.send('{"sku":"x?y"}');
    expect(synapse.backEnd.requests.map(({ url }) => url)).to.eql(["/items/x%3Fy"]);
  });

  it("keeps the reply in a variable, and the message as it was", async () => {
    synapse.backEnd.answer = () => ({ headers: { ...JSON_REPLY, "x-shelf": "B" }, body: '{"price":12.50}' });
    const get = operation("get", { relativePath: "/items", responseVariable: "item", overwriteBody: false });
    const values = [
      "payload.sku",
      "vars.item.payload.price",
      "vars.item.attributes.statusCode",
      "vars.item.headers['x-shelf']",
    ];
    await mediate(get + json(`[${values.map((value) => `\${${value}}`).join(",")}]`));
    expect((await synapse.send('{"sku":"tea"}')).text).to.equal('["tea",12.50,200,"B"]');
    expect(synapse.backEnd.requests[0]).to.include({ method: "GET", url: "/v1/items", text: "" });
  });

  it("passes the payload on with the editor's default bodies", async () => {
    await mediate(operation("put", { requestBodyType: "XML", requestBodyXml: "{${xpath('$body/node()')}}" }));
    await synapse.send("<a><b>1 &amp; 2</b></a>");
    await mediate(operation("patch", { requestBodyType: "JSON", requestBodyJson: "${payload}" }));
    await synapse.send('{"a":[1]}');
    expect(synapse.backEnd.requests.map(({ text }) => text)).to.eql(["<a><b>1 &amp; 2</b></a>", '{"a":[1]}']);
  });

  it("gives the fault sequence the message as it was, after a time-out or a path that climbs", async () => {
    synapse.backEnd.answer = () => new Promise(() => {});
    const post = operation("post", {
      relativePath: "/items/${payload.sku}",
      headers: '[["X-Own","1"]]',
      requestBodyType: "TEXT",
      requestBodyText: "other",
    });
    const target = `${inSequence(`${post}<respond/>`)}<faultSequence><respond/></faultSequence>`;
    await synapse.box.deploy("synapse.xml", definitions(proxy("P", target), connection({ timeoutDuration: 200 })));
    for (const body of ['{"sku":"../../admin"}', '{"sku":"tea"}']) {
      const { text, headers } = await synapse.send(body);
      expect([text, headers["x-own"]]).to.eql([body, undefined]);
    }
    expect(synapse.backEnd.requests.filter(({ url }) => url.includes("admin"))).to.eql([]);
  });

  it("refuses what it cannot do", async () => {
    for (const [values, ofConnection, words] of [
      [{ forceHttp10: true }, {}, "<forceHttp10> is not supported"],
      [{ headers: "X-A: 1" }, {}, "no list of headers"],
      [{ relativPath: "/a" }, {}, "relativPath"],
      [{}, { authType: "OAuth", clientId: "a" }, "OAuth is not supported"],
      [{ relativePath: "/items" }, { baseUrl: "" }, "has no <baseUrl>"],
      [{ relativePath: "http://127.0.0.1${payload.more}/a" }, { baseUrl: "" }, "has no <baseUrl>"],
      [{}, { baseUrl: "{$ctx:host}" }, "not an HTTP address"],
      [{}, { certificateConfigurable: "a" }, "certificateConfigurable"],
    ])
      expect((await rejection(mediate(operation("get", values), ofConnection))).message).to.contain(words);
  });
});
