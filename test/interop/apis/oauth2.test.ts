import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { route, routesXml, to, useFlows } from "../../support/flows.ts";
import { startBackEnd } from "../../support/http.ts";
import { rejection } from "../../support/index.ts";
import { bareHome, startServer } from "../../support/serai.ts";
import { CLIENT, startOAuth2Server } from "../peers/oauth2.ts";

describe("OAuth2, with oidc-provider as the server", function () {
  this.timeout(120_000);
  const flows = useFlows();
  let server, api;
  const uri = (more, { id, secret } = CLIENT) =>
    `${api.url}?oauth2TokenEndpoint=${server.tokenEndpoint}&oauth2ClientId=${id}&oauth2ClientSecret=RAW(${secret})&${more}`;
  before(async () => {
    server = await startOAuth2Server();
    api = await startBackEnd({
      async answer({ headers }) {
        const token = await server.find(headers.authorization.slice("Bearer ".length));
        return token ? { body: `${token.accountId ?? token.clientId}: ${token.scope}` } : { status: 401 };
      },
    });
  });
  after(() => Promise.all([server.stop(), api.stop()]));

  it("logs in by client credentials, either way, and replaces a revoked token once", async () => {
    for (const [id, more] of [
      [CLIENT.id, ""],
      ["in-body", "&oauth2BodyAuthentication=true"],
    ]) {
      const before = server.issued.length;
      const send = await flows.through(to(uri(`oauth2Scope=orders${more}`, { ...CLIENT, id })));
      const burst = async () =>
        new Set((await Promise.all(Array.from({ length: 20 }, () => send("a")))).map(({ body }) => body));
      expect(await burst()).to.eql(new Set([`${id}: orders`]));
      await server.revoke(server.issued.at(-1).access_token);
      expect(await burst()).to.eql(new Set([`${id}: orders`]));
      expect(server.issued.length - before).to.equal(2);
    }
  });

  it("gives the server's reason for a refusal", async () => {
    const send = await flows.through(to(uri("", { ...CLIENT, secret: "not-the-secret" })));
    expect((await rejection(send("a"))).message).to.contain("gives no token: invalid_client");
  });

  it("goes on with the newest refresh token after kill -9, and stores and logs none in the clear", async () => {
    const first = await server.refreshToken();
    const home = bareHome({ "deploy/a.xml": routesXml(route("direct:in", to(uri(`oauth2RefreshToken=${first}`)))) });
    let shown = "";
    for (let round = 0; round < 3; round++) {
      const container = await startServer(home);
      const { stdout, stderr } = await container.client("camel:send direct:in a");
      container.child.kill("SIGKILL");
      await once(container.child, "close");
      expect(stdout, stderr).to.contain("amira: orders");
      shown += container.stdout + stdout;
    }
    const issued = server.issued.slice(-3).flatMap((tokens) => [tokens.refresh_token, tokens.access_token]);
    const files = ["journal", "log"].flatMap((folder) =>
      readdirSync(join(home, "data", folder), { recursive: true, withFileTypes: true }),
    );
    const stored = files
      .filter((file) => file.isFile())
      .map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1"));
    expect(new Set(issued).size).to.equal(6);
    for (const secret of [first, CLIENT.secret, ...issued]) expect(shown + stored.join("")).not.to.contain(secret);
  });
});
