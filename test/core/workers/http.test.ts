import { Agent } from "node:http";
import { connect } from "node:net";
import { gzipSync } from "node:zlib";
import { expect } from "chai";
import { makeCertificate } from "../../support/certificates.ts";
import { busyClients, call } from "../../support/http.ts";
import { freePort, rejection, until } from "../../support/index.ts";
import { useContainers } from "../support.ts";
import { answering, isAlive, pidOf } from "./support.ts";

describe("HTTP in workers", () => {
  const { start } = useContainers();
  let port;
  let url;
  beforeEach(async () => {
    port = await freePort();
    url = `http://127.0.0.1:${port}`;
  });

  it("shares connections out, and loses no call through redeploys and moves between processes", async () => {
    const box = await start({ etc: { "workers.cfg": "heavy.bundles = pricing\nheavy.count = 2   # one a core" } });
    const pids = () => box.container.workers.list().map(({ pid }) => pid);
    await box.deploy("pricing.ts", answering(port, "price"));
    const first = pids();
    const clients = busyClients(10, `${url}/price`, { body: "x", headers: { "Content-Type": "text/plain" } });
    const served = (version, pid) => until(() => clients.outcomes[`200 ${version} ${pid} x`], `${version} from ${pid}`);
    try {
      for (const pid of first) await served("v1", pid);
      await box.deploy("pricing.ts", answering(port, "price", "v2"));
      for (const pid of first) await served("v2", pid);
      await rejection(
        box.deploy(
          "pricing.ts",
          `${answering(port, "price", "v3")} export function start() { throw new Error("no"); }`,
        ),
      );
      await box.exec("config:property-set -p workers heavy.count 1");
      await served("v2", pids()[0]);
      expect(first.filter(isAlive)).to.deep.equal([]);
      await box.exec("config:delete workers");
      await served("v2", process.pid);
      expect(pids()).to.deep.equal([]);
      await box.exec("config:property-set -p workers back.bundles pricing");
      await served("v2", pids()[0]);
      await box.exec("worker:restart back");
      await served("v2", pids()[0]);
    } finally {
      await clients.stop();
    }
    expect(Object.keys(clients.outcomes).filter((outcome) => !/^200 v[12] \d+ x$/.test(outcome))).to.deep.equal([]);
  });

  it("serves one port from several processes, also on one connection, and while a worker spins", async () => {
    const box = await start({ etc: { "workers.cfg": "heavy.bundles = pricing\nheavy.blockTimeout = 1s" } });
    const agent = new Agent({ keepAlive: true, maxSockets: 1 });
    const text = { "Content-Type": "text/plain" };
    await box.deploy("pricing.ts", answering(port, "price"));
    const inWorker = pidOf(await call(`${url}/price`, { agent }));
    await box.deploy("light.ts", answering(port, "light"));
    for (const body of ["é", "x".repeat(300_000)]) {
      expect((await call(`${url}/light`, { agent, body, headers: text })).text).to.equal(`v1 ${process.pid} ${body}`);
      for (const { sent, headers } of [
        { sent: body, headers: { "Transfer-Encoding": "chunked" } },
        { sent: gzipSync(body), headers: { "Content-Encoding": "gzip" } },
      ]) {
        const reply = await call(`${url}/price`, { agent, body: sent, headers: { ...text, ...headers } });
        expect(reply.text).to.equal(`v1 ${inWorker} ${body}`);
      }
    }
    expect((await call(`${url}/none`, { agent })).status).to.equal(404);
    expect(await box.exec("http:list")).to.match(/price.*open.*pricing/);

    const pipelined = connect(port, "127.0.0.1").setEncoding("utf8");
    pipelined.write(["price", "light"].map((path) => `GET /${path} HTTP/1.1\r\nHost: a\r\n\r\n`).join(""));
    expect((await pipelined.toArray()).join("")).to.match(/^HTTP\/1.1 200[^]*Connection: close/i);

    const spinning = rejection(call(`${url}/price?do=spin`));
    const [worker] = await until(
      () =>
        box.container.workers.list().filter(({ state }) => state !== "Running").length && box.container.workers.list(),
    );
    const waiting = call(`${url}/price`);
    expect(pidOf(await call(`${url}/light`, { agent }))).to.equal(process.pid);
    await spinning;
    expect(pidOf(await waiting)).to.not.be.oneOf([inWorker, process.pid]);
    expect(worker.name).to.equal("heavy-0");
    expect(await box.exec("bundle:diag pricing")).to.match(/pricing blocked the thread .* at deploy\/pricing.ts:4:/);
    agent.destroy();
  });

  it("hands TLS connections over whole, and refuses such a port to two processes", async () => {
    const { key, cert } = makeCertificate();
    const box = await start({ etc: { "workers.cfg": "heavy.bundles = pricing", "tls.pem": key + cert } });
    const secure = (path) => answering(port, path, "v1", "https", "?certificate=etc/tls.pem");
    await box.deploy("pricing.ts", secure("price"));
    const reply = await call(`https://localhost:${port}/price`, { ca: cert, family: 4 });
    expect(pidOf(reply)).to.equal(box.container.workers.list()[0].pid);
    const { message } = await rejection(box.deploy("light.ts", secure("light")));
    expect(message).to.contain("is served from another process");
  });
});
