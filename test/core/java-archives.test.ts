import { chmodSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { rejection, temporaryFolder, writeFiles } from "../support/index.ts";
import { blueprint, context, jarOf, karOf, manifest } from "../support/java-archives.ts";
import { route } from "../support/route-xml.ts";
import { serai } from "../support/serai.ts";
import { textsInZip, zipOf } from "../support/zip.ts";
import { useContainers } from "./support.ts";

const answering = (uri, answer, more = "") =>
  blueprint(more + context(route(uri, `<setBody><constant>${answer}</constant></setBody>`)));
const ask = async (box, uri = "direct:in") => (await box.request(uri, { body: "" })).body;
const ordersJar = (version, xml) => jarOf("com.acme.orders", version, { "OSGI-INF/blueprint/routes.xml": xml });

describe("a JAR", () => {
  const { start } = useContainers();

  it("runs its Blueprint and Spring files, with its resources, under its manifest's name and version", async () => {
    const box = await start();
    const name = `com.acme.${"long.".repeat(15)}orders`;
    const spring = `<beans xmlns="http://www.springframework.org/schema/beans">
      <camelContext id="spring" xmlns="http://camel.apache.org/schema/spring">
        <propertyPlaceholder id="properties" location="classpath:texts/shop.properties"/>
        ${route("direct:spring", "<setBody><constant>{{word}}</constant></setBody>")}
      </camelContext></beans>`;
    const files = {
      "OSGI-INF/blueprint/a.xml": answering("direct:in", "resource:classpath:texts/hello.txt"),
      "META-INF/spring/b.xml": spring,
      "camel/named.xml": answering("direct:named", "named"),
      "texts/hello.txt": "hello",
      "texts/shop.properties": "word=spring",
    };
    const headers = { "Bundle-Blueprint": "OSGI-INF/blueprint/*.xml, camel/" };
    await box.deploy("orders.jar", await jarOf(name, "1.2.0.SNAPSHOT", files, headers));
    expect(box.bundle(name).version).to.equal("1.2.0-SNAPSHOT");
    const answers = await Promise.all(["in", "spring", "named"].map((uri) => ask(box, `direct:${uri}`)));
    expect(answers).to.deep.equal(["hello", "spring", "named"]);
  });

  it("is installed by its path, named by Maven's note or its file, and replaced by its next version", async () => {
    const box = await start();
    const files = { "OSGI-INF/blueprint/a.xml": answering("direct:in", "one") };
    const note = { "META-INF/maven/com.acme/noted/pom.properties": "artifactId=noted\nversion=2.0\n" };
    const folder = temporaryFolder({ "x.jar": await zipOf(note), "plain-1.0.jar": await zipOf(files) });
    await box.exec(`install -s ${folder}/x.jar ${folder}/plain-1.0.jar`);
    expect([box.bundle("noted").version, box.bundle("plain").version, await ask(box)]).to.eql([
      "2.0.0",
      "1.0.0",
      "one",
    ]);
    await box.deploy("orders-1.jar", await ordersJar("1", answering("direct:v", "one")));
    const { id } = box.bundle("com.acme.orders");
    rmSync(join(box.home, "deploy/orders-1.jar"));
    writeFiles(box.home, { "deploy/orders-2.jar": await ordersJar("2", answering("direct:v", "two")) });
    await box.container.deploy.sync();
    expect([box.bundle("com.acme.orders").id, await ask(box, "direct:v")]).to.deep.equal([id, "two"]);
  });

  it("lists its classes and where they are named, while the old one runs on, until each is rewritten", async () => {
    const box = await start();
    await box.deploy("orders.jar", await ordersJar("1", answering("direct:in", "old")));
    const xml = blueprint(`<bean id="p" class="com.acme.Prices"/>\n${context(route("direct:in", '<bean ref="p"/>'))}`);
    const compiled = ["Helper", "Prices", "Prices$1", "package-info"].map((name) => [`com/acme/${name}.class`, "x"]);
    const files = { "OSGI-INF/blueprint/a.xml": xml, ...Object.fromEntries(compiled) };
    const { message } = await rejection(box.deploy("orders.jar", await jarOf("com.acme.orders", "2", files)));
    expect(message).to.match(
      /2 Java classes[^]*com.acme.Prices, named at OSGI-INF\/blueprint\/a.xml:3\s.*com.acme.Helper/,
    );
    expect(await ask(box)).to.equal("old");
    const rewritten = {
      "com/acme/Prices.ts": 'export class Prices { quote() { return "new"; } }',
      "com/acme/Helper.ts": "",
    };
    await box.deploy("orders.jar", await jarOf("com.acme.orders", "2", { ...files, ...rewritten }));
    expect(await ask(box)).to.equal("new");
    expect((await rejection(box.deploy("half.jar", "PK"))).message).to.contain("is cut short");
  });
});

describe("a KAR", () => {
  const { start } = useContainers();
  const placeholders = '<cm:property-placeholder persistent-id="shop"/>';
  const shopKar = async (version, answer) =>
    karOf(
      `<repository>mvn:org.apache.camel.karaf/apache-camel/2.17.0/xml/features</repository>
      <feature name="shop" version="${version}">
        <feature version="2.17.0">camel-blueprint</feature>
        <configfile finalname="/etc/shop.cfg">mvn:com.acme/settings/1.0/cfg</configfile>
        <bundle>mvn:commons-lang/commons-lang/2.6</bundle>
        <bundle>wrap:mvn:org.postgresql/postgresql/42.0</bundle>
        <bundle>mvn:com.acme/orders/${version}</bundle>
      </feature>
      <feature name="extra" install="manual"><bundle>blueprint:mvn:com.acme/extra/1.0/xml</bundle></feature>`,
      {
        [`com.acme/orders/${version}`]: await ordersJar(version, answering("direct:in", answer, placeholders)),
        "com.acme/settings/1.0/cfg": "word = hello\n",
        "com.acme/extra/1.0/xml": answering("direct:extra", "extra"),
        "commons-lang/commons-lang/2.6": await jarOf("lang", "2.6", { "org/apache/Strings.class": "x" }),
      },
      { "resources/templates/note.txt": version },
    );
  const unpacked = (box) => readdirSync(join(box.home, "data/revisions")).filter((name) => name.startsWith("kar-"));

  it("installs its features from deploy/, keeps them through a restart, and takes them along when it goes", async () => {
    const home = temporaryFolder();
    const first = await start({ home });
    await first.deploy("shop-1.0.kar", await shopKar("1.0", "{{word}}"));
    expect([await ask(first), readFileSync(join(home, "templates/note.txt"), "utf8")]).to.eql(["hello", "1.0"]);
    expect(first.logged()).to.contain("mvn:commons-lang/commons-lang/2.6 is a Java library, and is left out");
    expect(await first.exec("kar:list")).to.match(/^KAR Name\n.*\nshop-1.0$/);
    await first.stop();
    const box = await start({ home });
    await box.exec("feature:install extra");
    expect([await ask(box), await ask(box, "direct:extra")]).to.deep.equal(["hello", "extra"]);
    await box.undeploy("shop-1.0.kar");
    expect(box.container.bundles.list().filter(({ name }) => /orders|extra/.test(name))).to.deep.equal([]);
  });

  it("gives way to its next version only if that can run, and comes back with a rollback", async () => {
    const box = await start();
    await box.deploy("shop-1.0.kar", await shopKar("1.0", "one"));
    const { id } = box.bundle("com.acme.orders");
    rmSync(join(box.home, "deploy/shop-1.0.kar"));
    expect((await rejection(box.deploy("shop-1.1.kar", await shopKar("1.1", "<broken>")))).message).to.contain(
      "routes.xml:3",
    );
    await box.container.deploy.sync();
    expect(await ask(box)).to.equal("one");
    await box.deploy("shop-1.1.kar", await shopKar("1.1", "two"));
    expect([await ask(box), box.bundle("com.acme.orders").id]).to.deep.equal(["two", id]);
    expect(await box.exec("kar:list"))
      .to.contain("shop-1.1")
      .and.not.contain("shop-1.0");
    await box.deploy("shop-1.1.kar", await shopKar("1.1", "rebuilt"));
    expect(await ask(box)).to.equal("rebuilt");
    await box.exec("deploy:rollback");
    expect(await ask(box)).to.equal("two");
  });

  it("is installed, upgraded and uninstalled by command, and needs its file no more", async () => {
    const box = await start();
    const folder = temporaryFolder({
      "shop-1.0.kar": await shopKar("1.0", "one"),
      "shop-1.1.kar": await shopKar("1.1", "two"),
    });
    expect((await rejection(box.exec(`install ${folder}/shop-1.0.kar`))).message).to.contain("kar:install");
    await box.exec(`kar:install --no-start ${folder}/shop-1.0.kar`);
    expect(box.bundle("com.acme.orders").state).to.not.equal("Active");
    await box.exec("kar:uninstall shop-1.0");
    expect(box.bundle("com.acme.orders")).to.equal(undefined);
    for (const version of ["1.0", "1.1"]) await box.exec(`kar:install ${folder}/shop-${version}.kar`);
    rmSync(folder, { recursive: true });
    await box.exec("feature:install extra");
    expect([await ask(box), await ask(box, "direct:extra")]).to.deep.equal(["two", "extra"]);
    expect(JSON.parse(await box.exec("kar:list --json")).map(({ name }) => name)).to.deep.equal(["shop-1.1"]);
    expect(unpacked(box).length).to.be.within(1, 2);
  });

  it("is created from a repository's features and those that they name, and runs with none of their files", async () => {
    const folder = temporaryFolder({
      "shop.xml": `<features name="shop"><repository>base/base.xml</repository>
        <feature name="orders" version="1.2" start-level="70"><details>Takes orders</details>
          <feature version="[1,2)">pricing</feature><feature>camel-core</feature>
          <config name="shop">word = a &lt; b\n  other = 2</config><configfile finalname="etc/notes.txt">notes.txt</configfile>
          <bundle>orders.xml</bundle><bundle>base/desk</bundle>
          <conditional><condition>pricing</condition><bundle start="false">idle.xml</bundle></conditional>
          <conditional><condition>absent</condition><feature>absent-extra</feature></conditional>
        </feature>
        <feature name="broken"><bundle>absent.xml</bundle></feature></features>`,
      "orders.xml": answering("direct:in", "{{word}}", '<cm:property-placeholder persistent-id="shop"/>'),
      "idle.xml": answering("direct:idle", "idle"),
      "notes.txt": "größe",
      "base/base.xml": `<features name="base"><feature name="pricing" version="1.1"><bundle>desk</bundle></feature></features>`,
      "base/desk/package.json": '{"name":"desk","version":"1.0.0"}',
      "base/desk/routes/desk.xml": answering("direct:desk", "desk"),
      "base/desk/tool.sh": "#!/bin/sh",
    });
    chmodSync(join(folder, "base/desk/tool.sh"), 0o755);
    const maker = await start();
    await maker.exec(`feature:repo-add ${folder}/shop.xml`);
    expect((await rejection(maker.exec("kar:create shop"))).message).to.match(/shop\.xml:\d+.*absent\.xml/);
    expect((await rejection(maker.exec("kar:create shop order"))).message).to.contain('Did you mean "orders"?');
    const { path, features } = JSON.parse(await maker.exec("kar:create shop orders --json"));
    expect(features).to.deep.equal(["orders/1.2.0", "pricing/1.1.0"]);
    expect(statSync(path).mode & 0o777).to.equal(0o600);
    rmSync(folder, { recursive: true });

    const box = await start();
    await box.deploy("shop.kar", readFileSync(path));
    expect(box.bundle("desk")).to.equal(undefined);
    await box.exec("feature:install orders");
    expect([await ask(box), await ask(box, "direct:desk")]).to.deep.equal(["a < b", "desk"]);
    expect(box.bundle("idle.xml").state).to.not.equal("Active");
    expect(readFileSync(join(box.container.home.root, "etc/notes.txt"), "utf8")).to.equal("größe");
    expect(await box.exec("feature:info orders")).to.contain("Takes orders");
    const revisions = join(box.container.home.data, "revisions");
    const tools = readdirSync(revisions, { recursive: true }).filter((name) => name.endsWith("tool.sh"));
    expect(new Set(tools.map((name) => statSync(join(revisions, name)).mode & 0o100))).to.deep.equal(new Set([0o100]));
    const again = JSON.parse(await box.exec("kar:create shop --json"));
    expect(await textsInZip(readFileSync(again.path))).to.deep.equal(await textsInZip(readFileSync(path)));
  });

  it("lists the classes of all its bundles, and installs nothing where its manifest says so", async () => {
    const box = await start();
    const withXml = await jarOf("a", "1", { "OSGI-INF/blueprint/a.xml": blueprint(""), "com/acme/A.class": "x" });
    const activated = await jarOf("b", "1", { "lib/b.jar": "x" }, { "Bundle-Activator": "com.acme.B" });
    const features =
      '<feature name="java"><bundle>mvn:com.acme/a/1</bundle><bundle>mvn:com.acme/b/1</bundle></feature>';
    const artifacts = { "com.acme/a/1": withXml, "com.acme/b/1": activated };
    const { message } = await rejection(box.deploy("java.kar", await karOf(features, artifacts)));
    expect(message).to.contain("a-1.jar: com.acme.A").and.contain("b-1.jar: com.acme.B, named at META-INF/MANIFEST.MF");
    const idle = { "META-INF/MANIFEST.MF": manifest({ "Karaf-Feature-Start": "false" }) };
    await box.deploy("java.kar", await karOf(features, artifacts, idle));
    expect((await rejection(box.exec("feature:install java"))).message).to.contain("com.acme.A");
    const overwriting = await karOf("", {}, { "resources/data/state.json": "{}" });
    expect((await rejection(box.deploy("data.kar", overwriting))).message).to.contain("own data/");
  });

  it("is checked with its bundles and its configuration", async () => {
    const cwd = temporaryFolder({
      "good.kar": await shopKar("1.0", "{{word}}"),
      "bad.kar": await shopKar("1.1", "{{other}}"),
    });
    const { stdout } = await serai(["check", "--json", "good.kar", "bad.kar"], { cwd });
    const errors = JSON.parse(stdout).map(({ problems }) => problems.filter(({ severity }) => severity === "error"));
    expect(errors[0]).to.deep.equal([]);
    expect(errors[1][0].message).to.match(/orders-1.1.jar\/OSGI-INF\/blueprint\/routes.xml:3.*other/);
  });
});
