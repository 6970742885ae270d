import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { freePort, rejection, until } from "../../../support/index.ts";
import { context, fail, route, to } from "../../../support/sql.ts";

describe("event:", () => {
  let box;
  const told = () => box.mock("told").received;
  const first = async (type) => {
    await until(() => told().some(({ headers }) => headers.SeraiEventType === type), type);
    return told().find(({ headers }) => headers.SeraiEventType === type);
  };
  beforeEach(async () => {
    box = await startContainer();
    await box.deploy(
      "alerts.xml",
      context(route("event:dead-letter,route-paused,bundle-failed", to("mock:told"), 'id="alerts"')),
    );
  });
  afterEach(() => box.stop());

  it("tells of a route's dead letter, with its step and cause", async () => {
    const handler = '<errorHandler id="park" type="DeadLetterChannel" deadLetterUri="mock:dead"/>';
    await box.deploy("flow.xml", context(handler + route("direct:in", fail, 'id="orders" errorHandlerRef="park"')));
    await box.request("direct:in", { body: "private" });
    const { body, headers } = await first("dead-letter");
    expect(headers).to.include({
      SeraiEventSubject: "orders",
      SeraiEventSummary: "A message became a dead letter in route orders",
      SeraiEventCause: "on purpose",
    });
    expect(body).to.include("flow.xml:2").and.not.to.include("private");
  });

  it("tells of the broker's dead letter", async () => {
    await box.deploy(
      "flow.xml",
      context(
        route("direct:in", '<to uri="jms:orders" pattern="InOnly"/>') +
          route("jms:orders?redeliveryPolicy.maximumRedeliveries=0", fail),
      ),
    );
    await box.request("direct:in", { body: "x" });
    expect((await first("dead-letter")).body)
      .to.include("orders went to")
      .and.to.include("ActiveMQ.DLQ")
      .and.to.include("on purpose");
  });

  it("tells of a route that an outage has paused", async () => {
    await box.exec(
      `config:property-set -p datasource-db url postgres://app:top-secret@127.0.0.1:${await freePort()}/app`,
    );
    await box.deploy(
      "flow.xml",
      context(
        route("direct:in", '<to uri="jms:orders" pattern="InOnly"/>') +
          route("jms:orders", to("sql:select 1"), 'id="store"'),
      ),
    );
    await box.request("direct:in", { body: "x" });
    expect((await first("route-paused")).body)
      .to.include("Route store is paused")
      .and.to.include("cannot be reached")
      .and.not.to.include("top-secret");
    await box.deploy("poll.xml", context(route("sql:select 1?initialDelay=0", to("mock:out"), 'id="poll"')));
    await until(() => told().some(({ headers }) => headers.SeraiEventSummary === "Route poll is paused"));
  });

  it("tells once of a failed bundle and of a refused update, also across its own redeploy", async () => {
    await rejection(box.deploy("broken.ts", 'export function start() { throw new Error("no luck"); }'));
    expect((await first("bundle-failed")).body)
      .to.include("broken")
      .and.to.include("no luck");
    await box.deploy(
      "alerts.xml",
      context(route("event:dead-letter,route-paused,bundle-failed", to("log:alerts") + to("mock:told"), 'id="alerts"')),
    );
    await box.deploy("flow.xml", context(route("direct:in", to("mock:out"))));
    await rejection(box.deploy("flow.xml", context(route("direct:in", "<nonsense/>"))));
    await until(() => told().length > 1);
    expect(
      told()
        .slice(1)
        .map(({ headers }) => headers.SeraiEventSummary),
    ).to.deep.equal(["The update of bundle flow.xml was refused"]);
  });

  it("breeds no events from an alert that fails behind a queue", async () => {
    const mailer =
      route("jms:alerts?redeliveryPolicy.maximumRedeliveries=0", fail) + route("jms:ActiveMQ.DLQ", to("mock:dead"));
    await box.deploy(
      "flow.xml",
      context(route("event:*", to("mock:seen") + to("jms:alerts")) + mailer + route("direct:in", fail, 'id="orders"')),
    );
    for (let round = 1; round <= 2; round++) {
      await rejection(box.request("direct:in"));
      await until(() => box.mock("dead").received.length >= round);
    }
    expect(box.mock("seen").received.map(({ headers }) => headers.SeraiEventSubject)).to.deep.equal([
      "orders",
      "orders",
    ]);
  });

  it("does not feed a failing route its own failures, and refuses an unknown event", async () => {
    await box.deploy(
      "flow.xml",
      context(route("event:exchange-failed", to("mock:seen") + fail) + route("direct:in", fail, 'id="orders"')),
    );
    for (let round = 1; round <= 2; round++) {
      await rejection(box.request("direct:in"));
      await until(() => box.mock("seen").received.length >= round);
    }
    expect(box.mock("seen").received.map(({ headers }) => headers.SeraiEventSubject)).to.deep.equal([
      "orders",
      "orders",
    ]);
    expect((await rejection(box.deploy("other.xml", context(route("event:dead-leter", fail))))).message).to.include(
      'no event "dead-leter"',
    );
  });
});
