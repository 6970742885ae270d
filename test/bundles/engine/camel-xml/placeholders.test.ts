import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { rejection, until, writeFiles } from "../../../support/index.ts";
import { blueprint, context, placesOf, route, spring } from "./files.ts";

describe("placeholders and imports in route files", () => {
  let box;
  const ask = async () => (await box.request("direct:in")).body;
  const says = (text, more = "") => context(more + route(`<setBody><constant>${text}</constant></setBody>`));
  const holding = (value) =>
    `<bean id="b" class="java.lang.String"><constructor-arg value="${value}"/></bean>${context(route("<setBody><simple>${ref:b}</simple></setBody>"))}`;
  const deploy = (xml, more = {}) =>
    box.deploy("app", {
      "META-INF/spring/a.xml": xml,
      "app.properties": "word = hi\nwhich=word\nboth={{word}} ${word}\n",
      ...more,
    });
  before(async () => {
    process.env.SERAI_TEST_WORD = "from {{the}} environment";
    box = await startContainer({ etc: { "site.cfg": "word = hi\n" } });
  });
  afterEach(async () => {
    for (const { name } of box.container.deploy.files()) await box.undeploy(name);
  });
  after(() => {
    delete process.env.SERAI_TEST_WORD;
    return box.stop();
  });

  const file = '<propertyPlaceholder id="p" location="classpath:app.properties,absent.properties;optional=true"/>';
  const configurer = (name) =>
    `<bean class="${name}"><property name="locations"><list><value>classpath:app.properties</value></list></property></bean>`;
  const styles = {
    "Camel's file": [spring(says("{{word}}", file)), "hi"],
    "nested keys and values": [spring(says("{{{{which}}}} {{both}}", file)), "hi hi hi"],
    defaults: [spring(says("{{other:a:b}}{{empty:}}{{?unset}}")), "a:b"],
    "the environment": [
      spring(says("{{env:SERAI_TEST_WORD}} {{env:SERAI_TEST_UNSET:x}}")),
      "from {{the}} environment x",
    ],
    "a default for a secret": [spring(says("{{secret:unset:x}}{{?secret:unset}}")), "x"],
    "a default for a bean's secret": [spring(holding("${secret:unset:x}")), "x"],
    "JSON, which is none": [spring(says('{"a":{"b":{"c":1}}}')), '{"a":{"b":{"c":1}}}'],
    "a file in etc/": [spring(says("{{word}}", '<propertyPlaceholder location="file:${karaf.etc}/site.cfg"/>')), "hi"],
    "Spring's element": [
      spring(
        `<context:property-placeholder location="classpath:app.properties"/>${holding("${word} ${other:x} ${${which}}")}`,
      ),
      "hi x hi",
    ],
    "Spring's configurer": [
      spring(configurer("org.springframework.beans.factory.config.PropertyPlaceholderConfigurer") + holding("${word}")),
      "hi",
    ],
    "Camel's bridge": [
      spring(configurer("org.apache.camel.spring.spi.BridgePropertyPlaceholderConfigurer") + says("{{word}}")),
      "hi",
    ],
    "Spring DM's configuration": [
      spring(`<osgix:cm-properties id="c" persistent-id="site"><prop key="word">no</prop><prop key="more">x</prop></osgix:cm-properties>
      <context:property-placeholder properties-ref="c"/>${holding("${word} ${more}")}`),
      "hi x",
    ],
    "a .cfg key in another letter case, over its default": [
      spring(`<osgix:cm-properties id="c" persistent-id="site"><prop key="Word">no</prop></osgix:cm-properties>
      <context:property-placeholder properties-ref="c"/>${holding("${Word}")}`),
      "hi",
    ],
    "Blueprint's own delimiters": [
      blueprint(`<ext:property-placeholder placeholder-prefix="$[" placeholder-suffix="]">
      <ext:default-properties><ext:property name="word" value="hi"/></ext:default-properties></ext:property-placeholder>${holding("$[word]")}`),
      "hi",
    ],
  };
  for (const [style, [xml, expected]] of Object.entries(styles)) {
    it(`fills ${style}`, async () => {
      await deploy(xml);
      expect(await ask()).to.equal(expected);
    });
  }

  it("redeploys when a cm:property-placeholder's configuration changes", async () => {
    await box.deploy(
      "cm.xml",
      blueprint(`<cm:property-placeholder persistent-id="com.acme.shop" update-strategy="reload">
      <cm:default-properties><cm:property name="word" value="default"/></cm:default-properties></cm:property-placeholder>${says("{{word}}")}`),
    );
    expect(await ask()).to.equal("default");
    await box.exec("config:property-set -p com.acme.shop word edited");
    expect(await ask()).to.equal("edited");
  });

  it("waits for a missing value, which the bundle's own configuration may give", async () => {
    expect((await rejection(box.deploy("needy.xml", says("{{word}}")))).message).to.include(
      'Set "word" in etc/needy.cfg',
    );
    await box.exec("config:property-set -p needy word given");
    expect(await until(ask)).to.equal("given");
  });

  it("only waits when a named endpoint lacks a value", async () => {
    const error = await rejection(
      box.deploy(
        "sized.xml",
        spring(context(`<endpoint id="e" uri="seda:a?size=\${size}"/>${route('<to ref="e"/>')}`)),
      ),
    );
    expect([...new Set(error.problems.map(({ code }) => code))]).to.deep.equal(["REFERENCE_MISSING"]);
  });

  it("refuses a placeholder that refers to itself", async () => {
    const error = await rejection(deploy(spring(says("{{a}}", file)), { "app.properties": "a={{b}}\nb={{a}}" }));
    expect(error.message).to.include("a -> b -> a");
  });

  it("imports beside the file and from the bundle's root, each file once", async () => {
    await deploy(spring('<import resource="b.xml"/><import resource="classpath:parts/*.xml"/>'), {
      "META-INF/spring/b.xml": spring(
        '<import resource="a.xml"/><context:property-placeholder location="app.properties"/>',
      ),
      "parts/c.xml": spring(holding("${word}")),
    });
    expect(await ask()).to.equal("hi");
  });

  it("imports from etc/ into a lone file, and says what is missing or would run twice", async () => {
    writeFiles(box.home, { "etc/common.xml": spring(says("common")) });
    await box.deploy("lone.xml", spring('<import resource="common.xml"/>'));
    expect(await ask()).to.equal("common");
    expect(
      placesOf(await rejection(box.deploy("gone.xml", spring('\n<import resource="absent.xml"/>')))),
    ).to.deep.equal(["2 REFERENCE_MISSING"]);
    expect((await rejection(box.deploy("twice.xml", spring('<import resource="lone.xml"/>')))).message).to.include(
      "would run twice",
    );
  });
});
