import { readFileSync } from "node:fs";
import { expect } from "chai";
import { route, to, useFlows } from "../../../support/flows.ts";
import { startBackEnd } from "../../../support/http.ts";
import { rejection } from "../../../support/index.ts";

const SECRET = "s3cr+t:/&=value";
const json = (content, status = 200) => ({ status, body: JSON.stringify(content) });

describe("OAuth2 on an HTTP call", () => {
  const flows = useFlows();
  let server, api, valid;
  const login = (more = "") =>
    `oauth2TokenEndpoint=${server.url}/token&oauth2ClientId=shop&oauth2ClientSecret=RAW(${SECRET})${more}`;
  const forms = () => server.requests.map(({ text }) => Object.fromEntries(new URLSearchParams(text)));
  beforeEach(async () => {
    server = await startBackEnd({
      answer() {
        valid = `access-${server.requests.length}`;
        return json({ access_token: valid, token_type: "bearer", expires_in: "600" });
      },
    });
    api = await startBackEnd({
      answer: ({ headers }) => ({ status: headers.authorization === `Bearer ${valid}` ? 200 : 401 }),
    });
  });
  afterEach(() => Promise.all([server.stop(), api.stop()]));

  it("shares one token between calls, routes and revisions, until shortly before it expires", async () => {
    const routes = (path) =>
      ["a", "b"].map((name) => route(`direct:${name}`, to(`${api.url}/${path}?${login("&oauth2Scope=a b")}`)));
    const burst = () => Promise.all("abababab".split("").map((name) => flows.box.request(`direct:${name}`)));
    for (const path of ["one", "two"]) {
      await flows.deploy(...routes(path));
      await burst();
    }
    expect(forms()).to.eql([{ grant_type: "client_credentials", scope: "a b" }]);
    expect(atob(server.requests[0].headers.authorization.slice(6))).to.equal(`shop:${encodeURIComponent(SECRET)}`);
    await flows.box.clock.advance("596s");
    await burst();
    expect([server.requests.length, api.requests.length]).to.eql([2, 24]);
  });

  it("answers many 401s with one refresh, repeats each call once, and then takes it for a refused login", async () => {
    const send = await flows.through(to(`${api.url}?${login()}`));
    await send("first");
    valid = "revoked";
    await Promise.all("abcd".split("").map((body) => send(body)));
    expect(server.requests).to.have.length(2);
    expect(
      api.requests
        .slice(1)
        .map(({ text }) => text)
        .toSorted()
        .join(""),
    ).to.equal("aabbccdd");
    api.answer = () => ({ status: 401 });
    expect((await rejection(send("e"))).message).to.contain("statusCode: 401");
    expect(api.requests).to.have.length(11);
  });

  it("sends its token to no other origin, by a redirect or by a header", async () => {
    const other = await startBackEnd({ answer: () => ({ status: 401 }) });
    api.answer = () => ({ status: 307, headers: { Location: other.url } });
    const send = await flows.through(to(`${api.url}?followRedirects=true&${login()}`));
    await rejection(send("a"));
    await rejection(send("a", { CamelHttpUri: other.url }));
    await other.stop();
    expect(other.requests.map(({ headers }) => headers.authorization)).to.eql([undefined, undefined]);
  });

  it("uses each refresh token once, also for two scopes at a time", async () => {
    server.answer = () => json({ access_token: "a", refresh_token: `refresh-${server.requests.length}` });
    valid = "a";
    const options = (scope) =>
      login(`&oauth2RefreshToken=refresh-0&oauth2BodyAuthentication=true&oauth2Scope=${scope}`);
    await flows.deploy(...["a", "b"].map((name) => route(`direct:${name}`, to(`${api.url}?${options(name)}`))));
    await Promise.all("abab".split("").map((name) => flows.box.request(`direct:${name}`)));
    expect(forms().map(({ refresh_token: token }) => token)).to.eql(["refresh-0", "refresh-1"]);
    expect(forms()[0]).to.include({ grant_type: "refresh_token", client_id: "shop", client_secret: SECRET });
  });

  it("says why a login is refused, shows no secret, and does not ask again at once", async () => {
    server.answer = () => json({ error: "invalid_client", error_description: `${SECRET} is wrong` }, 401);
    const send = await flows.through(to(`${api.url}?${login()}`));
    const failures = [await rejection(send("a")), await rejection(send("b"))];
    expect(failures[1].message).to.contain("gives no token: invalid_client: ******** is wrong (HTTP 401)");
    expect([server.requests.length, api.requests.length]).to.eql([1, 0]);
    const shown = await Promise.all(["camel:endpoint-list", "camel:route-list", "log:display"].map(flows.box.exec));
    expect(shown.join() + readFileSync(flows.path("data/log/serai.log"), "utf8")).not.to.contain("s3cr");
  });

  it("refuses half a login", async () => {
    const refusal = async (options) => (await rejection(flows.through(to(`${api.url}?${options}`)))).message;
    expect(await refusal("oauth2ClientId=shop")).to.contain('needs "oauth2TokenEndpoint"');
    expect(await refusal(login("&authBearerToken=abc"))).to.contain("both set the Authorization header");
  });
});
