import { expect } from "chai";
import { route, to, useFlows } from "../../../support/flows.ts";
import { freePort, rejection } from "../../../support/index.ts";

const xsd = (content) => `<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">${content}</xs:schema>`;

describe("validators", () => {
  const flows = useFlows();

  for (const draft of [
    "http://json-schema.org/draft-04/schema#",
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2020-12/schema",
  ]) {
    it(`names each field that fails a JSON Schema of ${draft}`, async () => {
      const properties = {
        id: { type: "integer" },
        mail: { format: "email" },
        lines: { items: { $ref: "line.json" } },
      };
      flows.write({
        "order.json": JSON.stringify({ $schema: draft, type: "object", required: ["id"], properties }),
        "line.json": JSON.stringify({ $schema: draft, properties: { price: { multipleOf: 0.01, minimum: 0 } } }),
      });
      const send = await flows.through(to("json-validator:order.json"));
      const valid = '{"id":12345678901234567890,"lines":[{"price":19.99}]}';
      expect((await send(valid)).body).to.equal(valid);
      const { fields } = await rejection(send('{"mail":"nobody","lines":[{"price":-1}]}'));
      expect(fields.map(({ path }) => path)).to.deep.equal(["id", "mail", "lines.0.price"]);
    });
  }

  it("names the element and line that fail an XSD, which may include another", async () => {
    flows.write({
      "xsd/order.xsd": xsd('<xs:include schemaLocation="types.xsd"/><xs:element name="order" type="Order"/>'),
      "xsd/types.xsd": xsd(
        '<xs:complexType name="Order"><xs:sequence><xs:element name="qty" type="xs:int"/></xs:sequence></xs:complexType>',
      ),
      "number.txt": "5",
    });
    const send = await flows.through(to("validator:xsd/order.xsd"));
    await send('<?xml version="1.0" encoding="UTF-16"?><order><qty>2</qty></order>');
    const { fields } = await rejection(send("<order>\n<qty>two</qty></order>"));
    expect(fields).to.have.length(1);
    expect(fields[0].path).to.equal("/order/qty");
    expect(fields[0].message).to.contain("line 2").and.contain("'two'");
    expect((await rejection(send("<order><qty>2</qty>"))).fields[0].message).to.contain("order");
    // Were the entity read, the document would be valid.
    await rejection(
      send(`<!DOCTYPE order [<!ENTITY n SYSTEM "${flows.path("number.txt")}">]><order><qty>&n;</qty></order>`),
    );
  });

  it("answers an HTTP caller 400 for a body that is invalid or malformed", async () => {
    flows.write({ "need.json": '{"required":["id"]}' });
    const url = `http://127.0.0.1:${await freePort()}/orders`;
    await flows.deploy(route(`jetty:${url}`, to("json-validator:need.json")));
    for (const [body, cause] of [
      ["{}", "is required"],
      ["{", "not well-formed"],
    ]) {
      const reply = await fetch(url, { method: "POST", body, headers: { "Content-Type": "application/json" } });
      expect(reply.status).to.equal(400);
      expect(await reply.text()).to.contain(cause);
    }
  });

  it("serves validate, by the schema's ending", async () => {
    flows.write({ "id.json": '{"required":["id"]}', "a.xsd": xsd('<xs:element name="a" type="xs:int"/>') });
    for (const [schema, valid, invalid] of [
      ["id.json", '{"id":1}', "{}"],
      ["a.xsd", "<a>1</a>", "<a>x</a>"],
    ]) {
      const send = await flows.through(`<validate schema="${schema}"/>`);
      expect((await send(valid)).body).to.equal(valid);
      expect((await rejection(send(invalid))).fields).to.have.length(1);
    }
  });

  it("refuses a broken schema at deploy", async () => {
    flows.write({ "bad.xsd": xsd('<xs:element name="a" type="Nope"/>'), "bad.json": '{"type":"strnig"}' });
    expect((await rejection(flows.through(to("validator:bad.xsd")))).message).to.contain("Nope");
    expect((await rejection(flows.through(to("json-validator:bad.json")))).code).to.equal("SCHEMA_INVALID");
  });
});
