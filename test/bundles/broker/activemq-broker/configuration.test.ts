import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect } from "chai";
import { rejection, seraiProgram, temporaryFolder, until } from "../../../support/index.ts";
import { brokerXml, policies, startBroker, stopBrokers, virtual } from "./support.ts";

const connectors = (...uris) =>
  `<transportConnectors>${uris.map((uri, n) => `<transportConnector name="c${n}" uri="${uri}"/>`).join("")}</transportConnectors>`;

const SPRING = `<beans xmlns="http://www.springframework.org/schema/beans" xmlns:amq="http://activemq.apache.org/schema/core">
  <bean class="org.springframework.beans.factory.config.PropertyPlaceholderConfigurer">
    <property name="locations"><value>file:\${activemq.conf}/credentials.properties</value></property>
  </bean>
  <amq:broker brokerName="east" dataDirectory="\${activemq.data}" useJmx="false">
    <amq:persistenceAdapter><amq:kahaDB directory="\${activemq.data}/kahadb"/></amq:persistenceAdapter>
    <amq:plugins>
      <amq:simpleAuthenticationPlugin anonymousAccessAllowed="true">
        <amq:users><amq:authenticationUser username="app" password="\${app.password}" groups="users, admins"/></amq:users>
      </amq:simpleAuthenticationPlugin>
      <amq:authorizationPlugin><amq:map><amq:authorizationMap>
        <amq:authorizationEntries><amq:authorizationEntry queue="A.>,B" read="users" write="users,admins"/></amq:authorizationEntries>
      </amq:authorizationMap></amq:map></amq:authorizationPlugin>
    </amq:plugins>
    <amq:sslContext><amq:sslContext keyStore="classpath:broker.p12" keyStorePassword="\${app.password}"/></amq:sslContext>
    <amq:transportConnectors><amq:transportConnector name="tls" uri="stomp+nio+ssl://[::1]:\${port:-4000}?needClientAuth=true"/></amq:transportConnectors>
  </amq:broker>
  <import resource="jetty.xml"/>
</beans>`;

const BLUEPRINT = `<blueprint xmlns="http://www.osgi.org/xmlns/blueprint/v1.0.0" xmlns:cm="http://aries.apache.org/blueprint/xmlns/blueprint-cm/v1.1.0">
  <cm:property-placeholder persistent-id="site">
    <cm:default-properties><cm:property name="name" value="default"/><cm:property name="queue" value="orders"/></cm:default-properties>
  </cm:property-placeholder>
  ${brokerXml('<destinations><queue physicalName="${queue}"/><topic physicalName="news"/></destinations>', 'brokerName="${name}"')}
</blueprint>`;

describe("etc/activemq-broker.xml", () => {
  afterEach(stopBrokers);

  it("starts as a template with five connectors on loopback, and no warning", async () => {
    const b = await startBroker(null);
    expect(b.broker.configuration.connectors.map(({ scheme, host, port }) => `${scheme} ${host} ${port}`)).to.eql([
      "tcp 127.0.0.1 61616",
      "stomp 127.0.0.1 61613",
      "mqtt 127.0.0.1 1883",
      "amqp 127.0.0.1 5672",
      "sqs 127.0.0.1 9324",
    ]);
    expect(await b.box.exec("log:display")).not.to.match(/WARN|ERROR/);
  });

  it("may be Spring's, with placeholders, and says what has no effect", async () => {
    const b = await startBroker(SPRING, { etc: { "credentials.properties": "app.password=s3cret" } });
    const {
      brokerName,
      users,
      anonymous,
      authorization,
      sslContext,
      connectors: [connector],
    } = b.broker.configuration;
    expect([brokerName, users, anonymous.name]).to.eql([
      "east",
      [{ name: "app", password: "s3cret", roles: ["users", "admins"] }],
      "anonymous",
    ]);
    expect(authorization.map(({ destination, write }) => [destination.name, write])).to.eql([
      ["A.>", ["users", "admins"]],
      ["B", ["users", "admins"]],
    ]);
    expect(sslContext.keyStore).to.equal(join(b.box.home, "etc/broker.p12"));
    expect(connector).to.deep.include({ scheme: "stomp+nio+ssl", host: "::1", port: 4000 });
    expect(await b.box.exec("log:display"))
      .to.include("dataDirectory of <broker> has no effect")
      .and.include("<kahaDB> has no effect")
      .and.include("<import> beside");
  });

  it("may be Blueprint's, and follows its .cfg file", async () => {
    const b = await startBroker(BLUEPRINT, { etc: { "site.cfg": "name = west" } });
    expect([b.broker.configuration.brokerName, b.broker.admin.destinations().map(({ name }) => name)]).to.eql([
      "west",
      ["orders", "news"],
    ]);
    await b.box.container.config.set("site", { name: "north" });
    expect(b.broker.configuration.brokerName).to.equal("north");
  });

  it("applies an edit to the running core, whose consumers and memory stay", async () => {
    const b = await startBroker();
    const seen = [];
    await b.broker.watchConfiguration((configuration) => seen.push(configuration.connectors.length));
    const listener = b.listen("Group.A.news");
    await b.send("q", "in memory", { persistent: false });
    await b.edit(brokerXml(virtual('<virtualTopic name=">" prefix="Group.*."/>') + connectors("stomp://127.0.0.1:0")));
    await b.send("topic://news", "x");
    expect([await listener.got(1), b.holds("q"), seen]).to.eql([["x"], ["in memory"], [0, 1]]);
    await b.box.container.bundles.stop([b.file().id]);
    await until(() => seen.length === 3);
    expect(seen).to.eql([0, 1, 0]);
  });

  it("refuses a faulty edit with its place, and keeps the old settings, over a restart too", async () => {
    const b = await startBroker(brokerXml("", 'brokerName="good"'));
    const faults = [
      [virtual('<virtualTopic name="T" selectorAwre="true"/>'), 'Did you mean "selectorAware"?'],
      [policies('<policyEntry queue=">" prioritisedMessages="true"/>'), 'Did you mean "prioritizedMessages"?'],
      [policies('<policyEntry queue=">" memoryLimit="lots"/>'), "must be a size"],
      [policies('<policyEntry prioritizedMessages="true"/>'), "needs a queue or a topic"],
      ["<transportConnector/>", 'Did you mean "transportConnectors"?'],
      [connectors("tcp://localhost"), "scheme://host:port"],
      [connectors("stopm://localhost:1"), 'Did you mean "stomp"?'],
      [connectors("tcp://localhost:1", "stomp://localhost:1"), "the same address"],
      [connectors("tcp://localhost:${nowhere}"), "has no value"],
      ['<networkConnectors><networkConnector uri="static:(tcp://other:1)"/></networkConnectors>', "joins no network"],
      ["<persistenceAdapter><jdbcPersistenceAdapter/></persistenceAdapter>", "shares its store with no other"],
      ['<plugins><bean class="com.acme.Guard"/></plugins>', "<bean> is not supported inside <plugins>"],
      [
        virtual(
          '<compositeQueue name="c"><forwardTo><filteredDestination queue="q" selector="a =="/></forwardTo></compositeQueue>',
        ),
        "is wrong at character 4",
      ],
      ["<destinations></plugins>", "not well-formed"],
    ];
    for (const [inside, words] of faults) {
      await b.edit(brokerXml(inside, 'brokerName="bad"'));
      const problem = b.file().update?.problems.find(({ severity }) => severity === "error");
      expect(`${problem?.message} ${problem?.hint}`, inside).to.include(words);
      expect([problem.at.line, b.broker.configuration.brokerName], inside).to.eql([2, "good"]);
    }
    expect((await b.restart()).broker.configuration.brokerName).to.equal("good");
  });

  it("goes back when a protocol cannot take the edit", async () => {
    const b = await startBroker(brokerXml("", 'brokerName="good"'));
    let applied;
    await b.broker.watchConfiguration(({ brokerName }) => {
      applied = brokerName;
      if (applied === "bad") throw new Error("The port is taken.");
    });
    await b.edit(brokerXml("", 'brokerName="bad"'));
    expect([applied, b.broker.configuration.brokerName]).to.eql(["good", "good"]);
    expect(await b.box.exec("bundle:diag")).to.include("The port is taken.");
  });

  it("is the only broker: another in deploy/ is told where to go, yet passes a check", async () => {
    const b = await startBroker();
    expect((await rejection(b.box.deploy("mine.xml", BLUEPRINT))).message).to.include("Move this <broker> there");
    const folder = temporaryFolder({ "mine.xml": BLUEPRINT });
    expect(
      JSON.parse(execFileSync(process.execPath, [seraiProgram, "check", "--json", "mine.xml"], { cwd: folder }))[0]
        .problems,
    ).to.eql([]);
  });
});
