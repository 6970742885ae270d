import { randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import { expect } from "chai";
import { to, useFlows } from "../../../support/flows.ts";
import { rejection } from "../../../support/index.ts";

describe("data formats", () => {
  const flows = useFlows();
  const marshal = (format) => `<marshal>${format}</marshal>`;
  const unmarshal = (format) => `<unmarshal>${format}</unmarshal>`;

  it("keeps every digit of JSON numbers", async () => {
    const send = await flows.through(unmarshal('<json library="Jackson"/>') + to("mock:parsed") + marshal("<json/>"));
    const text =
      '{"id":12345678901234567890,"price":0.12345678901234567890123,"huge":1e400,"plain":[1.5,"12345678901234567890"],"__proto__":{"a":1}}';
    const reply = await send(text);
    expect(reply.body).to.equal(text);
    expect(reply.headers["Content-Type"]).to.equal("application/json");
    expect(flows.bodies("parsed")[0].id).to.equal(12345678901234567890n);
  });

  it("finds the one number that would lose digits among long ones that would not", async () => {
    const send = await flows.through(unmarshal("<json/>") + marshal("<json/>"));
    for (const number of ["-9007199254740993", "0.12345678901234567890123", "1.5e400", "-1E-400"]) {
      for (const text of [
        number,
        `["4111111111111111",0.30000000000000004,${number}]`,
        `{"at 1234567890123456.7.8":${number}}`,
      ])
        expect((await send(text)).body).to.equal(text);
    }
  });

  it("names the line of malformed JSON", async () => {
    const send = await flows.through(unmarshal("<json/>"));
    expect((await rejection(send('{\n"a": 1,\n}'))).at).to.deep.equal({ file: "body", line: 3, column: 1 });
  });

  it("writes and reads XStream's lists and maps", async () => {
    const send = await flows.through(marshal("<xstream/>") + to("mock:xml") + unmarshal("<xstream/>"));
    const value = [["a<", ""], { n: 1, big: 2n ** 60n, yes: true, none: null }];
    expect((await send(value)).body).to.deep.equal(value);
    expect(flows.bodies("xml")[0]).to.contain(
      "<list><list><string>a&lt;</string><string/></list><map><entry><string>n</string><int>1</int></entry>",
    );
  });

  it("leaves out the fields that xstream is told to omit", async () => {
    const send = await flows.through(
      marshal(
        '<xstream rootName="user"><omitFields><field key="com.acme.User" value="password, pin"/></omitFields></xstream>',
      ),
    );
    expect((await send({ name: "Ana", password: "x", card: { pin: 1 } })).body).to.equal(
      "<user><name>Ana</name><card/></user>",
    );
  });

  it("reads XML into objects without losing attributes, repeats or text", async () => {
    const send = await flows.through(unmarshal('<jacksonxml arrays="line"/>'));
    expect(
      (await send('<o id="7"><line>a</line><tag>x</tag><tag>y</tag><price unit="EUR">007</price></o>')).body,
    ).to.deep.equal({ id: "7", line: ["a"], tag: ["x", "y"], price: { unit: "EUR", "": "007" } });
  });

  it("lets no key or value break out of its element", async () => {
    const send = await flows.through(marshal("<jacksonXml/>"));
    expect((await send({ "a><b": "</a>", 2024: [1, 2] })).body).to.equal(
      "<row><_2024>1</_2024><_2024>2</_2024><a_b>&lt;/a&gt;</a_b></row>",
    );
    expect((await rejection(send({ a: "\u0001" }))).message).to.contain("U+0001");
  });

  it("round-trips bytes through gzip and base64", async () => {
    const send = await flows.through(
      `${marshal("<gzipDeflater/>") + marshal("<base64/>") + to("mock:text") + unmarshal("<base64/>") + unmarshal("<gzip/>")}`,
    );
    for (const bytes of [randomBytes(200), randomBytes(100_000), Buffer.alloc(1 << 20)])
      expect(bytes.equals((await send(bytes)).body)).to.equal(true);
    expect(flows.bodies("text")[0]).to.match(/^[\w+/]{76}\r\n/);
  });

  it("turns text into a charset's bytes and back", async () => {
    const send = await flows.through(
      marshal('<string charset="windows-1252"/>') + to("mock:bytes") + unmarshal('<string charset="windows-1252"/>'),
    );
    expect((await send("€")).body).to.equal("€");
    expect(flows.bodies("bytes")).to.deep.equal([Buffer.of(0x80)]);
  });

  it("refuses damaged base64, and gzip that is cut short or expands too far", async () => {
    expect((await rejection((await flows.through(unmarshal("<base64/>")))("aGk=aGk="))).message).to.contain(
      "not base64",
    );
    const send = await flows.through(unmarshal('<gzip maxDecompressedSize="1mb"/>'));
    expect((await rejection(send(gzipSync("some text").subarray(0, 15)))).message).to.contain("not whole gzip data");
    expect((await rejection(send(gzipSync(Buffer.alloc(3 << 20))))).message).to.contain("expands to more than");
  });
});
