import { expect } from "chai";
import { call, startBackEnd } from "../../support/http.ts";
import { freePort, rejection, until } from "../../support/index.ts";
import { address, envelope, inSequence, ONE_WAY, proxy, textOf, useSynapse } from "../../support/synapse.ts";

const XML = { "Content-Type": "application/xml" };
const policy = (content) =>
  `<policy><w:Policy xmlns:w="http://schemas.xmlsoap.org/ws/2004/09/policy" xmlns="http://www.wso2.org/products/wso2commons/throttle"><MediatorThrottleAssertion>${content}</MediatorThrottleAssertion></w:Policy></policy>`;
const rule = (callers, content) => `<w:Policy><ID type="IP">${callers}</ID><w:Policy>${content}</w:Policy></w:Policy>`;
const quota = (count) =>
  `<Control><w:Policy><MaximumCount>${count}</MaximumCount><UnitTime>60000</UnitTime><ProhibitTimePeriod>5000</ProhibitTimePeriod></w:Policy></Control>`;

describe("Synapse's mediators and endpoints that steer traffic", () => {
  const synapse = useSynapse();
  const { deploy, mediate, send } = synapse;
  const urls = () => synapse.backEnd.requests.map(({ url }) => url);
  const at = (path) => address(synapse.backEnd.url + path);
  const statuses = async (count) => {
    const seen = [];
    while (seen.length < count) seen.push((await send("{}")).status);
    return seen;
  };

  describe("cache", () => {
    const cached = (finder) =>
      deploy(proxy("P", `${inSequence(finder)}<outSequence><cache collector="true"/><send/></outSequence>${at("/")}`));
    const get = (path, headers) => call(`${synapse.box.base}/services/P${path}`, { headers });

    it("answers the same request again until its time is over, and never another caller's", async () => {
      synapse.backEnd.answer = () => ({
        body: String(urls().length),
        headers: { "Set-Cookie": "id=1", "X-Kind": "tea" },
      });
      await cached(
        '<cache timeout="20" hashGenerator="org.wso2.caching.digest.DOMHASHGenerator"><implementation type="memory" maxSize="100"/></cache>',
      );
      expect((await get("/a")).text).to.equal("1");
      const again = await get("/a", { "X-Any": "1" });
      expect([again.text, again.headers["x-kind"], again.headers["set-cookie"]]).to.eql(["1", "tea", undefined]);
      expect([
        (await get("/a?b")).text,
        (await get("/a", { Authorization: "Bearer x" })).text,
        (await send("{}")).text,
      ]).to.eql(["2", "3", "4"]);
      await synapse.box.clock.advance(20_000);
      expect((await get("/a")).text).to.equal("5");
    });

    it("keeps only what its protocol allows, and runs onCacheHit", async () => {
      const answers = {
        "/failing": { status: 500 },
        "/secret": { headers: { "Cache-Control": "no-store" } },
        "/large": { body: "x".repeat(11) },
      };
      synapse.backEnd.answer = ({ url }) => answers[url] ?? { body: "ok" };
      await cached(`<cache maxMessageSize="10"><onCacheHit><property name="X-Hit" value="yes" scope="transport"/><respond/></onCacheHit>
        <protocol type="HTTP"><methods>GET</methods><headersToExcludeInHash>X-Id</headersToExcludeInHash><enableCacheControl>true</enableCacheControl><includeAgeHeader>true</includeAgeHeader></protocol></cache>`);
      const isHit = async (request) => (await request().then(request)).headers["x-hit"] === "yes";
      for (const path of Object.keys(answers)) expect(await isHit(() => get(path)), path).to.equal(false);
      expect(await isHit(() => send("{}"))).to.equal(false);
      expect(await isHit(() => get("/a", { "X-Other": String(urls().length) }))).to.equal(false);
      expect(await isHit(() => get("/a", { "X-Id": String(urls().length) }))).to.equal(true);
      expect((await get("/a")).headers.age).to.match(/^\d+$/);
    });
  });

  describe("throttle", () => {
    it("turns a caller away past its count, until the prohibition ends", async () => {
      await mediate(
        `<throttle id="A">${policy(rule("other", "<Deny/>") + rule("127.0.0.1-127.0.0.9", quota(2)))}</throttle><respond/>`,
      );
      expect(await statuses(3)).to.eql([200, 200, 429]);
      expect(Number((await send("{}")).headers["retry-after"])).to.be.within(1, 5);
      await synapse.box.clock.advance(5000);
      expect(await statuses(3)).to.eql([200, 200, 429]);
      await mediate(
        `<throttle id="A">${policy(rule("other", "<Deny/>") + rule("10.0.0.*", "<Allow/>"))}</throttle><respond/>`,
      );
      expect((await send("{}", undefined, { "X-Forwarded-For": "10.0.0.1" })).status).to.equal(403);
    });

    it("limits the requests under way, and frees a place also after a failure", async () => {
      let release;
      synapse.backEnd.answer = ({ socket }) =>
        new Promise((resolve) => {
          release = () => resolve(socket.destroy());
        });
      const limit = policy("<MaximumConcurrentAccess>1</MaximumConcurrentAccess>");
      await mediate(
        `<throttle id="A" onReject="busy">${limit}<onAccept><send>${at("/")}</send></onAccept></throttle>`,
        `<sequence name="busy">${textOf("'busy'")}<respond/></sequence>`,
      );
      const first = send("{}");
      await until(() => release);
      expect((await send("{}")).text).to.equal("busy");
      synapse.backEnd.answer = () => ({ body: "ok" });
      release();
      expect((await first).status).to.be.at.least(500);
      await until(async () => (await send("{}")).text === "ok");
    });

    it("refuses a policy that it cannot keep", async () => {
      const slips = [
        [rule("10.0.0", "<Deny/>"), "no address"],
        [rule("other", "<Deni/>"), "<Deni>"],
        [rule("a.example", "<Deny/>").replace("IP", "DOMAIN"), "IP address"],
      ];
      for (const [content, cause] of slips)
        expect((await rejection(mediate(`<throttle id="A">${policy(content)}</throttle>`))).message).to.contain(cause);
    });
  });

  describe("recipientlist", () => {
    const list = (...members) => `<endpoint><recipientlist>${members.join("")}</recipientlist></endpoint>`;
    const gather = '<aggregate><onComplete expression="//n"><respond/></onComplete></aggregate>';
    beforeEach(() => {
      synapse.backEnd.answer = ({ url }) => ({ body: `<all><n>${url}</n></all>`, headers: XML });
    });

    it("sends to all, and gives no 202 if one has not taken the message", async () => {
      await mediate(`${ONE_WAY}<send>${list(at("/1"), at("/2"))}</send>`);
      expect((await send("{}")).status).to.equal(202);
      await mediate(`${ONE_WAY}<send>${list(address(`http://127.0.0.1:${await freePort()}`), at("/3"))}</send>`);
      expect((await send("{}")).status).to.equal(503);
      expect(urls()).to.have.members(["/1", "/2", "/3"]);
    });

    it("lets an aggregate join the replies, after a send or a call", async () => {
      const both = "<all><n>/1</n><n>/2</n></all>";
      await deploy(proxy("P", `${list(at("/1"), at("/2"))}<outSequence>${gather}</outSequence>`));
      expect((await send("<a/>")).text).to.equal(both);
      const named = list(at("/1"), at("/2")).replace("<endpoint>", '<endpoint name="all">');
      await mediate(
        `<filter xpath="//a"><call><endpoint key="all"/></call>${gather.replace("<respond/>", "<log/>")}</filter><respond/>`,
        named,
      );
      expect((await send("<a/>")).text).to.equal(both);
      await mediate(`<send>${list('<endpoints value="{//to}" max-cache="5"/>')}</send>`);
      expect((await send(`<to>${synapse.backEnd.url}/x, ${synapse.backEnd.url}/y</to>`)).status).to.equal(200);
      expect(urls().slice(4)).to.have.members(["/x", "/y"]);
    });
  });

  describe("session", () => {
    const balanced = (type, ...members) =>
      deploy(
        proxy("P", `<endpoint><session type="${type}"/><loadbalance>${members.join("")}</loadbalance></endpoint>`),
      );

    it("keeps a cookie's requests with its member, and starts anew once that has failed", async () => {
      const answer = (name) => () => ({
        body: name,
        headers: { "Set-Cookie": ["lang=en", `JSESSIONID=${name}; Path=/`] },
      });
      const other = await startBackEnd({ answer: answer("b") });
      synapse.backEnd.answer = answer("a");
      const ask = (cookie) => send("{}", undefined, { Cookie: cookie });
      try {
        await balanced("http", at("/"), address(other.url));
        const seen = [];
        for (const cookie of ["", "lang=en", "lang=en; JSESSIONID=b", "JSESSIONID=b", "JSESSIONID=a"])
          seen.push((await ask(cookie)).text);
        expect(seen).to.eql(["a", "b", "b", "b", "a"]);
      } finally {
        await other.stop();
      }
      expect([(await ask("JSESSIONID=b")).status, (await ask("JSESSIONID=b")).text]).to.eql([503, "a"]);
    });

    it("keeps a ClientID's requests with one member", async () => {
      await balanced("simpleClientSession", at("/1"), at("/2"));
      for (const id of ["x", "x", "y", "x", "y"])
        await send(envelope("<a/>", undefined, `<ClientID>${id}</ClientID>`), "text/xml");
      expect(urls()).to.eql(["/1", "/1", "/2", "/1", "/2"]);
    });
  });

  it("rewrites an address by its rules, and lets no value reach into another part", async () => {
    const actions = `<action fragment="host" xpath="$trp:X-Host"/><action fragment="port" value="${synapse.backEnd.port}"/>
      <action fragment="path" type="replace" regex="services/(\\w)" value="v1/$1"/><action fragment="query" type="append" value="b=2"/>`;
    const test =
      '<condition><and><match type="url" source="path" regex=".*/P"/><not><equal type="param" source="a" value="1"/></not></and></condition>';
    await mediate(
      `<rewrite><rewriterule>${actions}</rewriterule><rewriterule>${test}<action fragment="query" type="remove"/></rewriterule></rewrite><send/>`,
    );
    const ask = (query, host = "127.0.0.1") =>
      call(`${synapse.box.base}/services/P?${query}`, { headers: { "X-Host": host } });
    await ask("a=1");
    await ask("a=2");
    expect((await ask("a=1", "127.0.0.1/x")).status).to.equal(500);
    expect(urls()).to.eql(["/v1/P?a=1&b=2", "/v1/P"]);
  });
});
