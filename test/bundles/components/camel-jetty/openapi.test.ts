import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { SignJWT } from "jose";
import { z } from "zod";
import { call } from "../../../support/http.ts";
import { freePort, rejection } from "../../../support/index.ts";

const SECRET = "a-made-up-secret-of-thirty-two-bytes";
const tokenWith = (scope) =>
  new SignJWT({ scope, sub: "ada" }).setProtectedHeader({ alg: "HS256" }).sign(Buffer.from(SECRET));
const ORDERS = `openapi: 3.0.3
info: { title: Orders, version: "1" }
servers: [{ url: "https://shop.example/{version}", variables: { version: { default: v1 } } }]
paths:
  /orders:
    post:
      operationId: echo
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "order.yaml" } }
          application/xml: { schema: { $ref: "order.yaml" } }
          application/x-www-form-urlencoded: { schema: { $ref: "order.yaml" } }
          multipart/form-data: { schema: { $ref: "order.yaml" } }
      responses:
        200: { description: It, content: { application/json: { schema: { $ref: "order.yaml" } } } }
  /orders/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
    get:
      operationId: show
      parameters:
        - { name: limit, in: query, schema: { type: integer, maximum: 50, default: 10 } }
        - { name: tags, in: query, explode: false, schema: { type: array, items: { enum: [a, b] } } }
        - { name: X-Tenant, in: header, schema: { type: string, pattern: "^[a-z]+$" } }
      responses: { 200: { description: It, content: { text/plain: {} } } }
`;
const ORDER = `type: object
required: [id, total]
properties:
  id: { type: integer, readOnly: true }
  total: { type: number, minimum: 0, exclusiveMinimum: true }
  note: { type: string, nullable: true }
  parts: { type: array, items: { $ref: "#" } }
`;

describe("OpenAPI", () => {
  let box, port;
  const at = (path, options) => call(`http://127.0.0.1:${port}${path}`, options);
  const post = (type, body) => at("/v1/orders", { method: "POST", headers: { "Content-Type": type }, body });
  const faultsOf = ({ status, text }) => [status, ...JSON.parse(text).fields.map(({ path }) => path)];
  const deployFolder = async (files) => {
    const manifest = { name: "api", version: "1.0.0", type: "module", bundle: { activator: "./index.ts" } };
    await box.deploy("api", { "package.json": JSON.stringify(manifest), ...files });
  };
  const deploy = (contract, configuration = {}, options = {}) =>
    deployFolder({
      "spec/api.yaml": typeof contract === "string" ? contract : JSON.stringify(contract),
      "spec/order.yaml": ORDER,
      "index.ts": `import { from, rest, restConfiguration } from "caravanserai/routes";
        const seen = ["id", "limit", "tags", "X-Tenant", "CamelHttpUser", "CamelHttpQuery", "key", "X-Admin"];
        export const routes = [
          restConfiguration(${JSON.stringify({ port, ...configuration })}),
          rest().openApi("spec/api.yaml", ${JSON.stringify(options)}),
          from("direct:echo").setBody((x) => x.body),
          from("direct:show").setBody((x) => JSON.stringify(Object.fromEntries(seen.map((name) => [name, x.headers.get(name)])))),
        ];`,
    });
  const secured = (securitySchemes, security, more = {}) => ({
    openapi: "3.1.0",
    security,
    paths: { "/a": { get: { operationId: "show" }, ...more } },
    components: { securitySchemes },
  });
  before(async () => {
    box = await startContainer({ features: ["camel-core"] });
    port = await freePort();
  });
  afterEach(() => box.undeploy("api"));
  after(() => box.stop());

  it("holds parameters and bodies to the contract, and gives the route only what was checked", async () => {
    await deploy(ORDERS, { apiContextPath: "/contract" });
    expect(JSON.parse((await at("/v1/orders/7?tags=a,b&X-Tenant=NO", { headers: { limit: "999" } })).text)).to.eql({
      id: "7",
      limit: "10",
      tags: ["a", "b"],
      CamelHttpQuery: "tags=a,b&X-Tenant=NO",
    });
    expect(faultsOf(await at("/v1/orders/x?limit=51&tags=c", { headers: { "X-Tenant": "NO" } }))).to.eql([
      400,
      "limit",
      "tags.0",
      "X-Tenant",
      "id",
    ]);
    expect(faultsOf(await at("/v1/orders/7?limit=1&limit=2"))).to.eql([400, "limit"]);
    expect((await post("application/json", '{"total": 1, "note": null}')).status).to.equal(200);
    expect(faultsOf(await post("application/json", '{"total": 0, "parts": [{}]}'))).to.eql([
      400,
      "total",
      "parts.0.total",
    ]);
    expect(faultsOf(await post("application/json", "{"))).to.eql([400, "body"]);
    expect(faultsOf(await post("application/json", ""))).to.eql([400, "body"]);
    expect(faultsOf(await post("application/xml", '{"total": 0}'))).to.eql([400, "total"]);
    expect(faultsOf(await post("application/x-www-form-urlencoded", "total=much"))).to.eql([400, "total"]);
    expect((await post("application/x-www-form-urlencoded", "total=2.5")).status).to.equal(200);
    const multipart = '--b\r\nContent-Disposition: form-data; name="total"\r\n\r\n-1\r\n--b--\r\n';
    expect(faultsOf(await post("multipart/form-data; boundary=b", multipart))).to.eql([400, "total"]);
    for (const type of ["text/csv", "*/*"]) expect((await post(type, "{}")).status).to.equal(415);
    expect(JSON.parse((await at("/contract")).text)["x-files"].order.properties.parts.items).to.eql({
      $ref: "#/x-files/order",
    });
    expect(await box.exec("log:display")).to.contain("an XML body is not checked against its schema, in echo");
  });

  it("withholds a reply that does not fit the contract, and logs why", async () => {
    await deploy(ORDERS, { bindingMode: "json", clientResponseValidation: true });
    expect((await post("application/json", '{"id": 1, "total": 1}')).text).to.equal('{"id":1,"total":1}');
    const reply = await post("application/json", '{"total": 1}');
    expect([reply.status, reply.text.includes("total")]).to.eql([500, false]);
    expect(await box.exec("log:display")).to.contain("The reply to POST /v1/orders is not valid: id is required");
  });

  it("enforces each operation's schemes and scopes, with keys of their own", async () => {
    const schemes = {
      partner: { type: "apiKey", in: "query", name: "key" },
      admin: { type: "apiKey", in: "header", name: "X-Admin" },
      login: { type: "oauth2" },
      basic: { type: "http", scheme: "basic" },
    };
    const contract = secured(schemes, [{ partner: [] }, { login: ["read"] }], {
      delete: { operationId: "echo", security: [{ admin: [], basic: [] }] },
      put: { operationId: "later", security: [] },
    });
    const endpointProperties = {
      "partner.apiKey": "p-key",
      "admin.apiKey": "a-key",
      jwtSecret: SECRET,
      authUsername: "root",
      authPassword: "word",
    };
    await deploy(contract, { endpointProperties }, { missingOperation: "ignore", apiContextPath: "/doc" });
    const bearer = async (scope) => ({ headers: { Authorization: `Bearer ${await tokenWith(scope)}` } });
    const remove = (headers) => at("/a", { method: "DELETE", headers });
    const basic = { Authorization: `Basic ${btoa("root:word")}` };
    expect(JSON.parse((await at("/a?key=p-key&limit=1")).text)).to.eql({ limit: "1", CamelHttpQuery: "limit=1" });
    expect(JSON.parse((await at("/a", await bearer("write read"))).text)).to.eql({ CamelHttpUser: "ada" });
    const writer = await bearer("write");
    const replies = await Promise.all([
      at("/a"),
      at("/a?key=a-key"),
      at("/a", writer),
      remove({ "X-Admin": "a-key" }),
      remove({ "X-Admin": "p-key", ...basic }),
      remove({ "X-Admin": "a-key", ...basic }),
      at("/a", { method: "PUT" }),
      at("/doc"),
      at("/doc?key=p-key"),
    ]);
    expect(replies.map(({ status }) => status)).to.eql([401, 401, 403, 401, 401, 204, 500, 401, 200]);
  });

  it("keeps the server's login in front of a contract that demands none", async () => {
    await deploy(secured({}), { endpointProperties: { apiKey: "the-key" } });
    expect([(await at("/a")).status, (await at("/a", { headers: { "X-API-Key": "the-key" } })).status]).to.eql([
      401, 200,
    ]);
  });

  const key = { type: "apiKey", in: "header", name: "K" };
  const unenforceable = /the security scheme "s" cannot be enforced/;
  for (const [what, contract, endpointProperties, expected] of [
    ["a scheme without its login", secured({ s: key }, [{ s: [] }]), {}, unenforceable],
    ["an empty key", secured({ s: key }, [{ s: [] }]), { apiKey: "" }, /"apiKey" is empty/],
    ["a scheme that is not defined", secured({}, [{ s: [] }]), {}, unenforceable],
    ["digest", secured({ s: { type: "http", scheme: "digest" } }, [{ s: [] }]), {}, unenforceable],
    ["client certificates over plain http", secured({ s: { type: "mutualTLS" } }, [{ s: [] }]), {}, unenforceable],
    ["roles of a key", secured({ s: key }, [{ s: ["admin"] }]), { apiKey: "k" }, unenforceable],
    [
      "one key for two schemes",
      secured({ s: key, t: key }, [{ s: [] }, { t: [] }]),
      { apiKey: "k" },
      /with "s\." before the key/,
    ],
    [
      "a login that no scheme takes",
      secured({ s: key }, [{ s: [] }]),
      { apiKey: "k", jwtSecret: SECRET },
      /no security scheme takes "jwtSecret"/,
    ],
    ["security in the wrong place", secured({ s: key }, [], { security: [{ s: [] }] }), {}, /"security" is no field/],
    [
      "an operation without a route",
      secured({}, [], { put: { operationId: "lost" } }),
      {},
      /no route consumes direct:lost/,
    ],
    [
      "a remote reference",
      secured({}, [], { parameters: [{ $ref: "https://schemas.invalid/p" }] }),
      {},
      /never fetched/,
    ],
    ["Swagger 2", { swagger: "2.0" }, {}, /Convert a Swagger 2 file/],
  ]) {
    it(`refuses ${what}`, async () => {
      expect((await rejection(deploy(contract, { endpointProperties }))).message).to.match(expected);
    });
  }

  it("reads openApi in XML and in YAML", async () => {
    const contract = JSON.stringify(secured({}));
    const manifest = JSON.stringify({ name: "api", version: "1.0.0" });
    const xml = `<camelContext xmlns="http://camel.apache.org/schema/spring"><restConfiguration port="${port}"/>
      <rest><openApi specification="contract.json"/></rest>
      <route><from uri="direct:show"/><setBody><constant>xml</constant></setBody></route></camelContext>`;
    await box.deploy("api", { "package.json": manifest, "contract.json": contract, "routes/api.xml": xml });
    expect((await at("/a")).text).to.equal("xml");
    const yaml = `- restConfiguration: { port: ${port} }
- rest: { openApi: { specification: contract.json } }
- from: { uri: "direct:show", steps: [{ setBody: { constant: yaml } }] }`;
    await box.deploy("api", { "package.json": manifest, "contract.json": contract, "routes/api.yaml": yaml });
    expect((await at("/a")).text).to.equal("yaml");
  });

  it("describes verbs with the schemas of their validate steps, and checks replies against produces", async () => {
    globalThis.receiptSchema = z.object({ number: z.string(), at: z.date().optional() });
    await deployFolder({
      "order.json": JSON.stringify({
        $id: "https://shop.example/order.json",
        properties: { to: { $ref: "address.json#/definitions/town" } },
      }),
      "address.json": JSON.stringify({ definitions: { town: { type: "string" } } }),
      "index.ts": `import { from, rest, restConfiguration } from "caravanserai/routes";
        export const routes = [
          restConfiguration({ port: ${port}, apiContextPath: "/doc", clientResponseValidation: true }),
          rest("/orders")
            .post("", "direct:place", { id: "place" })
            .get("", (steps) => steps.setHeader("Content-Type", "text/html").setBody("<p>"), { produces: "text/csv" }),
          from("direct:place").unmarshal("json").validate("order.json").setBody(() => ({ number: "1" })).validate(globalThis.receiptSchema),
        ];`,
    }).finally(() => delete globalThis.receiptSchema);
    const { paths, components } = JSON.parse((await at("/doc")).text);
    const { requestBody, responses } = paths["/orders"].post;
    expect(requestBody.content).to.eql({ "application/json": { schema: { $ref: "#/components/schemas/order" } } });
    expect(responses[200].content["application/json"].schema.$ref).to.equal("#/components/schemas/placeReply");
    expect(components.schemas.order).to.eql({
      properties: { to: { $ref: "#/components/schemas/address/definitions/town" } },
    });
    expect(components.schemas.address.definitions.town).to.eql({ type: "string" });
    expect(components.schemas.placeReply.required).to.eql(["number"]);
    expect((await at("/orders")).status).to.equal(500);
  });
});
