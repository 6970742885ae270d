import { generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { SignJWT, UnsecuredJWT } from "jose";
import { makeCertificate } from "../../../support/certificates.ts";
import { bodyXml, call, routesXml, routeXml, startBackEnd } from "../../../support/http.ts";
import { freePort, rejection, temporaryFolder } from "../../../support/index.ts";

const SECRET = "a secret of more than thirty-two bytes";
const token = (key, alg, claims = {}) =>
  new SignJWT({ sub: "ann", iss: "shop", aud: "orders", ...claims }).setProtectedHeader({ alg }).sign(key);
const bearer = (jwt) => ({ Authorization: `Bearer ${jwt}` });

describe("guarding the HTTP server", () => {
  let box, url;
  const serve = (options, address = url) =>
    box.deploy(
      "in.xml",
      routesXml(
        routeXml(
          `jetty:${address}?${options}`,
          bodyXml("[${header.CamelHttpUser}${header.Authorization}${header.X-API-Key}]"),
        ),
      ),
    );
  const outcomes = (...attempts) =>
    Promise.all(
      attempts.map((headers) => call(url, { headers }).then(({ status, text }) => (status === 200 ? text : status))),
    );
  before(async () => {
    box = await startContainer({ features: ["camel-core"] });
    url = `http://127.0.0.1:${await freePort()}/in`;
  });
  afterEach(() => box.undeploy("in.xml"));
  after(() => box.stop());

  it("takes any of the API keys, and keeps the key out of the message and the listings", async () => {
    await serve("apiKey=first-key,second-key");
    expect(await outcomes({}, { "X-API-Key": "first" }, { "X-API-Key": "" }, { "x-api-key": "second-key" })).to.eql([
      401,
      401,
      401,
      "[]",
    ]);
    expect((await call(`${url}?X-API-Key=first-key`)).status).to.equal(401);
    expect((await box.exec("camel:route-list")) + (await box.exec("camel:endpoint-list"))).not.to.contain("first-key");
  });

  it("takes Basic", async () => {
    await serve("authUsername=ann&authPassword=pa:ss");
    const basic = (login) => ({ Authorization: `Basic ${btoa(login)}` });
    expect(await outcomes(basic("ann:pa:ss"), basic("ann:pa"), basic("bob:pa:ss"), { Authorization: "Basic" })).to.eql([
      "[ann]",
      401,
      401,
      401,
    ]);
    expect((await call(url)).headers["www-authenticate"]).to.match(/^Basic realm=/);
  });

  it("checks a JWT's signature, time, issuer and audience", async () => {
    await serve(`jwtSecret=RAW(${SECRET})&jwtIssuer=shop&jwtAudience=orders`);
    const key = Buffer.from(SECRET);
    const tokens = await Promise.all([
      token(key, "HS256"),
      token(Buffer.from(`${SECRET}!`), "HS256"),
      token(key, "HS256", { exp: 1 }),
      token(key, "HS256", { iss: "other" }),
      token(key, "HS256", { aud: "other" }),
    ]);
    expect(
      await outcomes(...[...tokens, new UnsecuredJWT({ iss: "shop", aud: "orders" }).encode(), "x"].map(bearer)),
    ).to.eql(["[ann]", 401, 401, 401, 401, 401, 401]);
  });

  it("checks a JWT with a public key, which cannot serve as a secret", async () => {
    const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    const pem = publicKey.export({ type: "spki", format: "pem" });
    await serve(`jwtPublicKey=${join(temporaryFolder({ "key.pem": pem }), "key.pem")}`);
    expect(
      await outcomes(bearer(await token(privateKey, "ES256")), bearer(await token(Buffer.from(pem), "HS256"))),
    ).to.eql(["[ann]", 401]);
  });

  it("checks a JWT with published keys, and answers 503 while they cannot be had", async () => {
    const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    const port = await freePort();
    const headers = bearer(await token(privateKey, "ES256"));
    await serve(`jwksUri=http://127.0.0.1:${port}/keys`);
    expect(await outcomes(headers)).to.eql([503]);
    const issuer = await startBackEnd({
      port,
      answer: () => ({ body: JSON.stringify({ keys: [publicKey.export({ format: "jwk" })] }) }),
    });
    expect(await outcomes(headers).finally(issuer.stop)).to.eql(["[ann]"]);
  });

  it("refuses settings that would leave the door open", async () => {
    for (const options of ["apiKey=", "authUsername=ann", "jwtIssuer=shop", "jwtPublicKey=missing.pem"])
      expect((await rejection(serve(options))).code, options).to.equal("OPTION_INVALID");
  });

  it("serves TLS, and demands a client certificate when it is told whom to trust", async () => {
    const server = makeCertificate();
    const client = makeCertificate("client");
    const secure = url.replace("http:", "https:");
    await serve(`certificate=${server.certFile}&privateKey=${server.keyFile}&trust=${client.certFile}`, secure);
    expect((await call(secure, { ca: server.cert, cert: client.cert, key: client.key })).status).to.equal(200);
    await rejection(call(secure, { ca: server.cert }));
    const wrong = [
      ["muteException=true", secure],
      [`certificate=${server.certFile}&privateKey=${client.keyFile}`, secure],
      [`certificate=${server.pem}`, url],
    ];
    for (const [options, address] of wrong)
      expect((await rejection(serve(options, address))).code).to.equal("TLS_INVALID");
  });
});
