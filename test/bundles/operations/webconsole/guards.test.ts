import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { makeCertificate } from "../../../support/certificates.ts";
import { PASSWORD, startConsole } from "../../../support/console.ts";
import { call, routesXml, routeXml, toXml } from "../../../support/http.ts";
import { rejection, until } from "../../../support/index.ts";

describe("the console's guards", () => {
  let box;
  const audit = () =>
    box.container.log
      .entries()
      .filter(({ logger }) => logger === "serai.audit")
      .map(({ message }) => message)
      .join("\n");
  const newLink = async (options = "") => (await box.exec(`webconsole:login ${options}`)).split("#/link/")[1];

  before(async () => {
    box = await startConsole({
      settings: "allowedHosts = ops.example\npublicUrl = https://proxy.example/serai\nmaxUploadSize = 2mb",
    });
    await box.deploy("a.xml", routesXml(routeXml("direct:a", toXml("mock:a"), "a")));
    await box.exec("activemq:send q kept");
  });
  after(() => box.stop());

  it("serves its own files alone, under a strict policy", async () => {
    const { status, headers } = await call(box.url);
    expect(status).to.equal(200);
    expect(headers["content-security-policy"])
      .to.include("default-src 'none'")
      .and.include("frame-ancestors 'none'")
      .and.not.include("unsafe");
    expect((await call(box.url, { headers: { "If-None-Match": headers.etag } })).status).to.equal(304);
    for (const path of ["code.js", "package.json", "../../etc/users.cfg", "public/index.html", "pages/1.js"])
      expect((await call(box.url + path)).status, path).to.equal(404);
  });

  it("answers no call without a session", async () => {
    for (const name of ["session", "invoke", "execute", "complete", "sign-out"]) {
      for (const headers of [{}, { Authorization: "Bearer guess" }])
        expect((await box.api(name, { words: ["bundle:list"], line: "bundle:list" }, headers)).status, name).to.equal(
          401,
        );
    }
  });

  it("refuses a wrong password and an account without a role, and logs neither password", async () => {
    expect((await box.api("sign-in", { name: "typed-secret", password: "wrong one" })).status).to.equal(401);
    expect((await box.api("sign-in", { name: "shop", password: PASSWORD })).problem.hint).to.include(
      "viewer, operator or admin",
    );
    expect(audit()).to.include("shop has no role").and.not.include("typed-secret").and.not.include(PASSWORD);
  });

  it("slows guesses down", async () => {
    await box.exec("jaas:user-add --roles admin guessed 'the right one'");
    const guess = (password) => box.api("sign-in", { name: "guessed", password });
    const started = Date.now();
    for (const password of ["a", "b", "c", "d"]) expect((await guess(password)).status).to.equal(401);
    expect(Date.now() - started).to.be.above(650);
    expect((await guess("the right one")).status).to.equal(200);
  });

  it("lets a link sign in once, with its role", async () => {
    expect(await box.exec("webconsole:login")).to.match(/^https:\/\/proxy\.example\/serai\/#\/link\/[\w-]{43}$/);
    const link = await newLink("--role viewer");
    expect((await (await box.signIn({ link })).api("session")).result).to.include({ name: "test", role: "viewer" });
    expect((await box.api("sign-in", { link })).status).to.equal(401);
    expect(readFileSync(join(box.home, "data/log/serai.log"), "utf8")).to.not.include(link);
  });

  it("refuses other hosts and origins, even with a session", async () => {
    const { headers } = await box.signIn("ada");
    const status = async (more) => (await box.api("session", {}, { ...headers, ...more })).status;
    const refused = [
      { Host: "other.example" },
      { Host: "localhost.other.example" },
      { Host: "other.example@localhost" },
      { Origin: "http://other.example" },
      { Origin: "null" },
      { Origin: `http://127.0.0.1:${box.port + 1}` },
      { "Sec-Fetch-Site": "cross-site" },
      { "Sec-Fetch-Site": "same-site" },
    ];
    for (const more of refused) expect(await status(more), JSON.stringify(more)).to.equal(403);
    const allowed = [
      { Host: `LocalHost:${box.port}` },
      { Host: "[::1]:1" },
      { Host: "ops.example", Origin: "http://ops.example" },
      { Origin: "https://proxy.example" },
    ];
    for (const more of allowed) expect(await status(more), JSON.stringify(more)).to.equal(200);
    expect(await status({ "Content-Type": "text/plain" })).to.equal(415);
    expect((await call(box.url, { headers: { Host: "other.example" } })).status).to.equal(403);
    expect(
      (await call(box.url, { headers: { "Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate" } })).status,
    ).to.equal(200);
  });

  it("refuses a viewer each change, and logs it", async () => {
    const vera = await box.signIn("vera");
    const changes = [
      "deploy:put b.xml x",
      "deploy:remove a.xml",
      "bundle:stop a.xml",
      "bundle:start a.xml",
      "bundle:restart a.xml",
      "bundle:rollback a.xml",
      "bundle:uninstall a.xml",
      "feature:install camel-csv",
      "feature:uninstall camel-core",
      "config:set log a b",
      "config:delete log",
      "log:set DEBUG",
      "camel:route-stop a",
      "camel:route-suspend a",
      "camel:route-reset-stats a",
      "camel:route-test a x",
      "camel:trace a",
      "activemq:send q x",
      "activemq:purge q",
      "activemq:move q r",
      "activemq:retry",
      "activemq:pause q",
      "activemq:create r",
      "activemq:delete -f q",
      "activemq:browse q",
      "webconsole:login",
      "webconsole:logout",
    ];
    for (const line of changes) {
      expect((await vera.invoke(...line.split(" "))).status, line).to.equal(403);
      expect((await vera.api("execute", { line })).text, line).to.include("ROLE_REQUIRED");
    }
    expect((await vera.invoke("activemq:count", "q")).result).to.equal(1);
    expect(audit()).to.include("vera was refused: activemq:purge q");
  });

  it("lets an operator operate but not deploy, and logs who did", async () => {
    const omar = await box.signIn("omar");
    expect((await omar.invoke("activemq:send", "r", "x")).status).to.equal(200);
    expect((await omar.invoke("deploy:put", "b.xml", "x")).status).to.equal(403);
    for (const line of ["bundle:start-level a.xml 10", "activemq:send --file etc/users.cfg r"])
      expect((await omar.invoke(...line.split(" "))).status, line).to.equal(403);
    expect(audit())
      .to.include("omar ran: activemq:send r '[length 1]'")
      .and.include("omar signed in to the console from 127.0.0.1, as operator");
  });

  it("keeps the messages that others send out of the log that a viewer reads", async () => {
    const ada = await box.signIn("ada");
    const vera = await box.signIn("vera");
    const lines = [
      "activemq:send --property=holder=private1 -p a=private2,b=private3 -- cards private4",
      "jms:send cards private5",
      "jms:send jms/amq cards private6",
      "camel:send log:unseen?level=OFF private7 card=private8",
      "camel:route-test absent private9 card=private10",
    ];
    for (const line of lines) await ada.invoke(...line.split(" "));
    expect((await vera.invoke("activemq:count", "cards")).result).to.equal(3);
    const { text } = await vera.invoke("log:display");
    expect(text).to.include("ada ran: jms:send cards '[length 8]'");
    expect(text.match(/.{0,80}private\d/)?.[0]).to.equal(undefined);
  });

  it("ends a session, and its running command, when it signs out or its account changes", async () => {
    const endings = [
      (user) => user.api("sign-out"),
      "webconsole:logout tess",
      "jaas:role-delete tess operator",
      "jaas:user-add tess other-password",
      "jaas:user-delete tess",
    ];
    for (const ending of endings) {
      await box.exec(`jaas:user-add --roles viewer,operator tess '${PASSWORD}'`);
      const tess = await box.signIn("tess");
      const tail = await fetch(`${box.url}api/invoke`, {
        method: "POST",
        headers: { ...tess.headers, "Content-Type": "application/json" },
        body: '{"words":["log:tail","-n","0"]}',
      });
      expect(tail.status).to.equal(200);
      await (typeof ending === "string" ? box.exec(ending) : ending(tess));
      await tail.text();
      expect((await tess.api("session")).status, String(ending)).to.equal(401);
    }
  });

  it("takes large bodies only from an admin, up to the limit", async () => {
    const ada = await box.signIn("ada");
    const vera = await box.signIn("vera");
    const announce = async (headers, length) =>
      (await box.api("invoke", {}, { ...headers, "Content-Length": length })).status;
    expect([
      await announce({}, 5000),
      await announce(vera.headers, 2 << 20),
      await announce(ada.headers, 4 << 20),
    ]).to.eql([413, 413, 413]);
    const large = `export function start() {}\n//${"x".repeat(1_900_000)}`;
    expect((await ada.invoke("deploy:put", "--base64", "--", "large.ts", btoa(large))).result.state).to.equal(
      "deployed",
    );
    expect(audit()).to.include("ada ran: deploy:put --base64 -- large.ts").and.not.include(btoa(large).slice(0, 40));
  });

  it("says what is wrong with a malformed call", async () => {
    const ada = await box.signIn("ada");
    for (const fields of [{}, { words: [] }, { words: [1] }, { words: "help" }, null])
      expect((await ada.api("invoke", fields)).problem.code).to.equal("OPTION_INVALID");
    expect(
      (
        await call(`${box.url}api/invoke`, {
          headers: { ...ada.headers, "Content-Type": "application/json" },
          body: "{",
        })
      ).status,
    ).to.equal(400);
    expect((await ada.api("nothing")).status).to.equal(404);
  });

  it("keeps running when its configuration is refused", async () => {
    const ada = await box.signIn("ada");
    expect((await rejection(box.exec("config:set webconsole publicUrl proxy.example"))).message).to.include(
      '"publicUrl" must be an address',
    );
    expect((await ada.api("session")).status).to.equal(200);
  });
});

describe("the console's settings", () => {
  let box;
  afterEach(() => box.stop());

  it("speaks HTTPS once it has a certificate", async () => {
    const { pem, cert } = makeCertificate();
    box = await startConsole({ settings: `certificate = ${pem}`, tls: { ca: cert }, features: ["webconsole"] });
    const { headers } = await box.signIn("ada");
    expect(await box.exec("webconsole:login")).to.include(`https://127.0.0.1:${box.port}/#/link/`);
    expect((await box.api("session", {}, { ...headers, Origin: `https://127.0.0.1:${box.port}` })).status).to.equal(
      200,
    );
    expect((await box.api("session", {}, { ...headers, Origin: `http://127.0.0.1:${box.port}` })).status).to.equal(403);
  });

  it("is installed, edited through itself and uninstalled in a running container, with health on its port", async () => {
    box = await startConsole({ features: [] });
    await box.exec("feature:install webconsole");
    expect((await call(`${box.url}health/live`)).status).to.equal(200);
    const ada = await box.signIn("ada");
    await ada.invoke("config:set", "webconsole", "allowedHosts", "ops.example");
    await until(async () => (await call(box.url, { headers: { Host: "ops.example" } })).status === 200);
    expect((await ada.api("session")).status).to.equal(401);
    const { headers } = await box.signIn("ada");
    const tail = await fetch(`${box.url}api/execute`, {
      method: "POST",
      headers: { ...headers, "Content-Type": "application/json" },
      body: '{"line":"log:tail"}',
    });
    const reader = tail.body.getReader();
    expect(Buffer.from((await reader.read()).value).toString()).to.include("INFO");
    await box.exec("feature:uninstall webconsole");
    await until(async () => (await reader.read()).done);
    await until(() =>
      call(box.url).then(
        () => false,
        () => true,
      ),
    );
  });

  it("ends a session that lies idle", async () => {
    box = await startConsole({ settings: "idleTimeout = 1m", features: ["webconsole"] });
    const ada = await box.signIn("ada");
    await box.clock.advance("2m");
    await until(async () => (await box.exec("webconsole:sessions")) === "");
    expect((await ada.api("session")).status).to.equal(401);
  });
});
