// The freemarker: component, judged by FreeMarker itself.
import { expect } from "chai";
import { useFlows } from "../../support/flows.ts";
import { FILES, ORDER, ORDER_XML, TEMPLATES, XML_TEMPLATES } from "./freemarker-cases.ts";
import { judge } from "./judge.ts";

const FREEMARKER = ["org.freemarker:freemarker:2.3.34", "jaxen:jaxen:1.2.0"];
const CASES = [
  ...TEMPLATES.map((template) => ({ template, body: ORDER })),
  ...XML_TEMPLATES.map((template) => ({ template, body: ORDER_XML })),
].map((one, index) => ({ ...one, file: `case-${index}.ftl`, headers: { who: "Ada" } }));
const ALL_FILES = { ...FILES, ...Object.fromEntries(CASES.map(({ file, template }) => [file, template])) };

describe("freemarker:, with FreeMarker as the judge", function () {
  this.timeout(180_000);
  const flows = useFlows();

  it(`fills or refuses ${CASES.length} templates alike`, async () => {
    const asked = CASES.map(({ file, body, headers }) => ({ file, body, headers }));
    const judged = await judge("FreeMarker.java", FREEMARKER, asked, ALL_FILES);
    flows.write(ALL_FILES);
    const send = await flows.through('<to uri="freemarker:none?allowTemplateFromHeader=true"/>');
    const differences = [];
    for (const [index, { template, file, body, headers }] of CASES.entries()) {
      const chosen = { ...headers, CamelFreemarkerResourceUri: file };
      const ours = await send(structuredClone(body), chosen).then(
        (reply) => ({ text: reply.body }),
        (error) => ({ failed: `${error.code} ${error.message}` }),
      );
      // From Java 20 on, a narrow space stands before AM and PM.
      const text = judged[index].text?.replaceAll("\u202F", " ");
      const agrees = text === undefined ? ours.failed?.startsWith("TEMPLATE_") : ours.text === text;
      if (!agrees) differences.push(JSON.stringify([template, ours, text ?? judged[index].failed.slice(0, 200)]));
    }
    expect(differences.length, differences.join("\n")).to.equal(0);
  });
});
