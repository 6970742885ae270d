import { expect } from "chai";
import { rejection } from "../../support/index.ts";
import { escapeXml } from "../../support/route-xml.ts";
import { address, useSynapse } from "../../support/synapse.ts";

const json = (format) => `<payloadFactory media-type="json"><format>${format}</format></payloadFactory>`;
const xml = (format) => `<payloadFactory media-type="xml"><format>${format}</format></payloadFactory>`;
const formula = (text) => escapeXml(`\${${text}}`);

describe("WSO2's scatter-gather and jsontransform", () => {
  const synapse = useSynapse();
  const { mediate, send } = synapse;
  const reply = async (...request) => (await send(...request)).text;

  describe("scatter-gather", () => {
    const TO_BODY = 'target="Body" result-content-type="JSON"';
    const scatter = (how, aggregation, ...sequences) =>
      `<scatter-gather ${how}><aggregation ${aggregation}/>${sequences.map((each) => `<sequence>${each}</sequence>`).join("")}</scatter-gather>`;
    const PAYLOAD = `expression="${formula("payload")}"`;
    const call = () => `<call>${address(synapse.backEnd.url)}</call>`;

    it("makes the results the body, in the order of the sequences", async () => {
      const last = json(`{"n":${formula("payload.n")}}`);
      await mediate(`${scatter(TO_BODY, PAYLOAD, call() + json('{"a":1.50}'), last)}<respond/>`);
      expect(await reply('{"n":7}', "application/json")).to.equal('[{"a":1.50},{"n":7}]');
    });

    it("puts XML in a variable, and keeps the message", async () => {
      const how =
        'parallel-execution="false" target="variable" target-variable="all" result-content-type="XML" result-enclosing-element="all"';
      const sequences = [xml('<a xmlns="">1</a>'), xml('<b xmlns="urn:b">2</b>')];
      const both = xml(`<r xmlns="">${formula("vars.all")}${formula("xpath('//in')")}</r>`);
      for (const expression of [PAYLOAD, `expression="${formula("xpath('$body/*')")}"`]) {
        await mediate(`${scatter(how, expression, ...sequences)}${both}<respond/>`);
        expect(await reply("<in>0</in>")).to.match(/<all><a[^>]*>1<\/a><b xmlns="urn:b">2<\/b><\/all>.*0/);
      }
    });

    it("leaves out what fails the condition, and goes on when it has enough", async () => {
      const sequences = [1, 2, 3].map((n) => json(`{"n":${n}}`));
      const number = `expression="${formula("payload.n")}"`;
      await mediate(
        `${scatter(TO_BODY, `${number} condition="${formula("payload.n != 2")}"`, ...sequences)}<respond/>`,
      );
      expect(await reply("{}", "application/json")).to.equal("[1,3]");
      await mediate(`${scatter(TO_BODY, `${number} max-messages="2"`, ...sequences)}<respond/>`);
      expect(await reply("{}", "application/json")).to.equal("[1,2]");
    });

    it("fails with a sequence, and goes on without a dropped one only if it has a timeout", async () => {
      const failing = '<throwError type="NO" errorMessage="no"/>';
      await mediate(`${scatter(TO_BODY, PAYLOAD, json("[1]"), failing)}<respond/>`);
      expect((await send("{}", "application/json")).status).to.equal(500);
      await mediate(`${scatter(TO_BODY, PAYLOAD, json("[1]"), "<drop/>")}<respond/>`);
      expect((await send("{}", "application/json")).status).to.equal(202);
      await mediate(`${scatter(TO_BODY, `${PAYLOAD} timeout="60000"`, json("[1]"), "<drop/>")}<respond/>`);
      expect(await reply("{}", "application/json")).to.equal("[[1]]");
    });

    it("refuses XML without an enclosing element", async () => {
      const error = await rejection(mediate(scatter('target="Body" result-content-type="XML"', PAYLOAD, "<log/>")));
      expect(error.message).to.include("result-enclosing-element");
    });
  });

  describe("jsontransform", () => {
    const transform = (settings) =>
      `<jsontransform>${Object.entries(settings)
        .map(([name, value]) => `<property name="synapse.commons.${name}" value="${value}"/>`)
        .join("")}</jsontransform><respond/>`;
    const ORDER =
      '<p:o xmlns:p="urn:p" xmlns:i="http://www.w3.org/2001/XMLSchema-instance"><n>12</n><zip>80331</zip><e/><z i:nil="true"/></p:o>';

    for (const [settings, expected] of [
      [{ "json.output.autoPrimitive": false }, '{"o":{"n":"12","zip":"80331","e":null,"z":{"@nil":"true"}}}'],
      [
        {
          "json.output.disableAutoPrimitive.regex": String.raw`\d{5}`,
          enableXmlNullForEmptyElement: false,
          enableXmlNilReadWrite: true,
        },
        '{"o":{"n":12,"zip":"80331","e":"","z":null}}',
      ],
      [
        { "json.preserve.namespace": true, "json.output.namespaceSepChar": ":" },
        '{"p:o":{"n":12,"zip":80331,"e":null,"z":{"@i:nil":"true"}}}',
      ],
    ]) {
      it(`follows ${Object.keys(settings).join(", ")}`, async () => {
        await mediate(transform(settings));
        expect(await reply(ORDER)).to.equal(expected);
      });
    }

    it("gives the payload a schema's types and lists, and refuses what does not fit", async () => {
      const line = { type: "object", properties: { sku: { type: "string" }, count: { type: "integer", minimum: 1 } } };
      const schema = {
        type: "object",
        definitions: { line },
        properties: {
          lines: { type: "array", items: { $ref: "#/definitions/line" } },
          paid: { type: ["boolean", "string"] },
        },
      };
      await mediate(
        '<jsontransform schema="order"/><respond/>',
        `<localEntry key="order">${JSON.stringify(schema)}</localEntry>`,
      );
      const expected = '{"lines":[{"sku":"1.50","count":7}],"paid":true}';
      expect(
        await reply("<jsonObject><lines><sku>1.50</sku><count>007</count></lines><paid>true</paid></jsonObject>"),
      ).to.equal(expected);
      expect(await reply('{"lines":{"sku":1.50,"count":"7"},"paid":"true"}', "application/json")).to.equal(expected);
      const refused = await send('{"lines":[{"count":"many"}]}', "application/json");
      expect(refused.status).to.equal(400);
      expect(refused.text).to.include("count");
    });

    it("refuses a setting that it cannot follow", async () => {
      const error = await rejection(mediate(transform({ "json.output.jsonoutAutoArray": false })));
      expect(error.code).to.equal("SYNAPSE_UNSUPPORTED");
    });
  });
});
