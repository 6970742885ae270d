import { expect } from "chai";
import { QUICK, route, to, useFlows } from "../../../support/flows.ts";
import { call, startBackEnd } from "../../../support/http.ts";
import { freePort, rejection, until } from "../../../support/index.ts";
import { routesTs } from "./support.ts";

const setBody = (text) => `<setBody><simple>${text}</simple></setBody>`;
const raiseOn = (body, type = "java.io.IOException") =>
  `<filter><simple>\${body} == '${body}'</simple><throwException exceptionType="${type}" message="no ${body}"/></filter>`;
const WORK = to("mock:tried") + raiseOn("bad") + raiseOn("odd", "java.lang.IllegalArgumentException") + setBody("done");
const FALLBACK = `<onFallback>${setBody("fallback for ${body}")}</onFallback>`;
const QUICK_TO_OPEN = `slidingWindowSize="4" waitDurationInOpenState="1m" permittedNumberOfCallsInHalfOpenState="2"`;
const breaker = (settings, steps, inside = "") =>
  `<circuitBreaker><resilience4jConfiguration ${settings}>${inside}</resilience4jConfiguration>${steps}</circuitBreaker>`;

async function replies(send, ...bodies) {
  const all = [];
  for (const body of bodies)
    all.push(
      await send(body).then(
        (reply) => reply.body,
        (error) => (/is open/.test(error.message) ? "open" : "failed"),
      ),
    );
  return all.join(" ");
}

describe("circuitBreaker", () => {
  const flows = useFlows();

  it("opens at the failure rate, says why, tests the target after the wait, and closes", async () => {
    const send = await flows.through(breaker(QUICK_TO_OPEN, WORK));
    expect(await replies(send, "a", "bad", "a", "bad", "a")).to.equal("done failed done failed open");
    expect(flows.bodies("tried")).to.have.length(4);
    expect(await flows.box.exec("bundle:diag")).to.match(/circuit breaker .* is open: no bad/);
    await flows.box.clock.advance("1m");
    expect(await replies(send, "a", "bad", "a")).to.equal("done failed open");
    await flows.box.clock.advance("1m");
    expect(await replies(send, "a", "a", "bad", "a")).to.equal("done done failed done");
    expect(await flows.box.exec("bundle:diag")).not.to.contain("is open");
  });

  it("falls back from the message as it was, with the cause and Camel's properties", async () => {
    const shown = ["FromFallback", "Rejected", "State"].map((name) => `\${exchangeProperty.CamelResponse${name}}`);
    const fallback = `<onFallback>${setBody("${body}: ${exception.message}")}</onFallback>`;
    const steps = breaker('slidingWindowSize="1"', setBody("bad") + raiseOn("bad") + fallback);
    const send = await flows.through(steps + setBody(`\${body} ${shown.join(" ")}`));
    expect((await send("a")).body).to.equal("a: no bad true false OPEN");
    expect((await send("b")).body).to.match(/^b: The circuit breaker .* is open: no bad true true OPEN$/);
  });

  it("lets an ignored or unrecorded failure stand, without a fallback and without opening", async () => {
    for (const inside of [
      "<ignoreException>java.lang.IllegalArgumentException</ignoreException>",
      "<recordException>java.sql.SQLException</recordException><recordException>java.io.IOException</recordException>",
    ]) {
      const send = await flows.through(breaker('slidingWindowSize="1"', WORK + FALLBACK, inside));
      expect(await replies(send, "odd", "a", "bad", "a")).to.equal("failed done fallback for bad fallback for a");
    }
  });

  it("cancels a call at its timeout, and runs no further step of the block", async () => {
    const backEnd = await startBackEnd({ answer: () => new Promise(() => undefined) });
    const steps = to(backEnd.url) + to("mock:late") + FALLBACK;
    const send = await flows.through(breaker('timeoutEnabled="true" timeoutDuration="1m"', steps) + to("mock:after"));
    const replying = send("a");
    await until(() => backEnd.requests.length === 1);
    await flows.box.clock.advance("1m");
    expect((await replying).body).to.equal("fallback for a");
    await until(() => backEnd.requests[0].socket.destroyed);
    await backEnd.stop();
    expect([flows.bodies("late"), flows.bodies("after")]).to.eql([[], ["fallback for a"]]);
  });

  it("keeps calls past the bulkhead away, after their wait, and opens for slow calls", async () => {
    const settings = `bulkheadEnabled="true" bulkheadMaxConcurrentCalls="1" bulkheadMaxWaitDuration="15m"
      slowCallDurationThreshold="5m" slidingWindowSize="2" waitDurationInOpenState="1h"`;
    const slow = `<delay><constant>600000</constant></delay>${setBody("done")}`;
    const send = await flows.through(to("mock:came") + breaker(settings, slow + FALLBACK));
    const replying = Promise.all(["a", "b", "c"].map((body) => send(body)));
    await flows.received("came", 3);
    await flows.box.clock.advance("21m");
    expect((await replying).map(({ body }) => body)).to.eql(["done", "done", "fallback for c"]);
    expect((await send("d")).body).to.equal("fallback for d");
  });

  it("is an outage while open: a folder waits and loses nothing, and an HTTP caller gets 503", async () => {
    const port = await freePort();
    await flows.deploy(
      route("direct:in", breaker('slidingWindowSize="1" waitDurationInOpenState="1s"', WORK)),
      route(`file:orders?${QUICK}`, to("direct:in") + to("mock:out")),
      route(`jetty:http://127.0.0.1:${port}/`, to("direct:in")),
    );
    await call(`http://127.0.0.1:${port}/`, { body: "bad" });
    const { status, headers } = await call(`http://127.0.0.1:${port}/`, { body: "a" });
    expect([status, headers["retry-after"]]).to.eql([503, "1"]);
    flows.write({ "orders/1.txt": "a" });
    await flows.received("out", 1);
    expect(await flows.box.exec("parked:list --json")).to.equal("[]");
  });

  it("shows its failure to the route's handler only with inheritErrorHandler", async () => {
    const handler = `<onException><exception>java.io.IOException</exception><handled><constant>true</constant></handled>${setBody("handled")}</onException>`;
    const steps = (attribute) => `${handler}<circuitBreaker ${attribute}>${WORK}</circuitBreaker>`;
    expect(await replies(await flows.through(steps("")), "bad")).to.equal("failed");
    expect(await replies(await flows.through(steps('inheritErrorHandler="true"')), "bad")).to.equal("handled");
  });

  it("reads hystrix, with the context's default and named configurations, and Camel 2's balancer", async () => {
    const balancer = `<circuitBreaker threshold="2" halfOpenAfter="60000"><exception>java.io.IOException</exception></circuitBreaker>`;
    await flows.box.deploy(
      "old.xml",
      `<camelContext xmlns="http://camel.apache.org/schema/spring">
        <defaultHystrixConfiguration circuitBreakerRequestVolumeThreshold="2" circuitBreakerSleepWindowInMilliseconds="60000"/>
        <hystrixConfiguration id="strict" circuitBreakerErrorThresholdPercentage="100"/>
        ${route("direct:usual", `<hystrix>${WORK}</hystrix>`)}
        ${route("direct:strict", `<hystrix hystrixConfigurationRef="strict">${WORK}</hystrix>`)}
        ${route("direct:balanced", `<loadBalance>${balancer}<pipeline>${WORK}</pipeline></loadBalance>`)}
      </camelContext>`,
    );
    const through = (name) => replies((body) => flows.box.request(`direct:${name}`, { body }), "a", "bad", "bad", "a");
    expect(await through("usual")).to.equal("done failed open open");
    expect(await through("strict")).to.equal("done failed failed done");
    expect(await through("balanced")).to.equal("done failed failed open");
  });

  it("is written in YAML and in TypeScript", async () => {
    await flows.box.deploy(
      "a.yaml",
      `- from:
    uri: direct:yaml
    steps:
      - circuitBreaker:
          resilience4jConfiguration: { minimumNumberOfCalls: 1, waitDurationInOpenState: 20, recordException: [IOException] }
          steps:
            - throwException: { exceptionType: java.io.IOException, message: "no" }
          onFallback:
            steps:
              - setBody: { simple: "\${exchangeProperty.CamelResponseState}" }`,
    );
    const steps = `.circuitBreaker({ minimumNumberOfCalls: 1 }).throwException("IOException", "no").onFallback().setBody("b").end()`;
    await flows.box.deploy("b.ts", routesTs(`from("direct:ts")${steps}.setBody((x) => x.body + "!")`));
    expect((await flows.box.request("direct:yaml")).body).to.equal("OPEN");
    expect((await flows.box.request("direct:ts")).body).to.equal("b!");
  });

  it("refuses a wait that Camel's versions read differently, and a configuration that is not there", async () => {
    const refusal = async (steps) => (await rejection(flows.through(steps))).message;
    expect(await refusal(breaker('waitDurationInOpenState="500"', WORK))).to.contain("500s or 500ms");
    expect(await refusal(`<circuitBreaker configuration="slow">${WORK}</circuitBreaker>`)).to.contain(
      'configuration "slow"',
    );
  });
});

describe("a named rate limit", () => {
  const flows = useFlows();

  it("is shared by steps and HTTP calls of several files, which wait for its file", async () => {
    const backEnd = await startBackEnd();
    const steps = routesTs(`from("direct:a").rateLimit("partner").to("mock:a"),
      from("direct:impatient").rateLimit("partner", { rejectExecution: true })`);
    expect((await rejection(flows.box.deploy("a.ts", steps))).message).to.contain("ratelimit-partner.cfg");
    await flows.box.deploy("ratelimit-partner.cfg", "count = 2\nperiod = 1h");
    await flows.deploy(route("direct:b", to(`${backEnd.url}?rateLimit=partner`)));
    const passed = () => [flows.bodies("a").length, backEnd.requests.length];
    for (const name of ["a", "b"]) await flows.box.request(`direct:${name}`);
    const waiting = Promise.all(["b", "a"].map((name) => flows.box.request(`direct:${name}`)));
    expect((await rejection(flows.box.request("direct:impatient"))).message).to.contain('"partner" is reached');
    await flows.box.clock.advance("59m");
    expect(passed()).to.eql([1, 1]);
    await flows.box.clock.advance("1m");
    await waiting;
    await backEnd.stop();
    expect(passed()).to.eql([2, 2]);
  });
});
