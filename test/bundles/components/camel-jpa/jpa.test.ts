// What stands around jpa:. test/interop compares its queries and results with Hibernate's.
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { emptyDatabase } from "../../../support/embedded-database.ts";
import { persistenceXml, SHOP } from "../../../support/entities.ts";
import { keepsEntities } from "../../../support/entity-suite.ts";
import { rejection, until } from "../../../support/index.ts";
import { context, route, sourceIn, to } from "../../../support/sql.ts";

const ORM = "org.springframework.orm.jpa";
const TAG =
  'export class Tag { static jpa = { fields: { id: { type: "String", id: true, generated: "uuid" }, label: "String" } }; }';

describe("jpa:", function () {
  this.timeout(90_000);
  let box;
  const rows = async (sql) => (await sourceIn(box).query(sql)).rows;
  const send = async (body, headers) => (await box.request("direct:in", { body, headers })).body;

  before(async () => {
    box = await startContainer({ etc: { "datasource-db.cfg": `url = ${await emptyDatabase()}\n` } });
  });
  after(() => box.stop());

  describe("persistence units", () => {
    afterEach(() => box.undeploy("tags"));

    it("needs no persistence.xml beside Spring's factory, and keeps idempotent keys in Hibernate's table", async () => {
      await rows("create sequence camel_messageprocessed_seq increment 50");
      await rows(
        "create table camel_messageprocessed (id bigint primary key, processorName text, messageId text, createdAt timestamp)",
      );
      const beans = `<bean id="factory" class="${ORM}.LocalContainerEntityManagerFactoryBean">
          <property name="dataSource" ref="db"/><property name="packagesToScan" value="com.acme"/>
          <property name="jpaVendorAdapter"><bean class="${ORM}.vendor.HibernateJpaVendorAdapter"><property name="generateDdl" value="true"/></bean></property>
        </bean>
        <bean id="manager" class="${ORM}.JpaTransactionManager"><property name="entityManagerFactory" ref="factory"/></bean>
        <bean id="keys" class="org.apache.camel.processor.idempotent.jpa.JpaMessageIdRepository">
          <constructor-arg ref="factory"/><constructor-arg value="tags"/></bean>`;
      const once = `<idempotentConsumer idempotentRepository="keys"><simple>\${body[label]}</simple>${to("jpa:com.acme.Tag")}</idempotentConsumer>`;
      await box.deploy("tags", { "routes.xml": context(route("direct:in", once), beans), "com/acme/Tag.ts": TAG });
      expect((await send({ label: "red" })).id).to.have.length(36);
      await send({ label: "red" });
      expect(await rows("delete from tag returning label")).to.eql([{ label: "red" }]);
    });

    it("serves routes in TypeScript, and leaves a header's text as it is", async () => {
      const index = `import { from } from "caravanserai/routes";
        export const routes = [from("direct:in").to("jpa:Tag").to("jpa:Tag?namedQuery=labelled&outputTarget=found").setBody((x) => x.headers.get("found"))];`;
      const queries =
        '<entity-mappings><named-query name="labelled"><query>select t.label from Tag t where t.label = :label</query></named-query></entity-mappings>';
      await box.deploy("tags", {
        "index.ts": index,
        "Tag.ts": TAG,
        "META-INF/persistence.xml": persistenceXml(),
        "META-INF/orm.xml": queries,
      });
      expect(await send({ label: "${id}" }, { CamelJpaParameters: { label: "${id}" } })).to.eql(["${id}"]);
    });

    it("keeps what a toD puts into a query or a parameter as text", async () => {
      const query = "select t.label from Tag t where t.label = '${header.label}' and t.label = :same";
      const steps = `${to("jpa:Tag")}<toD uri="jpa:Tag?query=${query}&amp;parameters.same=\${header.label}"/>`;
      const unit = { "Tag.ts": TAG, "META-INF/persistence.xml": persistenceXml() };
      await box.deploy("tags", { "routes.xml": context(route("direct:in", steps)), ...unit });
      const label = "Ann's ${id} & co";
      expect(await send({ label }, { label })).to.eql([label]);
    });

    it("takes an id back when the database refuses the commit, so that the object can be sent again", async () => {
      const unit = { "Tag.ts": TAG, "META-INF/persistence.xml": persistenceXml() };
      const routes = context(route("direct:in", `<transacted/>${to("jpa:Tag?usePersist=true")}`));
      await box.deploy("tags", { "routes.xml": routes, ...unit });
      await rows("delete from tag; alter table tag add constraint once unique (label) initially deferred");
      await send({ label: "twice" });
      const again = { label: "twice" };
      await rejection(send(again));
      await rows("alter table tag drop constraint once");
      expect((await send(again)).id).to.have.length(36);
    });

    it("has a route wait for another bundle's unit", async () => {
      await box.deploy("user.xml", context(route("direct:in", to("jpa:com.acme.Tag")))).catch(() => undefined);
      expect(await box.exec("bundle:diag")).to.include("There is no persistence unit with the entity Tag.");
      const unit = persistenceXml(
        "<jta-data-source>osgi:service/javax.sql.DataSource/(osgi.jndi.service.name=db)</jta-data-source>",
      );
      await box.deploy("tags", { "com/acme/Tag.ts": TAG, "META-INF/persistence.xml": unit });
      await until(() => send({ label: "far" }).catch(() => false), "the route");
      await box.undeploy("user.xml");
    });
  });

  describe("on the embedded database", () => keepsEntities(() => box));

  describe("refuses", () => {
    afterEach(() => box.undeploy("wrong").catch(() => undefined));
    const refusal = async (uri, files = {}) => {
      const all = { "routes.xml": context(`\n${route("direct:in", to(uri))}`), "Shop.ts": SHOP, ...files };
      return (await rejection(box.deploy("wrong", all))).message;
    };
    const layout = (before, after) => ({ "Shop.ts": SHOP.replace(before, after) });
    const unit = (text) => ({ "META-INF/persistence.xml": text });
    const CASES = [
      [
        "jpa:Note?query=select n from Note n where n.txt = 1",
        {},
        /routes.xml:3.*character 28.*no field "txt"[^]*"text"/,
      ],
      ["jpa:Note?query=select new a.B(n.id) from Note n", {}, /character 8.*select new is not supported/],
      ["jpa:Note?query=from Note n limit 3", {}, /"limit 3": this is not supported/],
      ["jpa:Note?query=from Order o where o.state = LOST", {}, /"LOST" is not one of NEW/],
      ["jpa:Note?query=delete from Order o where o.customer.vip = true", {}, /cannot join/],
      ["jpa:Note?query=from Order o join fetch o.lines l where l.sku = 'a'", {}, /always loaded whole/],
      ["jpa:Note?namedQuery=inStat", {}, /no named query "inStat"[^]*"inState"/],
      ["jpa:Note?usePersit=true", {}, /no option "usePersit"[^]*"usePersist"/],
      ["jpa:Nite", {}, /Nite is no entity[^]*"Note"/],
      ["jpa:Note", layout("o.state =", "o.stat ="), /Shop.ts:19.*no field "stat"/],
      ["jpa:Note", layout("manyToOne: Customer", "manyToMany: Customer"), /"manyToMany"[^]*join table an entity/],
      ["jpa:Note", layout('name: "String", step', 'name: { type: "int", id: true }, step'), /exactly one field/],
      ["jpa:Note", unit(persistenceXml("<class>a.Gone</class>")), /persistence.xml:2.*a.Gone/],
      ["jpa:Note", unit(persistenceXml("", "drop")), /never dropped/],
      [
        "jpa:Note",
        unit(persistenceXml().replace("hbm2ddl.auto", "physical_naming_strategy")),
        /naming_strategy is not supported/,
      ],
      [
        "jpa:Note",
        { ...unit(persistenceXml("", "validate")), ...layout("step: ", "stop: ") },
        /no column stop for Job.stop/,
      ],
    ];
    for (const [uri, files, expected] of CASES)
      it(String(expected), async () => expect(await refusal(uri, files)).to.match(expected));
  });
});
