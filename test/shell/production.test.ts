import { spawnSync } from "node:child_process";
import { chmodSync, chownSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { brokerXml } from "../support/broker.ts";
import { post, routesXml, routeXml, startBackEnd } from "../support/http.ts";
import { freePort, rejection, seraiProgram, temporaryFolder, until } from "../support/index.ts";
import { launchSerai, serai } from "../support/serai.ts";
import { stompClient } from "../support/stomp.ts";

const NOBODY = 65_534;
const TRACE = {
  traceparent: "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
  tracestate: "shop=a1,other=b2",
};

function setWritable(home, writable) {
  const paths = readdirSync(home, { recursive: true })
    .filter((path) => /^(etc|deploy|prebuilt)\b/.test(path))
    .map((path) => join(home, path));
  for (const path of paths) chmodSync(path, writable ? statSync(path).mode | 0o200 : statSync(path).mode & ~0o222);
}

describe("a built home, run by an ordinary user who may write only data/", () => {
  const account = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY, cwd: "/" } : {};
  const ports = {};
  let home;
  let server;
  let backEnd;
  const client = (line) => serai(["client", "--home", home, line], account);

  before(async function () {
    // A checkout in root's own folder is closed to every other user.
    if (spawnSync(process.execPath, [seraiProgram, "--version"], account).status !== 0) this.skip();
    for (const name of ["http", "stomp", "openwire", "health", "ssh"]) ports[name] = await freePort();
    backEnd = await startBackEnd();
    const oneWay = (uri) => `<to uri="${uri}" pattern="InOnly"/>`;
    home = temporaryFolder({
      "etc/features.cfg": "featuresBoot = camel-core, activemq-broker, broker-openwire, broker-stomp, health, ssh\n",
      "etc/activemq-broker.xml": brokerXml({
        stomp: `stomp://127.0.0.1:${ports.stomp}`,
        openwire: `tcp://127.0.0.1:${ports.openwire}`,
      }),
      "etc/users.cfg": "include = ${secret:accounts}\nuser.shop.password = ${secret:shop-password}\n",
      "etc/health.cfg": `port = ${ports.health}\n`,
      "etc/ssh.cfg": `port = ${ports.ssh}\n`,
      "deploy/intake.xml": routesXml(routeXml(`jetty:http://127.0.0.1:${ports.http}/orders`, oneWay("jms:orders"))),
      "deploy/forward.ts": `import { from } from "caravanserai/routes";
        export const routes = [from("jms:orders").to("seda:next"), from("seda:next").to("jms:accepted"), from("jms:shipped").to("${backEnd.url}/shipped")];`,
    });
    const secrets = temporaryFolder({
      accounts: "user.ana.password = from a secret\nuser.ana.roles = admin\n",
      "shop-password": "s3cret$shop\n",
    });
    const built = await serai(["build", "--home", home]);
    expect(built.code, built.stderr).to.equal(0);
    // As Docker's COPY leaves it: modes as they were, and another owner.
    for (const folder of [home, secrets]) chmodSync(folder, 0o755);
    mkdirSync(join(home, "data"));
    if (account.uid) chownSync(join(home, "data"), NOBODY, NOBODY);
    else setWritable(home, false);
    const env = { SERAI_SECRETS: secrets, ESBUILD_BINARY_PATH: "/bin/false", HOME: "/nonexistent" };
    server = launchSerai(["server", "--strict", "--home", home], { ...account, env });
    await until(
      async () => server.child.exitCode !== null || (await fetch(`http://127.0.0.1:${ports.health}/health/ready`)).ok,
      "readiness",
    );
    expect(server.child.exitCode, server.stdout + server.stderr).to.equal(null);
  });

  after(async () => {
    server?.child.kill("SIGTERM");
    await backEnd?.stop();
    if (!server) return;
    const { code, stdout } = await server.finished;
    setWritable(home, true);
    expect(stdout).to.not.match(/ERROR|s3cret/);
    expect(code).to.equal(0);
  });

  it("takes its accounts from secrets", async () => {
    await (await stompClient(ports.stomp, { login: "ana", passcode: "from a secret" })).end();
    expect((await rejection(stompClient(ports.stomp))).message).to.match(/sign|login|password/i);
    expect((await client("config:list users")).stdout)
      .to.include("secret:accounts")
      .and.not.include("from a secret");
  });

  it("passes trace context from HTTP through queues and an outside client to HTTP", async () => {
    const shop = await stompClient(ports.stomp, { login: "shop", passcode: "s3cret$shop" });
    await shop.request("SUBSCRIBE", { id: "1", destination: "/queue/accepted" });
    expect((await post(`http://127.0.0.1:${ports.http}/orders`, "text/plain", "order", TRACE)).status).to.equal(200);
    const { traceparent, tracestate } = (await shop.next()).headers;
    await shop.request("SEND", { destination: "/queue/shipped", traceparent, tracestate }, "order");
    expect((await until(() => backEnd.requests[0])).headers).to.include(TRACE);
    await shop.end();
  });

  it("can be backed up, and refuses a change of its configuration plainly", async () => {
    expect((await client("system:backup")).stdout).to.include(`Wrote ${home}/data/backups/`);
    const { code, stderr } = await client("config:property-set -p ssh passwords false");
    expect([code, /etc\/.*ssh\.cfg/.test(stderr)], stderr).to.eql([1, true]);
    expect((await client("health:check")).stdout).to.equal("Ready\n");
  });

  it("takes a log level until its next start", async () => {
    expect((await client("log:set DEBUG shop; log:get shop")).stdout).to.match(/until the next start\.\nDEBUG\n$/);
  });

  it("admits no client while it may not read its accounts", async () => {
    const port = await freePort();
    const closed = temporaryFolder({
      "etc/features.cfg": "featuresBoot = broker-stomp\n",
      "etc/activemq-broker.xml": brokerXml({ stomp: `stomp://127.0.0.1:${port}` }),
      "etc/users.cfg": "user.ana.password = made up\n",
    });
    if (account.uid)
      for (const path of ["", ...readdirSync(closed, { recursive: true })])
        chownSync(join(closed, path), NOBODY, NOBODY);
    const run = (...words) => serai(["--home", closed, ...words], account);
    chmodSync(join(closed, "etc/users.cfg"), 0);
    await run("start");
    try {
      expect((await run("client", "bundle:diag")).stdout).to.include("etc/users.cfg cannot be read");
      expect((await rejection(stompClient(port))).message).to.match(/Closed before|ECONN/);
      chmodSync(join(closed, "etc/users.cfg"), 0o600);
      await run("client", "deploy:sync");
      await (await until(() => stompClient(port, { login: "ana", passcode: "made up" }))).end();
    } finally {
      await run("stop");
    }
  });
});
