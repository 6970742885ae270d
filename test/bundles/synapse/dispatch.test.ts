import { expect } from "chai";
import { freePort } from "../../support/index.ts";
import { definitions, inSequence, proxy, textOf, useSynapse } from "../../support/synapse.ts";

const saying = (...expressions) => `${textOf(...expressions)}<respond/>`;
const resource = (word, more = "") => `<resource ${more}>${inSequence(saying(`'${word}'`))}</resource>`;
const api = (name, resources, more = "", context = "/a") =>
  `<api name="${name}" context="${context}" ${more}>${resources}</api>`;
const sequence = (name) => `<sequence name="${name}">${saying(`'${name}'`)}</sequence>`;

describe("Synapse's inbound endpoints that serve APIs and proxies", () => {
  const synapse = useSynapse();
  let port;
  beforeEach(async () => {
    port = await freePort();
  });

  const inbound = (pattern, more = "") =>
    `<inboundEndpoint name="In" protocol="http" ${more}><parameters>
      <parameter name="inbound.http.port">${port}</parameter>
      <parameter name="dispatch.filter.pattern">${pattern}</parameter>
    </parameters></inboundEndpoint>`;
  async function ask(path, at = port) {
    const response = await fetch(`http://127.0.0.1:${at}${path}`);
    const text = await response.text();
    return response.ok ? text : response.status;
  }
  const askAll = (paths, at = port) => Promise.all(paths.map((path) => ask(path, at)));

  it("serves only what the filter matches as a whole", async () => {
    await synapse.deploy(
      inbound("/a/open/[^?]*|/services/P|/secure"),
      api("A", `<resource uri-template="/{kind}/{id}">${inSequence(saying("$ctx:uri.var.id"))}</resource>`),
      api("Longer", resource("longer"), "", "/a/open/more"),
      api("Secure", resource("secure"), 'transports="https"', "/secure"),
      proxy("P", inSequence(saying("'proxy'"))),
    );
    expect(await askAll(["/a/open/7", "/a/open/more", "/services/P"])).to.eql(["7", "longer", "proxy"]);
    expect(await askAll(["/a/closed/7", "/a/open/7?b", "/secure", "/a/open/%zz"])).to.eql([404, 404, 404, 400]);
    expect(await ask("/a/closed/7", synapse.box.port)).to.equal("7");
  });

  it("lets no other spelling of a path past the filter", async () => {
    await synapse.deploy(inbound("(?!/b).*"), api("A", resource("open")), api("B", resource("closed"), "", "/b"));
    expect(await askAll(["/a", "/b", "//b", "/%62"])).to.eql(["open", 404, 404, 404]);
  });

  it("gives the rest to main, and not to its sequence, when it has a filter", async () => {
    await synapse.deploy(inbound("/a|/b", 'sequence="s"'), api("A", resource("api")), sequence("s"), sequence("main"));
    expect(await askAll(["/a", "/b", "/c"])).to.eql(["api", "main", "main"]);
  });

  it("serves an API and its resources only where they are bound", async () => {
    const shared = resource("inner", 'url-mapping="/inner" binds-to="In"') + resource("both", 'url-mapping="/both"');
    await synapse.deploy(
      inbound("", 'sequence="s"'),
      sequence("s"),
      api("Bound", resource("bound"), 'binds-to="In"'),
      api("Plain", resource("plain")),
      api("Shared", shared, 'binds-to="default, In"', "/b"),
      api("Other", resource("other"), "", "/c"),
    );
    const paths = ["/a", "/b/inner", "/b/both", "/c"];
    expect(await askAll(paths)).to.eql(["bound", "inner", "both", "s"]);
    expect(await askAll(paths, synapse.box.port)).to.eql(["plain", 404, "both", "other"]);
  });

  it("follows an API through redeploys, a suspension and a stop", async () => {
    const deployApi = (word) => synapse.box.deploy("api.xml", definitions(api("A", resource(word))));
    await synapse.deploy(inbound(".*"));
    await deployApi("one");
    const answers = new Set([await ask("/a")]);
    const redeploy = { isDone: false };
    const asking = (async () => {
      while (!redeploy.isDone) answers.add(await ask("/a"));
    })();
    await deployApi("two").finally(() => {
      redeploy.isDone = true;
    });
    await asking;
    expect([...answers.add(await ask("/a"))]).to.eql(["one", "two"]);
    const after = async (command) => {
      await synapse.box.exec(`camel:route-${command} api-A`);
      return ask("/a");
    };
    expect([await after("suspend"), await after("resume"), await after("stop")]).to.eql([503, "two", 404]);
  });
});
