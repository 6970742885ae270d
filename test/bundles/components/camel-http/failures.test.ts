import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { bodyXml, call, headerXml, routesXml, routeXml, startBackEnd, toXml } from "../../../support/http.ts";
import { freePort, rejection, until } from "../../../support/index.ts";

function classOf({ name, permanent, refusedLogin }) {
  if (name === "Outage") return refusedLogin ? "login" : "outage";
  return permanent ? "permanent" : "failure";
}

describe("the failures of HTTP calls", () => {
  let box, backEnd;
  let queues = 0;
  const deploy = (from, steps) => box.deploy("out.xml", routesXml(routeXml(from, steps)));
  const failure = (headers) => rejection(box.request("direct:in", { body: "order", headers }));
  const posted = () => backEnd.requests.filter(({ method }) => method === "POST").map(({ text }) => text);
  const parked = async () => JSON.parse(await box.exec("activemq:queues --json")).find(({ name }) => /DLQ/.test(name));
  const fromQueue = async (steps, ...bodies) => {
    const queue = `orders${++queues}`;
    await deploy(`jms:queue:${queue}`, steps);
    for (const body of bodies) await box.exec(`activemq:send ${queue} ${body}`);
  };
  before(async () => {
    box = await startContainer();
  });
  beforeEach(async () => {
    backEnd = await startBackEnd();
  });
  afterEach(() => box.undeploy("out.xml").finally(backEnd.stop));
  after(() => box.stop());

  it("gives each status its class", async () => {
    const expected = {
      outage: [429, 502, 503, 507],
      login: [401, 407],
      permanent: [302, 303, 413, 414, 431],
      failure: [301, 400, 403, 404, 409, 500, 504],
    };
    const found = {};
    await deploy("direct:in", toXml(`${backEnd.url}?authBearerToken=t`));
    for (const status of Object.values(expected).flat()) {
      backEnd.answer = () => ({ status });
      const error = await failure();
      found[classOf(error)] = [...(found[classOf(error)] ?? []), error.statusCode];
    }
    expect(found).to.eql(expected);
  });

  it("leaves a 401 for a message's own token to the route, which may fetch a new one", async () => {
    backEnd.answer = () => ({ status: 401 });
    await deploy("direct:in", toXml(backEnd.url));
    expect(classOf(await failure({ Authorization: "Bearer old" }))).to.equal("failure");
  });

  it("reads Retry-After as seconds, or as a date on the server's clock, and tells the caller", async () => {
    const front = `http://127.0.0.1:${await freePort()}/in`;
    await deploy(`jetty:${front}`, toXml(backEnd.url));
    const dated = { Date: "Mon, 01 Jan 2001 00:00:00 GMT", "Retry-After": "Mon, 01 Jan 2001 00:02:00 GMT" };
    const told = [];
    for (const headers of [{ "Retry-After": "7" }, dated, { "Retry-After": "soon" }]) {
      backEnd.answer = () => ({ status: 429, headers });
      const reply = await call(front);
      told.push(`${reply.status} ${reply.headers["retry-after"]}`);
    }
    expect(told).to.eql(["503 7", "503 120", "503 1"]);
  });

  it("lets a handler catch a 503 as the exception that it is in Camel", async () => {
    backEnd.answer = () => ({
      status: 503,
      headers: { "Content-Type": "text/plain; charset=latin1" },
      body: Buffer.of(0xe9),
    });
    await deploy(
      "direct:in",
      `<doTry>${toXml(backEnd.url)}<doCatch><exception>org.apache.camel.http.base.HttpOperationFailedException</exception>
      ${bodyXml("${exception.statusCode} ${exception.responseBody}")}</doCatch></doTry>`,
    );
    expect((await box.request("direct:in")).body).to.equal("503 é");
  });

  it("waits out a 503 for its Retry-After, and keeps the order", async () => {
    const times = [];
    backEnd.answer = () =>
      times.push(performance.now()) === 1 ? { status: 503, headers: { "Retry-After": "1" } } : {};
    await fromQueue(toXml(backEnd.url), "a", "b");
    await until(async () => (await box.exec("bundle:diag")).includes("statusCode: 503"));
    await until(() => posted().length === 3);
    expect([posted(), times[1] - times[0] >= 990]).to.eql([["a", "a", "b"], true]);
  });

  it("delivers to one customer while another's address is dead", async () => {
    const address = headerXml("CamelHttpUri", "http://127.0.0.1:${body}/hook");
    await fromQueue(address + toXml(backEnd.url), await freePort(), backEnd.port);
    await until(() => posted().length === 1);
  });

  it("takes dropped connections for an outage only while the server drops every call", async () => {
    const drop = ({ socket }) => socket.destroy();
    const caught = `<doCatch><exception>java.net.SocketException</exception>${toXml("mock:caught")}</doCatch>`;
    backEnd.answer = drop;
    await fromQueue(toXml(backEnd.url), "a");
    await until(async () => (await box.exec("bundle:diag")).includes(`${backEnd.url} does not answer`));
    backEnd.answer = (request) => (request.text === "poison" ? drop(request) : {});
    await until(() => posted().length === 2);
    await fromQueue(`<doTry>${toXml(backEnd.url)}${caught}</doTry>`, "poison", "b");
    await until(() => posted().includes("b"));
    expect([posted(), box.mock("caught").received.length]).to.eql([["a", "a", "poison", "b"], 1]);
  });

  it("fails a call that gets no answer in time as a time-out", async () => {
    backEnd.answer = () => new Promise(() => undefined);
    await deploy("direct:in", toXml(`${backEnd.url}?responseTimeout=30ms`));
    expect((await failure()).name).to.equal("SocketTimeoutException");
  });

  it("cancels a call when its exchange is aborted", async () => {
    backEnd.answer = () => new Promise(() => undefined);
    await box.deploy(
      "abort.ts",
      `import { from } from "caravanserai/routes";
      let calling;
      export const routes = [
        from("direct:in").process((x) => { calling = x; }).to("${backEnd.url}"),
        from("direct:abort").process(() => calling.unit.abort()),
      ];`,
    );
    const failing = failure();
    const { socket } = await until(() => backEnd.requests[0]);
    await box.request("direct:abort");
    await failing;
    await until(() => socket.destroyed);
    await box.undeploy("abort.ts");
    await deploy("direct:in", bodyXml("idle"));
  });

  it("parks at once what is too large, and what was accepted but whose result is missing", async () => {
    const answers = { large: { status: 413 }, accepted: { status: 303, headers: { Location: "/result" } } };
    backEnd.answer = ({ text }) => answers[text] ?? { status: 503 };
    await fromQueue(toXml(`${backEnd.url}?followRedirects=true`), "large", "accepted");
    await until(async () => (await parked())?.depth === 2);
    expect(posted()).to.eql(["large", "accepted"]);
  });
});
