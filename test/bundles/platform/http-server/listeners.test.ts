import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { makeCertificate } from "../../../support/certificates.ts";
import { bodyXml, busyClients, call, routesXml, routeXml, startBackEnd, toXml } from "../../../support/http.ts";
import { freePort, rejection, until } from "../../../support/index.ts";

describe("shared HTTP listeners", () => {
  let box, base;
  const answering = (path, text, id) => routeXml(`jetty:${base}${path}`, bodyXml(text), id);
  beforeEach(async () => {
    box = await startContainer({ features: ["camel-core"] });
    base = `http://127.0.0.1:${await freePort()}`;
  });
  afterEach(() => box.stop());

  it("answers every request of 50 busy clients through 20 redeploys, with broken revisions among them", async () => {
    const taken = await startBackEnd();
    const revision = (number, more = "") =>
      routesXml(
        routeXml(`jetty:${base}/hello`, `<delay><constant>1</constant></delay>${bodyXml(`revision ${number}`)}`),
        more,
      );
    await box.deploy("hello.xml", revision(0));
    const clients = busyClients(50, `${base}/hello`);
    try {
      for (let number = 1; number <= 20; number++) {
        if (number === 7) await rejection(box.deploy("hello.xml", revision("malformed", "<route>")));
        // This one passes every check, mounts its path, and only then fails to start.
        if (number === 14)
          await rejection(box.deploy("hello.xml", revision("failing", routeXml(`jetty:${taken.url}/x`, bodyXml("x")))));
        await box.deploy("hello.xml", revision(number));
        await until(() => clients.outcomes[`200 revision ${number}`]);
      }
    } finally {
      await clients.stop();
      await taken.stop();
    }
    expect(Object.keys(clients.outcomes).filter((outcome) => !/^200 revision \d+$/.test(outcome))).to.eql([]);
  });

  it("lets a route that is being drained call its own bundle over HTTP", async () => {
    const revision = (number) =>
      routesXml(
        routeXml(
          `jetty:${base}/front`,
          `<delay><constant>5</constant></delay>${toXml(`${base}/back?responseTimeout=15s`)}`,
        ),
        answering("/back", `back ${number}`),
      );
    await box.deploy("both.xml", revision(1));
    const clients = busyClients(5, `${base}/front`);
    await until(() => clients.outcomes["200 back 1"]);
    await box.deploy("both.xml", revision(2));
    await until(() => clients.outcomes["200 back 2"]);
    expect(await clients.stop()).to.have.all.keys("200 back 1", "200 back 2");
  });

  it("shares a port between bundles, and closes it with the last", async () => {
    await box.deploy("a.xml", routesXml(answering("/a", "A")));
    await box.deploy("b.xml", routesXml(answering("/b", "B")));
    expect(await box.exec("http:list"))
      .to.contain(`${base}/a`)
      .and.contain(`${base}/b`);
    await box.undeploy("a.xml");
    expect([(await call(`${base}/a`)).status, (await call(`${base}/b`)).text]).to.eql([404, "B"]);
    await box.undeploy("b.xml");
    await until(() =>
      call(`${base}/b`).then(
        () => false,
        ({ code }) => code === "ECONNREFUSED",
      ),
    );
  });

  it("picks the most exact path, and names the allowed methods", async () => {
    await box.deploy(
      "paths.xml",
      routesXml(
        answering("/orders?matchOnUriPrefix=true&httpMethodRestrict=GET", "below ${header.CamelHttpPath}"),
        answering("/orders/{id}?httpMethodRestrict=GET,put", "one ${header.id}"),
        answering("/orders/new?httpMethodRestrict=GET", "form"),
      ),
    );
    const texts = await Promise.all(
      ["/orders/new", "/orders/new/", "/orders/a%20b", "/orders/7/lines", "/orders/7/%2e%2e/new"].map(
        async (path) => (await call(base + path)).text,
      ),
    );
    expect(texts).to.eql(["form", "form", "one a b", "below /7/lines", "form"]);
    const refused = await call(`${base}/orders/7`, { method: "DELETE" });
    expect([refused.status, refused.headers.allow]).to.eql([405, "GET, PUT"]);
    const statuses = await Promise.all(
      ["/ordersX", "/orders/../admin", "/orders/%zz"].map(async (path) => (await call(base + path)).status),
    );
    expect(statuses).to.eql([404, 404, 400]);
    expect((await call(`${base}/orders/new`, { method: "HEAD" })).headers["content-length"]).to.equal("4");
  });

  it("says who has a path or a port already", async () => {
    const taken = await startBackEnd();
    await box.deploy("a.xml", routesXml(answering("/a", "A", "first")));
    const clash = await rejection(box.deploy("b.xml", routesXml(answering("/a", "B"))));
    const busy = await rejection(box.deploy("c.xml", routesXml(routeXml(`jetty:${taken.url}/c`, bodyXml("C")))));
    await taken.stop();
    expect(clash.message).to.match(/b\.xml:2.*already served by route first.*HTTP_CONFLICT/);
    expect(busy.message).to.match(/c\.xml:2.*HTTP_LISTEN[^]*Another program/);
    expect((await call(`${base}/a`)).text).to.equal("A");
  });

  it("answers 503 while a route is suspended", async () => {
    await box.deploy("a.xml", routesXml(answering("/a", "A", "first")));
    await box.exec("camel:route-suspend first");
    expect((await call(`${base}/a`)).status).to.equal(503);
    await box.exec("camel:route-resume first");
    expect((await call(`${base}/a`)).status).to.equal(200);
  });

  it("goes from http to https, and to a new certificate, on one port", async () => {
    const secure = base.replace("http:", "https:");
    await box.deploy("a.xml", routesXml(answering("/a", "plain")));
    for (const { pem, cert } of [makeCertificate(), makeCertificate()]) {
      await box.deploy("a.xml", routesXml(routeXml(`jetty:${secure}/a?certificate=${pem}`, bodyXml("secure"))));
      expect((await call(`${secure}/a`, { ca: cert })).text).to.equal("secure");
    }
  });
});
