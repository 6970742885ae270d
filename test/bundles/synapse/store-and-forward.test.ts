// OUTAGE_SECONDS=60 makes the outage of the crash test a long one. By default it just outlasts the broker's six
// redeliveries.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "chai";
import { post, startBackEnd } from "../../support/http.ts";
import { freePort, temporaryFolder, until } from "../../support/index.ts";
import { launchSerai } from "../../support/serai.ts";
import { address, definitions, envelope, inSequence, ONE_WAY, proxy } from "../../support/synapse.ts";

const OUTAGE_MS = 1000 * Number(process.env.OUTAGE_SECONDS ?? 8);
const QUEUE =
  "jms:/Proxy2?transport.jms.ConnectionFactoryJNDIName=QueueConnectionFactory&java.naming.provider.url=vm://localhost";
const JNDI = `java.naming.factory.initial = org.apache.activemq.jndi.ActiveMQInitialContextFactory
java.naming.provider.url = vm://localhost
connectionFactoryNames = QueueConnectionFactory
queue.Proxy2 = orders`;

describe("store and forward through two proxies", function () {
  this.timeout(OUTAGE_MS + 90_000);
  let home, port, backEnd, server;
  const configure = (secondName) =>
    writeFileSync(
      join(home, "deploy/synapse.xml"),
      definitions(
        proxy("Proxy1", inSequence(ONE_WAY) + address(QUEUE)),
        proxy(secondName, inSequence(ONE_WAY) + address(`${backEnd.url}/services/Orders`), "jms"),
      ),
    );
  const order = (number) =>
    post(`http://127.0.0.1:${port}/soap/Proxy1`, "text/xml", envelope(`<placeOrder>${number}</placeOrder>`), {
      SOAPAction: '"urn:placeOrder"',
    });
  const numbersOf = (requests) => requests.map(({ text }) => Number(/<placeOrder>(\d+)/.exec(text)[1]));
  const start = async () => {
    server = launchSerai(["server", "--home", home]);
    await until(() => /Caravanserai .*ready/i.test(server.stdout), "the container to be ready", 60_000);
  };
  const end = (signal) => {
    server.child.kill(signal);
    return server.finished;
  };
  beforeEach(async () => {
    port = await freePort();
    backEnd = await startBackEnd();
    home = temporaryFolder({
      "etc/features.cfg": "featuresBoot = synapse",
      "etc/synapse.cfg": `port = ${port}`,
      "deploy/jndi.properties": JNDI,
    });
  });
  afterEach(() => end("SIGKILL").finally(() => backEnd.stop()));

  it("keeps orders while the second proxy is absent, and delivers them in order after a restart", async () => {
    configure("TempProxy");
    await start();
    for (const number of [1, 2, 3]) expect((await order(number)).status).to.equal(202);
    expect((await end("SIGTERM")).code).to.equal(0);
    expect(backEnd.requests).to.eql([]);
    configure("Proxy2");
    await start();
    await until(() => backEnd.requests.length === 3);
    expect(numbersOf(backEnd.requests)).to.eql([1, 2, 3]);
    expect(backEnd.requests[0].headers).to.include({ "content-type": "text/xml", soapaction: '"urn:placeOrder"' });
  });

  it("delivers every accepted order, in order, through kills and an outage of the back end", async () => {
    const accepted = [];
    let ordering = true;
    let seed = 7;
    const kills = async (count) => {
      for (let kill = 0; kill < count; kill++) {
        const before = accepted.length;
        await until(() => accepted.length > before);
        seed = (seed * 48_271) % 2_147_483_647;
        await sleep(seed % 200);
        await end("SIGKILL").then(start);
      }
    };
    configure("Proxy2");
    await start();
    const customer = (async () => {
      for (let number = 1; ordering; number++)
        await order(number)
          .then(
            ({ status }) => {
              if (status === 202) accepted.push(number);
            },
            () => undefined,
          )
          .then(() => sleep(10));
    })();
    try {
      await kills(2);
      const { requests } = backEnd;
      await backEnd.stop();
      await kills(1);
      await sleep(OUTAGE_MS);
      backEnd = Object.assign(await startBackEnd({ port: backEnd.port }), { requests });
      await kills(2);
    } finally {
      ordering = false;
      await customer;
    }
    await until(() => numbersOf(backEnd.requests.slice(-1))[0] >= accepted.at(-1), "the last order", 60_000);
    const firstArrivals = [...new Set(numbersOf(backEnd.requests))];
    expect(firstArrivals).to.eql(firstArrivals.toSorted((a, b) => a - b));
    expect(accepted.filter((number) => !firstArrivals.includes(number))).to.eql([]);
  });
});
