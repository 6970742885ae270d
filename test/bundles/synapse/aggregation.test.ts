import { expect } from "chai";
import { post, startBackEnd } from "../../support/http.ts";
import { temporaryFolder, until } from "../../support/index.ts";
import { address, definitions, envelope, inSequence, proxy, startSynapse, textOf } from "../../support/synapse.ts";

const XML = "application/xml";
const JSON_TYPE = "application/json";

describe("Synapse's iterate, clone and aggregate", () => {
  let box, home, backEnd;
  const mediate = (mediators, ...others) =>
    box.deploy("synapse.xml", definitions(proxy("P", inSequence(mediators)), ...others));
  const send = (body, type = XML) => post(`${box.base}/services/P`, type, body);
  const texts = () => backEnd.requests.map(({ text }) => text);
  const calling = (more = "") => `<target><sequence><call ${more}>${address(backEnd.url)}</call></sequence></target>`;
  const joined = (expression, more = "", inside = "<log/>") =>
    `<onComplete expression="${expression}" ${more}>${inside}</onComplete>`;
  before(async () => {
    home = temporaryFolder();
    box = await startSynapse({ home });
  });
  beforeEach(async () => {
    backEnd = await startBackEnd({
      answer: ({ text, headers }) => ({ body: text, headers: { "Content-Type": headers["content-type"] } }),
    });
  });
  afterEach(() => box.clear().finally(backEnd.stop));
  after(() => box.stop());

  for (const sequential of [false, true]) {
    it(`takes the replies to calls on to an aggregate behind the split, sequential=${sequential}`, async () => {
      await mediate(
        `<sequence key="ask"/>${textOf("string-join(//n, '+')")}<respond/>`,
        `<sequence name="ask"><iterate expression="//n" sequential="${sequential}">${calling()}</iterate>
          <aggregate>${joined("//n")}</aggregate></sequence>`,
      );
      const numbers = Array.from({ length: 70 }, (_item, index) => index);
      expect((await send(`<r>${numbers.map((n) => `<n>${n}</n>`).join("")}</r>`)).text).to.equal(numbers.join("+"));
    });
  }

  it("answers with JSON when JSON parts are joined in an enclosing element", async () => {
    const target = calling();
    const joining = `<property name="root"><all xmlns=""/></property>
      <aggregate><onComplete enclosingElementProperty="root" expression="//jsonObject"><respond/></onComplete></aggregate>`;
    await mediate(`<clone>${target}${target}</clone>${joining}`);
    expect((await send('{"n":1}', JSON_TYPE)).text).to.equal('{"all":{"jsonObject":[{"n":1},{"n":1}]}}');
  });

  it("ends a part that has made only a blocking call", async () => {
    await mediate(`<iterate expression="//n">${calling('blocking="true"')}</iterate><respond/>`);
    expect((await send("<r><n>1</n></r>")).status).to.equal(202);
  });

  it("joins nested splits by their ids", async () => {
    await mediate(`<iterate id="orders" expression="json-eval($)" sequential="true"><target><sequence>
      <iterate id="lines" expression="json-eval($.lines)" sequential="true">${calling()}</iterate>
      <aggregate id="lines">${joined("json-eval($.n)")}</aggregate></sequence></target></iterate>
      <aggregate id="orders">${joined("json-eval($)")}</aggregate><respond/>`);
    const orders = [{ lines: [{ n: 1 }, { n: 2 }] }, { lines: [{ n: 3 }] }];
    expect((await send(JSON.stringify(orders), JSON_TYPE)).text).to.equal("[[1,2],[3]]");
  });

  it("puts all parts that correlateOn selects something of into one aggregate", async () => {
    await mediate(`<iterate expression="//n">${calling()}</iterate>
      <aggregate><correlateOn expression="//n"/>${joined("//n", "", `${textOf("sum(//n)")}<respond/>`)}</aggregate>`);
    expect((await send("<r><n>1</n><n>2</n></r>")).text).to.equal("3");
  });

  it("merges JSON into one object, inside the enclosing element's name", async () => {
    await mediate(`<property name="all"><all xmlns=""/></property><iterate expression="json-eval($)">${calling()}</iterate>
      <aggregate>${joined("json-eval($)", 'aggregateElementType="child" enclosingElementProperty="all"')}</aggregate><respond/>`);
    expect((await send('[{"a":1,"o":{"x":1}},{"a":2,"o":{"y":2}}]', JSON_TYPE)).text).to.equal(
      '{"all":{"a":[1,2],"o":{"x":1,"y":2}}}',
    );
  });

  it("gives each part the SOAP headers of the whole", async () => {
    await mediate(`<iterate expression="//n" sequential="true">${calling()}</iterate>`);
    await send(envelope("<r><n>1</n><n>2</n></r>", undefined, "<token>t</token>"), "text/xml");
    expect(texts()).to.eql([1, 2].map((n) => envelope(`<n>${n}</n>`, undefined, "<token>t</token>")));
  });

  it("does not answer with an aggregate that lacks a failed part", async () => {
    await mediate(`<iterate expression="//n"><target><sequence><property name="n" expression="//n" type="INTEGER"/>
      <aggregate>${joined("//n", "", "<respond/>")}</aggregate></sequence></target></iterate>`);
    expect((await send("<r><n>1</n><n>x</n></r>")).status).to.equal(500);
  });

  describe("of separate requests", () => {
    const gather = (condition, more = "") =>
      mediate(`${more}<property name="last" expression="//n"/><aggregate><correlateOn expression="//@id"/>${condition}
        ${joined("//n", "", textOf("string-join(//n, '+')", "$ctx:last"))}</aggregate><call>${address(backEnd.url)}</call>`);
    const part = async (n) => (await send(`<r id="7"><n>${n}</n></r>`)).status;

    it("keeps a group through a backup, a redeploy and a restart", async () => {
      const four = '<completeCondition><messageCount min="4" max="4"/></completeCondition>';
      await gather(four);
      expect(await part(1)).to.equal(202);
      await box.exec("system:backup");
      expect(await part(2)).to.equal(202);
      await gather(four, "<log/>");
      expect(await part(3)).to.equal(202);
      await box.stop();
      box = await startSynapse({ home });
      await until(async () => (await box.exec("camel:route-list")).includes("Started"));
      expect(texts()).to.eql([]);
      await part(4);
      await until(() => texts().length > 0);
      expect(texts()).to.eql(["1+2+3+4|4"]);
    });

    it("counts the time-out from the first message", async () => {
      await gather('<completeCondition timeout="0.3"/>');
      let sent = 0;
      await until(async () => {
        sent++;
        await part(sent);
        return texts().length > 0;
      });
      expect(texts()[0]).to.match(/^1\b/);
      await until(() => texts().at(-1).endsWith(`|${sent}`));
    });

    it("refuses a request whose group could never be complete", async () => {
      await gather("");
      expect(await part(1)).to.equal(500);
    });
  });
});
