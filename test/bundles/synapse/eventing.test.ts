import { expect } from "chai";
import { createMessage, topic as topicNamed } from "../../../bundles/libraries/messages/index.ts";
import { post, startBackEnd } from "../../support/http.ts";
import { temporaryFolder, until } from "../../support/index.ts";
import { envelope, SOAP11, SOAP12, startSynapse } from "../../support/synapse.ts";

const WSE = "http://schemas.xmlsoap.org/ws/2004/08/eventing";
const NAMES = `xmlns:e="${WSE}" xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing"`;
const valueOf = (name, { text }) => new RegExp(`<wse:${name}[^>]*>([^<]*)<`).exec(text)?.[1];

describe("WS-Eventing", () => {
  let box, sink, home, signedIn;
  const service = (rest = "") => `${box.base}/services/EventBrokerService${rest}`;
  const ask = (operation, content = "", id = "") =>
    post(
      service(),
      "text/xml",
      envelope(
        `<e:${operation} ${NAMES}>${content}</e:${operation}>`,
        SOAP11,
        `<a:Action ${NAMES}>${WSE}/${operation}</a:Action><e:Identifier ${NAMES}>${id}</e:Identifier>`,
      ),
      signedIn,
    );
  const subscribe = (to, topic = "shop/orders", expires = "") =>
    ask(
      "Subscribe",
      `<e:Delivery><e:NotifyTo><a:Address>${to}</a:Address></e:NotifyTo></e:Delivery>
    ${expires && `<e:Expires>${expires}</e:Expires>`}<e:Filter Dialect="http://synapse.apache.org/eventing/dialect/topicFilter">${topic}</e:Filter>`,
    );
  const publish = (number, topic = "shop/orders") =>
    post(service(`/publish/${topic}`), "application/xml", `<n>${number}</n>`);
  const numbers = () => sink.requests.map(({ text }) => /<n>(\d+)/.exec(text)[1]).join();
  beforeEach(async () => {
    home = temporaryFolder();
    signedIn = {};
    box = await startSynapse({ home, settings: "allowedSinks = *.partner.invalid" });
    sink = await startBackEnd();
  });
  afterEach(() => box.stop().finally(() => sink.stop()));

  it("pushes a topic's events, however they were published, until it is unsubscribed", async () => {
    const subscribed = await subscribe(sink.url);
    expect(subscribed.text).to.contain(`${service()}</wsa:Address>`).and.contain(`${WSE}/SubscribeResponse`);
    expect([(await publish(1)).status, (await publish(9, "other")).status]).to.eql([202, 202]);
    await post(
      service(),
      "application/soap+xml",
      envelope(
        "<n>2</n>",
        SOAP12,
        '<t:topic xmlns:t="http://wso2.org/ns/2009/09/eventing/notify">shop/orders</t:topic>',
      ),
    );
    await box.deploy(
      "route.xml",
      '<route><from uri="direct:in"/><to uri="jms:topic:shop.orders?exchangePattern=InOnly"/></route>',
    );
    await box.request("direct:in", { body: "<n>3</n>" });
    await until(() => numbers() === "1,2,3");
    expect(sink.requests[0].text)
      .to.match(/<ns:topic [^>]*>shop\/orders</)
      .and.contain("eventing-extended/Publish");
    expect((await ask("Unsubscribe", "", valueOf("Identifier", subscribed))).text).to.contain(
      "<wse:UnsubscribeResponse",
    );
    expect(box.container.services.get("serai.Broker").admin.subscriptions()).to.eql([]);
    expect((await ask("GetStatus", "", valueOf("Identifier", subscribed))).text).to.contain(
      "wse:EventSourceUnableToProcess",
    );
  });

  it("reads an event in its charset, and pushes bytes that are no text as they are", async () => {
    await subscribe(sink.url);
    const connection = box.container.services.get("serai.Broker").connect({ protocol: "test" });
    const data = Buffer.from("<town>Köln</town>", "latin1");
    for (const contentType of ["text/xml; charset=ISO-8859-1", "text/xml"])
      connection.send(createMessage(topicNamed("shop.orders"), { kind: "bytes", data }, { contentType }), () => {});
    await until(() => sink.requests.length === 2);
    expect(sink.requests[0].text).to.contain("<town>Köln</town>");
    expect(sink.requests[1].text).to.contain(data.toString("base64"));
    connection.close();
  });

  it("keeps a subscription and its events through a restart and an outage of the sink", async () => {
    await subscribe(sink.url);
    await sink.stop();
    for (const number of [1, 2]) await publish(number);
    await until(async () => (await box.exec("bundle:diag")).includes("cannot be reached"));
    await box.stop();
    sink = await startBackEnd({ port: sink.port });
    box = await startSynapse({ home, port: box.port });
    await publish(3);
    await until(() => numbers() === "1,2,3");
  });

  it("parks an event that its sink can never take, and waits as long as a sink asks", async () => {
    const answers = [{ status: 413 }, { status: 429, headers: { "Retry-After": "0.6" } }];
    sink.answer = () => answers.shift() ?? {};
    await subscribe(sink.url);
    for (const number of [1, 2, 3]) await publish(number);
    await until(async () => (await box.exec("bundle:diag")).includes("429"));
    await until(() => numbers() === "1,2,2,3");
    const [parked, ...others] = JSON.parse(await box.exec("parked:list --json"));
    expect([parked.cause, others]).to.eql([`HTTP operation failed invoking ${sink.url}/ with statusCode: 413`, []]);
    await box.exec(`parked:replay ${parked.id}`);
    await until(() => numbers() === "1,2,2,3,1");
  });

  it("renews a subscription, and ends it when it expires", async () => {
    const id = valueOf("Identifier", await subscribe(sink.url));
    expect(valueOf("Expires", await ask("GetStatus", "", id))).to.equal("*");
    expect(valueOf("Expires", await ask("Renew", "<e:Expires>2999-01-01T01:00:00+01:00</e:Expires>", id))).to.equal(
      "2999-01-01T00:00:00.000Z",
    );
    expect((await ask("Renew", "<e:Expires>2001-01-01T00:00:00Z</e:Expires>", id)).text).to.contain(
      "wse:InvalidExpirationTime",
    );
    await ask("Renew", "<e:Expires>PT0.2S</e:Expires>", id);
    await until(async () => !(await box.exec("synapse:subscriptions")).includes(id));
    expect((await ask("Renew", "", id)).text).to.contain("wse:UnableToRenew");
  });

  it("asks for the broker's login and rights once there is an account", async () => {
    await box.exec('jaas:user-add --roles shop ana pw; jaas:right-add shop write "topic://shop.>"');
    const as = (login, topic) =>
      post(service(`/publish/${topic}`), "application/xml", "<n/>", { Authorization: `Basic ${btoa(login)}` });
    const anonymous = await subscribe(sink.url, "#");
    expect([anonymous.status, anonymous.headers["www-authenticate"]]).to.eql([
      401,
      'Basic realm="events", charset="UTF-8"',
    ]);
    const replies = [
      await as("ana:pw", "shop/a"),
      await as("ana:pw", "bank"),
      await as("ana:pw", "shop/a,bank"),
      await as("ana:no", "shop/a"),
    ];
    expect(replies.map(({ status }) => status)).to.eql([202, 403, 403, 401]);
    await box.container.config.set("synapse", { allowAnonymous: "true" });
    await until(async () => (await subscribe(sink.url, "#")).status === 403);
  });

  it("pushes only what the subscriber's account may read at the time, also after a restart", async () => {
    await box.exec('jaas:user-add --roles shop ana pw; jaas:right-add shop deny "topic://payroll"');
    signedIn = { Authorization: `Basic ${btoa("ana:pw")}` };
    await subscribe(sink.url);
    await box.stop();
    box = await startSynapse({ home, port: box.port });
    const connection = box.container.services.get("serai.Broker").connect({ protocol: "test" });
    const send = (number, fields) => {
      const message = createMessage(topicNamed("shop.orders"), { kind: "text", data: `<n>${number}</n>` }, fields);
      return new Promise((resolve) => connection.send(message, resolve));
    };
    await send(1, { originalDestination: topicNamed("payroll") });
    await send(2);
    await until(() => numbers() === "2");
    await box.exec('jaas:right-add shop read "topic://other"');
    await send(3);
    await until(async () => (await box.exec("bundle:diag")).includes('"ana" may not read the topic shop.orders'));
    expect(numbers()).to.equal("2");
    await box.exec('jaas:right-add shop read "topic://shop.>"');
    await until(() => numbers() === "2,3");
    connection.close();
  });

  it("takes a sink outside loopback only if it is allowed", async () => {
    // Nothing is published, so none of these addresses is ever called.
    for (const host of [
      "other.invalid",
      "127.0.0.1.other.invalid",
      "localhost@other.invalid",
      "partner.invalid.other.invalid",
    ]) {
      expect(await subscribe(`http://${host}/sink`), host)
        .to.include({ status: 500 })
        .and.have.property("text")
        .that.contains("allowedSinks");
    }
    expect((await subscribe("http://a.partner.invalid/sink")).status).to.equal(200);
    expect((await subscribe(service("/publish/shop/orders"))).text).to.contain("wse:InvalidMessage");
    expect((await subscribe(sink.url, "")).text).to.contain("wse:FilteringRequestedUnavailable");
  });
});
