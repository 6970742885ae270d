import { expect } from "chai";
import { until } from "../../../support/index.ts";
import { escapeXml, readCases, routesXml, sharedContainer } from "./support.ts";

const RIGHT_ANSWERS = new Map<string, unknown>([
  ["${body} == 7", false],
  ["${body} > '9.5'", true],
  ["${body} < 10.5", true],
  ["${body} == true", false],
  ["${body[absent]?.length()}", null],
  ["${body} contains '\\n'", true],
  ["$\\{body\\}", "$\\{body}"],
]);

const asText = (value) => {
  if (value === null || value === undefined) return null;
  return Array.isArray(value) ? `[${value.map(asText).join(", ")}]` : String(value);
};
const outcome = (promise) =>
  promise.then(
    ({ body }) => ({ body: asText(body) }),
    () => ({ error: true }),
  );

describe("Camel's Simple cases", () => {
  const shared = sharedContainer();
  const zone = process.env.TZ;
  before(() => {
    process.env.TZ = "UTC";
  });
  after(() => {
    if (zone === undefined) delete process.env.TZ;
    else process.env.TZ = zone;
  });

  for (const { id, kind, text, body, headers, properties, quirk, ...result } of readCases("simple")) {
    it(`${id}: ${text}`, async () => {
      const simple = `<simple trim="false"${kind === "predicate" ? ' resultType="Boolean"' : ""}>${escapeXml(text)}</simple>`;
      const xml = routesXml(
        `<route><from uri="direct:in"/><setBody>${simple}</setBody><convertBodyTo type="String"/></route>`,
      );
      const actual = await outcome(
        shared.box.deploy("case.xml", xml).then(() => shared.box.request("direct:in", { body, headers, properties })),
      );
      const camels = result.error ? { error: true } : { body: asText(result.expect) };
      expect(actual).to.deep.equal(quirk ? { body: asText(RIGHT_ANSWERS.get(text)) } : camels);
    });
  }
});

describe("Camel's route cases", () => {
  const shared = sharedContainer();

  for (const { id, xml, send, expect: expected, unordered } of readCases("routes")) {
    it(id, async () => {
      const { box } = shared;
      await box.deploy(`${id}.xml`, xml);
      const replies = [];
      for (const message of send) replies.push(await outcome(box.request("direct:in", message)));
      expect(replies).to.deep.equal(expected.replies);
      await until(
        () =>
          !box.container.services.references("serai.Workload").some(({ service }) => service.busy()) ||
          id.startsWith("aggregate-output-failure"),
      );
      for (const [name, wanted] of Object.entries<any>(expected.mocks)) {
        const order = (messages) =>
          unordered
            ? messages.toSorted((first, second) => String(first.body).localeCompare(String(second.body)))
            : messages;
        const sorted = order(wanted);
        const received = order(box.mock(name).received).map(({ body, headers }, index) => {
          const lowered = new Map(Object.entries(headers).map(([key, value]) => [key.toLowerCase(), value]));
          const listed =
            sorted[index]?.headers &&
            Object.keys(sorted[index].headers).map((key) => [key, asText(lowered.get(key.toLowerCase()))]);
          return { body: asText(body), ...(listed && { headers: Object.fromEntries(listed) }) };
        });
        expect(received, `mock:${name}`).to.deep.equal(sorted);
      }
    });
  }
});
