import { expect } from "chai";
import { call, post, startBackEnd } from "../../support/http.ts";
import { until } from "../../support/index.ts";
import { address, definitions, inSequence, ONE_WAY, proxy, startSynapse, textOf } from "../../support/synapse.ts";

const FORWARDER = "org.apache.synapse.message.processors.forward.ScheduledMessageForwardingProcessor";

describe("Synapse under the failure policy", () => {
  let box, backEnd, other;
  const deploy = (...parts) => box.deploy("synapse.xml", definitions(...parts));
  const send = (body, path = "P") => post(`${box.base}/services/${path}`, "text/plain", body);
  const posted = (server = backEnd) => server.requests.filter(({ method }) => method === "POST");
  const texts = (server) => posted(server).map(({ text }) => text);
  const parked = async () => JSON.parse(await box.exec("parked:list --json"));
  const forwarding = (endpoint, parameters = {}, ...others) => {
    const written = Object.entries({ "retry.interval": 10, ...parameters });
    return deploy(
      proxy("P", inSequence('<property name="uri.var.host" expression="$url:host"/><store messageStore="s"/>')),
      `<messageStore name="s"/><messageProcessor name="p" class="${FORWARDER}" messageStore="s" targetEndpoint="e">
        ${written.map(([name, value]) => `<parameter name="${name}">${value}</parameter>`).join("")}</messageProcessor>`,
      endpoint.replace("<endpoint", '<endpoint name="e"'),
      ...others,
    );
  };
  const hangsUpOnPoison = ({ text, socket }) => {
    if (text === "poison") socket.destroy();
    return {};
  };
  before(async () => {
    box = await startSynapse();
  });
  beforeEach(async () => {
    backEnd = await startBackEnd();
    other = await startBackEnd();
  });
  afterEach(async () => {
    await Promise.all([box.clear(), backEnd.stop(), other.stop()]);
    for (const { id } of await parked()) await box.exec(`parked:discard ${id}`);
  });
  after(() => box.stop());

  for (const kind of ["address", "failover"]) {
    it(`parks the one message that makes a back end hang up, behind an ${kind} endpoint`, async () => {
      backEnd.answer = hangsUpOnPoison;
      other.answer = hangsUpOnPoison;
      const group = `<endpoint><failover>${address(other.url)}${address(backEnd.url)}</failover></endpoint>`;
      await forwarding(kind === "address" ? address(backEnd.url) : group);
      for (const body of ["poison", "good"]) await send(body);
      await until(() => [...texts(), ...texts(other)].includes("good"));
      expect(texts().filter((text) => text === "poison")).to.have.length(7);
      const letter = await until(async () => (await parked())[0]);
      backEnd.answer = () => ({});
      await box.exec(`parked:replay ${letter.id}`);
      await until(() => texts().filter((text) => text === "poison").length === 8);
    });
  }

  it("parks nothing while a back end hangs up on everybody", async () => {
    backEnd.answer = ({ socket }) => socket.destroy();
    await forwarding(address(backEnd.url), { "max.deliver.attempts": 1, "max.deliver.drop": true });
    await send("a");
    await until(async () => (await box.exec("bundle:diag")).includes("does not answer"));
    backEnd.answer = () => ({});
    await until(() => box.queue("s").depth === 0);
    expect(await parked()).to.eql([]);
  });

  it("waits out a 429 without using a try, and parks at once what is too large", async () => {
    const answers = [{ status: 429, headers: { "Retry-After": "0.1" } }, {}, { status: 413 }];
    backEnd.answer = () => answers.shift() ?? {};
    await forwarding(address(backEnd.url), { "max.deliver.attempts": 1 });
    for (const body of ["a", "large", "b"]) await send(body);
    await until(() => texts().includes("b"));
    await until(async () => (await parked()).length > 0);
    expect([texts(), (await parked()).length]).to.eql([["a", "a", "large", "b"], 1]);
  });

  it("lets messages for other hosts pass one that is down", async () => {
    await other.stop();
    await forwarding('<endpoint><http uri-template="http://127.0.0.1:{uri.var.host}/"/></endpoint>');
    await send("late", `P?host=${other.port}`);
    await send("now", `P?host=${backEnd.port}`);
    await until(() => texts().includes("now"));
    other = await startBackEnd({ port: other.port });
    await until(() => texts(other).includes("late"));
  });

  it("gives a status that is not to be retried to the reply sequence", async () => {
    backEnd.answer = () => ({ status: 409, body: "known" });
    await forwarding(
      address(backEnd.url),
      { "non.retry.status.codes": "404, 409", "message.processor.reply.sequence": "reply" },
      `<sequence name="reply">${textOf("$axis2:HTTP_SC")}<call>${address(other.url)}</call></sequence>`,
    );
    await send("a");
    await until(() => texts(other).includes("409"));
  });

  it("tells a caller how long the back end wants to be left alone", async () => {
    backEnd.answer = () => ({ status: 429, headers: { "Retry-After": "7" } });
    await deploy(proxy("P", inSequence(ONE_WAY) + address(backEnd.url)));
    const { status, headers } = await send("a");
    expect([status, headers["retry-after"]]).to.eql([503, "7"]);
  });

  it("does not blame the caller for a reply that cannot be read", async () => {
    backEnd.answer = () => ({ body: "<a>", headers: { "Content-Type": "application/xml" } });
    await deploy(proxy("P", inSequence(`<call>${address(backEnd.url)}</call>${textOf("//a")}<respond/>`)));
    expect((await send("a")).status).to.equal(500);
  });

  it("sends a credential to one back end, and neither to the next nor to the caller", async () => {
    const login = '<header scope="transport" name="Authorization" value="Bearer a"/>';
    const to = (url) => `<send>${address(url)}</send>`;
    await deploy(
      proxy("P", inSequence(`${ONE_WAY}${login}${to(backEnd.url)}${to(other.url)}${to(`${backEnd.url}/b`)}<respond/>`)),
      proxy(
        "Both",
        inSequence(
          `${ONE_WAY}${login}<clone><target>${address(backEnd.url)}</target><target>${address(other.url)}</target></clone>`,
        ),
      ),
    );
    const logins = (server) => server.requests.splice(0).map(({ headers }) => headers.authorization);
    const { headers } = await send("a");
    expect([logins(backEnd), logins(other), headers.authorization]).to.eql([
      ["Bearer a", "Bearer a"],
      [undefined],
      undefined,
    ]);
    await send("a", "Both");
    expect([logins(backEnd), logins(other)]).to.eql([["Bearer a"], ["Bearer a"]]);
  });

  it("passes on the length that a back end gives for HEAD, and a reply that is too large for memory", async () => {
    const large = Buffer.alloc(20 * 1024 * 1024, "a");
    backEnd.answer = () => ({ body: large, headers: { "Content-Length": large.length, "Content-Type": "text/plain" } });
    await box.container.config.set("serai", { memoryBudget: "32mb" });
    await deploy(proxy("P", address(backEnd.url)));
    const head = await call(`${box.base}/services/P`, { method: "HEAD" });
    expect(head.headers).to.include({ "content-length": String(large.length), "content-type": "text/plain" });
    expect((await send("a")).bytes.equals(large)).to.equal(true);
    await box.container.config.set("serai", { memoryBudget: undefined });
  });
});
