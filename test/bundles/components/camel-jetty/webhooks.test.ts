import { createHmac } from "node:crypto";
import { request } from "node:http";
import { expect } from "chai";
import { route, to, useFlows } from "../../../support/flows.ts";
import { call } from "../../../support/http.ts";
import { freePort, rejection, until } from "../../../support/index.ts";

const SECRET = "whsec_one";
/** Not UTF-8, and not as a parser would write it. */
const BODY = Buffer.from('{ "name" : "Zo\xe9" }\r\n', "latin1");
const hmac = (encoding, before = "", secret = SECRET, algorithm = "sha256") =>
  createHmac(algorithm, secret).update(before).update(BODY).digest(encoding);

describe("a signed webhook", () => {
  const flows = useFlows();
  let url;
  const now = () => Math.floor(flows.box.clock.now() / 1000);
  const serve = (options, steps = "") =>
    flows.deploy(route(`jetty:${url}?webhookSecret=${SECRET}&${options}`, to("mock:in") + steps));
  const post = async (headers, body = BODY) => (await call(url, { headers, body })).status;
  const stripe = (time, secret = SECRET) => ({
    "Stripe-Signature": `t=${time},v1=00,v1=${hmac("hex", `${time}.`, secret)},v0=00`,
  });
  beforeEach(async () => {
    url = `http://127.0.0.1:${await freePort()}/hook`;
  });

  const FORMS = {
    "webhook=github": () => ({ "X-Hub-Signature-256": `sha256=${hmac("hex")}` }),
    "webhook=shopify": () => ({ "X-Shopify-Hmac-Sha256": hmac("base64") }),
    "webhook=stripe": () => stripe(now()),
    "webhook=hmac&webhookHeader=X-Sig&webhookAlgorithm=sha512&webhookEncoding=base64": () => ({
      "X-Sig": hmac("base64", "", SECRET, "sha512"),
    }),
    "webhook=hmac&webhookHeader=X-Sig&webhookPrefix=v0=&webhookTimestampHeader=X-Time&webhookSigned=v0:{timestamp}:{body}":
      (time = now()) => ({ "X-Sig": `v0=${hmac("hex", `v0:${time}:`)}`, "X-Time": time }),
  };
  for (const [options, signed] of Object.entries(FORMS)) {
    it(`passes only the bytes that were signed, with ${options}`, async () => {
      await serve(options);
      const spoilt = Object.fromEntries(
        Object.entries(signed()).map(([name, value]) => [name, String(value).slice(0, 12)]),
      );
      const statuses = [await post({}), await post(spoilt), await post(signed(), `${BODY} `), await post(signed())];
      expect(statuses).to.eql([401, 401, 401, 200]);
      expect(flows.bodies("in")).to.eql([BODY]);
    });
  }

  it("refuses a time outside the window, and routes a copy within it only once, through a redeploy", async () => {
    await serve("webhook=stripe");
    const headers = stripe(now() + 200);
    expect([await post(stripe(now() - 310)), await post(stripe(now() + 310)), await post(headers)]).to.eql([
      401, 401, 200,
    ]);
    await serve("webhook=stripe&webhookPreviousSecret=whsec_old");
    await flows.box.clock.advance("400s");
    expect((await call(url, { headers, body: BODY })).text).to.contain("accepted before");
    expect(await post(stripe(now(), "whsec_old"))).to.equal(200);
    expect(flows.bodies("in")).to.have.length(2);
  });

  it("routes the next try of a delivery that failed, and another event with the same body", async () => {
    const failing = `<filter><header>X-Fail</header><throwException exceptionType="java.io.IOException" message="no"/></filter>`;
    await serve("webhook=shopify", failing);
    const delivery = (id, more = {}) => post({ ...FORMS["webhook=shopify"](), "X-Shopify-Webhook-Id": id, ...more });
    expect([await delivery(1, { "X-Fail": true }), await delivery(1), await delivery(1), await delivery(2)]).to.eql([
      500, 200, 200, 200,
    ]);
    expect(flows.box.mock("in").received.map(({ headers }) => headers["X-Shopify-Webhook-Id"])).to.eql(["1", "1", "2"]);
  });

  it("routes a delivery once, also if its sender gives up waiting and tries again", async () => {
    await serve("webhook=stripe", `<delay><constant>60000</constant></delay>${to("mock:out")}`);
    const headers = stripe(now());
    const impatient = request(url, { method: "POST", headers }).on("error", () => undefined);
    impatient.end(BODY);
    await flows.received("in", 1);
    impatient.destroy();
    expect([await post({}), await post(headers)]).to.eql([401, 409]);
    await flows.box.clock.advance("60s");
    await flows.received("out", 1);
    await until(async () => (await post(headers)) === 200);
    expect(flows.bodies("in")).to.have.length(1);
  });

  it("is refused at deploy where it would check less than it seems to", async () => {
    const refusal = async (options) =>
      (await rejection(flows.deploy(route(`jetty:${url}?${options}`, to("mock:in"))))).message;
    expect(await refusal("webhook=github&webhookSecret=")).to.contain("not empty");
    expect(await refusal("webhookSecret=abc")).to.contain('needs "webhook"');
    expect(await refusal("webhook=hmac&webhookSecret=abc&webhookHeader=S&webhookSigned={timestamp}")).to.contain(
      "{body}",
    );
  });
});
