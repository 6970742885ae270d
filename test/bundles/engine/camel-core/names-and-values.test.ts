import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import fc from "fast-check";
import { decodeOption, markValue, protectValues } from "../../../../bundles/engine/camel-core/uri-values.ts";
import { startBackEnd } from "../../../support/http.ts";
import { route, to } from "../../../support/route-xml.ts";
import { routesXml } from "./support.ts";

const TOKEN = "a+b/c==&more=%41)&";
const ECHO = `import { component, noEffect, refused, registerComponent } from "caravanserai/camel-core";
export const start = (ctx) => registerComponent(ctx.services, component({
  schemes: ["echo"], summary: "", options: {}, lenient: true,
  omitted: [noEffect("Idle.", "idle"), refused("Use another.", "lacking")], omittedHeaders: [refused("Use toD.", "CamelEchoTarget")],
  produce: ({ path, extra }) => (x) => { x.body = { path, ...Object.fromEntries(extra) }; },
}));`;

describe("names and values in routes", () => {
  let box;
  before(async () => {
    const values = { token: TOKEN, whole: "echo:p?a={{token}}&b=x+y", options: "a=1&b=2", raw: "RAW(a+b)" };
    Object.assign(values, { user: "ana@shop", id: "7?a=1#b", search: "find?a=1" });
    box = await startContainer({ features: ["camel-core"], config: { case: values } });
    await box.deploy("echo.ts", ECHO);
  });
  after(() => box.stop());

  async function replyTo(name, text, body = "") {
    try {
      await box.deploy(name, text);
      return await box.request("direct:in", { body });
    } finally {
      await box.undeploy(name);
    }
  }
  const through = (steps, body) => replyTo("case.xml", routesXml(route("direct:in", steps)), body);

  for (const [steps, expected] of [
    [to("echo:p?a={{token}}&b=2"), { a: TOKEN, b: "2" }],
    [to("echo:p?a=x+{{token}}%21"), { a: `x ${TOKEN}!` }],
    [to("echo:p?a=RAW(x+{{token}})&b=2"), { a: `x+${TOKEN}`, b: "2" }],
    [to("{{whole}}"), { a: TOKEN, b: "x y" }],
    [to("echo:p?{{options}}"), { a: "1", b: "2" }],
    [to("echo:p?a={{raw}}&b={{?unset}}&c={{unset:1+1}}"), { a: "a+b", c: "1+1" }],
    [to("echo://me:{{token}}@host"), { path: `me:${encodeURIComponent(TOKEN)}@host` }],
    [to("echo://{{user}}:{{token}}@host"), { path: `ana%40shop:${encodeURIComponent(TOKEN)}@host` }],
    ['<toD uri="echo:p?a={{token}}&amp;b=${body}"/>', { a: TOKEN, b: "" }],
    ["<enrich><constant>echo:p?a={{token}}</constant></enrich>", { a: TOKEN }],
  ]) {
    it(`a placeholder is one value in ${steps}`, async () => {
      expect((await through(steps)).body).to.eql({ path: "p", ...expected });
    });
  }

  it("a placeholder is one value in YAML's parameters, a named endpoint and a route template", async () => {
    const yaml = '- from: { uri: "direct:in", steps: [{ to: { uri: "echo:p", parameters: { a: "{{token}}" } } }] }';
    const named = `<camelContext><endpoint id="e" uri="echo:p?a=\${token}"/>${route("direct:in", to("ref:e"))}</camelContext>`;
    const template = `<camel><routeTemplate id="t"><templateParameter name="v"/>${route("direct:in", to("echo:p?a={{v}}"))}</routeTemplate>
      <templatedRoute routeTemplateRef="t"><parameter name="v" value="${TOKEN.replaceAll("&", "&amp;")}"/></templatedRoute></camel>`;
    for (const [name, text] of [
      ["case.yaml", yaml],
      ["case.xml", named],
      ["case.xml", template],
    ])
      expect((await replyTo(name, text)).body, text).to.eql({ path: "p", a: TOKEN });
  });

  it("a placeholder or a message's value stays in its place in an HTTP path", async () => {
    const backEnd = await startBackEnd();
    const called = (rest, body) =>
      through(`<toD uri="${backEnd.url}${rest}"/>`, body).then(() => backEnd.requests.at(-1).url, String);
    try {
      expect(await called("/orders/{{id}}/notes")).to.equal("/orders/7%3Fa=1%23b/notes");
      expect(await called("/orders/{{search}}")).to.equal("/orders/find?a=1");
      expect(await called("/orders/${body}/notes", "7?a=1#b")).to.equal("/orders/7%3Fa=1%23b/notes");
      expect(await called("/orders/${body}", "a/b#c?d=1")).to.equal("/orders/a/b%23c?d=1");
      expect(await called("/orders/${body}", "..\\admin")).to.equal("/orders/..%5Cadmin");
      for (const body of ["../admin", "7/%2E%2e/%2e./admin"])
        expect(await called("/orders/${body}", body)).to.include("would lead above its path");
      expect(await called("${body}", "/a@b")).to.equal("/a@b");
      expect(await called("${body}", `@${new URL(backEnd.url).host}/`)).to.include("is not an HTTP address");
    } finally {
      await backEnd.stop();
    }
  });

  it("escapes that are not UTF-8 are refused", async () => {
    expect(await through(to("echo:p?town=K%F6ln")).catch(String)).to.include("escapes that are not UTF-8");
  });

  it("a placeholder in a body is left as it is", async () => {
    const { body } = await through("<setBody><constant>echo:p?a={{token}}</constant></setBody>");
    expect(body).to.equal(`echo:p?a=${TOKEN}`);
  });

  it("any value is read back whole from an option", () => {
    const values = fc.string({ unit: fc.constantFrom(..."a+&%41=?() }é".split(""), "RAW(") }).map((text) => `x${text}`);
    fc.assert(
      fc.property(values, (value) => {
        const [, raw, plain] = /^a:b\?o=(?:RAW\(([^]*?)\)\s*|([^&]*))&next=1$/.exec(
          protectValues(`a:b?o=${markValue(value)}&next=1`),
        );
        expect(raw ?? decodeOption(plain.trim())).to.equal(value);
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  it("Exchange's constants are names, and an unknown one is refused", async () => {
    const set = (name) => `<setHeader name="${name}"><constant>v</constant></setHeader>`;
    const { headers } = await through(set("Exchange.FILE_NAME") + set("Exchange.CONTENT_TYPE"));
    expect(headers).to.eql({ CamelFileName: "v", "Content-Type": "v" });
    expect(await through(set("Exchange.FILE_NAM")).catch(String)).to.match(/Exchange.FILE_NAM[^]*"FILE_NAME"/);
  });

  it("is knows the class that was unmarshalled to, and never guesses one", async () => {
    const test = (attribute, name) =>
      through(
        `<unmarshal><json ${attribute}/></unmarshal><setBody><simple resultType="Boolean">\${body} is 'com.acme.${name}'</simple></setBody>`,
        "{}",
      );
    expect((await test('unmarshalType="com.acme.Order"', "Order")).body).to.equal(true);
    expect((await test('unmarshalType="com.acme.Order"', "Invoice")).body).to.equal(false);
    expect(await test("", "Order").catch(String)).to.include("com.acme.Order is not known");
  });

  it("a computed endpoint has only the allowed schemes", async () => {
    const steps = '<toD uri="${body}" allowedSchemes="echo"/>';
    expect((await through(steps, "echo:p")).body).to.eql({ path: "p" });
    expect(await through(steps, "log:p").catch(String)).to.include("allowedSchemes has only echo");
  });

  it("an option or a header that a component omits gives a warning or a refusal", async () => {
    const set = (name) => `<setHeader name="${name}"><constant>v</constant></setHeader>`;
    const saidOf = async (steps) => {
      await box.exec("log:clear");
      return through(steps).then(() => box.exec("log:display"), String);
    };
    expect(await saidOf(to("echo:p?idle=1"))).to.match(/WARN.*"idle" of echo: has no effect[^]*Idle\./);
    expect(await saidOf(to("echo:p?lackingRef=1"))).to.match(/OPTION_UNSUPPORTED[^]*Use another/);
    expect(await saidOf(set("CamelEchoTarget") + to("echo:p"))).to.match(/OPTION_UNSUPPORTED[^]*Use toD/);
    expect(await saidOf(`${to("echo:p")}<log message="\${header.CamelEchoTarget}"/>`)).to.match(
      /WARN.*CamelEchoTarget/,
    );
    expect(await saidOf(set("CamelEchoTarget"))).to.not.include("WARN");
  });

  it("a disabled clause is left out", async () => {
    const when = '<when disabled="true"><constant>true</constant><setBody><constant>on</constant></setBody></when>';
    expect((await through(`<choice>${when}</choice>`, "off")).body).to.equal("off");
  });
});
