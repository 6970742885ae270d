import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { outlineOfSource } from "../../shell/migrate/java/source.ts";
import { useContainers } from "../core/support.ts";
import { rejection, temporaryFolder } from "../support/index.ts";
import { blueprint, context, jarOf, karOf } from "../support/java-archives.ts";
import { route } from "../support/route-xml.ts";
import { serai } from "../support/serai.ts";
import { zipOf } from "../support/zip.ts";

const pom = (name, more = "") => `<project><artifactId>${name}</artifactId>${more}</project>`;

async function migrate(files) {
  const home = join(temporaryFolder(), "home");
  const { code, stdout, stderr } = await serai(["migrate", temporaryFolder(files), "--into", home]);
  expect(code, stderr).to.equal(0);
  const read = (path) => readFileSync(join(home, path), "utf8");
  return { home, stdout, read, report: read("MIGRATION.md"), list: (path) => readdirSync(join(home, path)).sort() };
}

describe("serai migrate", () => {
  const { start } = useContainers();

  it("turns a Maven project into a home that starts once its skeletons are written", async () => {
    const xml = blueprint(`<cm:property-placeholder persistent-id="shop"/>
      <bean id="prices" class="com.acme.Prices"><property name="factor" value="\${factor}"/></bean>
      <!-- <bean id="old" class="com.acme.Rounding"/> -->
      ${context(route("direct:in", '<bean ref="prices" method="quote"/><transform><simple>${body} v${project.version}</simple></transform>'))}`);
    const { home, stdout, read, report, list } = await migrate({
      "pom.xml": pom(
        "shop",
        "<version>1.2-SNAPSHOT</version><build><resources><resource><filtering>true</filtering></resource></resources></build>",
      ),
      "orders/pom.xml": pom("orders"),
      "orders/src/main/resources/OSGI-INF/blueprint/routes.xml": xml,
      "orders/src/main/java/com/acme/Prices.java": `package com.acme;
        public class Prices {
          public void setFactor(int factor) { this.factor = factor; }
          public int getFactor() { return factor; }
          public String quote(@XPath("/order/@sku") String sku, @Header("count") Integer in) { return "}"; }
        }`,
      "orders/src/main/java/com/acme/Rounding.java": "package com.acme; class Rounding {}",
      "orders/src/main/java/com/acme/Nightly.java":
        "package com.acme;\n@Component\npublic class Nightly extends RouteBuilder {}",
      "orders/src/test/resources/OSGI-INF/blueprint/test.xml": "<broken",
      "orders/target/classes/OSGI-INF/blueprint/routes.xml": "<broken",
      "other/pom.xml": pom("other"),
      "other/src/main/java/com/acme/Prices.java": "package com.acme; public class Prices { public void other() {} }",
      "features/pom.xml": pom("features"),
      "features/src/main/resources/features.xml": `<features><feature name="shop">
        <config name="shop">factor = 3</config>
        <configfile finalname="/etc/gone.cfg">mvn:com.acme/gone/1/cfg</configfile></feature></features>`,
    });
    expect(stdout).to.contain("1 bundle from a project. Left: 2 classes to write, 0 errors, 1 note.");
    expect([list("deploy"), list("deploy/orders/com/acme")]).to.deep.equal([["orders"], ["Prices.ts"]]);
    expect(report)
      .to.contain(
        "Prices.ts | deploy/orders/OSGI-INF/blueprint/routes.xml:4 | orders/src/main/java/com/acme/Prices.java:2 |",
      )
      .and.contain("| com.acme.Nightly | orders/src/main/java/com/acme/Nightly.java:3 | It builds routes.")
      .and.contain("features.xml:3 | mvn:com.acme/gone/1/cfg was not found.");
    const path = "deploy/orders/com/acme/Prices.ts";
    expect(read(path)).to.contain("factor?: number;").and.contain("quote(sku: string, in_: number): string {");

    const box = await start({ home });
    expect(await box.exec("bundle:diag orders")).to.contain("com.acme.Prices is still a skeleton");
    await rejection(box.request("direct:in", { body: "<order/>" }));
    const written = read(path)
      .replace(/throw new Error.*/, "return `${sku} ${this.factor * in_}`;")
      .replace(/throw new Problem.*/, "");
    writeFileSync(join(home, path), written);
    await box.container.deploy.sync();
    const { body } = await box.request("direct:in", { body: '<order sku="A"/>', headers: { count: 2 } });
    expect([body, box.bundle("orders").version]).to.deep.equal(["A 6 v1.2-SNAPSHOT", "1.2.0-SNAPSHOT"]);
  });

  it("keeps Groovy scripts as they are, and writes a skeleton for the class that one calls", async () => {
    const { read, report } = await migrate({
      "pom.xml": pom("shop"),
      "src/main/groovy/Tax.groovy": "class Tax { static rate(order) { 0.2 } }",
      "src/main/resources/total.groovy": "body.sum()",
      "src/main/resources/OSGI-INF/blueprint/shop.xml": blueprint(
        context(route("direct:in", "<setBody><groovy>Tax.rate(body)</groovy></setBody>")),
      ),
    });
    expect(read("deploy/shop/total.groovy")).to.equal("body.sum()");
    expect(read("deploy/shop/Tax.ts")).to.contain("static rate(");
    expect(report).not.to.contain("total.groovy");
  });

  it("carries application.yml without its profiles, and writes a class for a route builder that is a bean", async () => {
    const { read, report } = await migrate({
      "pom.xml": pom("boot"),
      "src/main/resources/application.yml":
        "shop:\n  version: 1.10\n  hosts: [a, b]\n  folder: 'C:\\in'\n  url: ${shop.version}/${ZONE:eu}\n---\nspring.profiles: test\nshop.version: 2\n",
      "src/main/resources/application.properties": "size=3\n",
      "src/main/resources/camel-context.xml": `<beans xmlns="http://www.springframework.org/schema/beans"><bean id="more" class="com.acme.More"/>
        <camelContext xmlns="http://camel.apache.org/schema/spring">${route("direct:a", '<log message="{{shop.url}} {{size}}"/>')}</camelContext></beans>`,
      "src/main/java/com/acme/More.java": "package com.acme; public class More extends RouteBuilder {}",
    });
    expect(read("etc/boot.cfg").split("\n")).to.deep.equal([
      "shop.version=1.10",
      "shop.hosts[0]=a",
      "shop.hosts[1]=b",
      "shop.folder=C:\\\\in",
      "shop.url=${shop.version}/${env:ZONE:-eu}",
      "size=3",
      "",
    ]);
    expect(read("deploy/boot/com/acme/More.ts")).to.contain("export const routes").and.contain("export class More");
    expect(report).to.contain("0 errors").and.contain("settings for a profile");
  });

  it("finds what Spring Boot would load, and reports the errors behind the skeletons", async () => {
    const { read, report } = await migrate({
      "pom.xml": pom("boot"),
      "src/main/resources/application.properties": "host=${db.host:localhost}\nurl=${host}/x\n",
      "src/main/resources/spring/camel-context.xml": `<beans xmlns="http://www.springframework.org/schema/beans">
        <bean id="audit" class="org.library.Audit" init-method="open"><property name="level" value="1"/></bean>
        <camelContext xmlns="http://camel.apache.org/schema/spring"><package>com.acme.routes</package>
          ${route("direct:a", '<process ref="audit"/><to uri="bean:stamper?method=stamp"/><log message="{{url}}"/>')}
          ${route("jcr:Order", '<throwException exceptionType="com.acme.SoldOut" message="x"/>')}
          ${route("cxfrs:/api?resourceClasses=com.acme.Api", '<to uri="log:x"/>')}
        </camelContext></beans>`,
      "src/main/java/com/acme/Stamper.java":
        "package com.acme; @Component public class Stamper { public void stamp(Exchange e) {} }",
      "src/main/java/com/acme/SoldOut.java": "package com.acme; public class SoldOut extends RuntimeException {}",
      "src/main/java/com/acme/routes/More.java": "package com.acme.routes; public class More extends RouteBuilder {}",
      "src/main/java/com/acme/Api.java": `package com.acme; @Path("/orders") @Produces(MediaType.APPLICATION_JSON)
        public interface Api { @GET @Path("/{id}") Order find(@PathParam("id") long id, @Context UriInfo uri); }`,
    });
    const skeleton = (name) => read(`deploy/boot/${name}.ts`);
    expect(read("etc/boot.cfg")).to.equal("host=${env:DB_HOST:-localhost}\nurl=${host}/x\n");
    expect(skeleton("org/library/Audit"))
      .to.contain("level?: unknown")
      .and.contain("open(")
      .and.contain("process(x: Exchange)");
    expect(skeleton("com/acme/Stamper")).to.contain('stamp: ["exchange"]');
    expect(skeleton("com/acme/SoldOut")).to.contain("extends Error {}").and.not.contain("throw");
    expect(skeleton("com/acme/routes/More")).to.contain("export const routes").and.contain("still a skeleton");
    expect(skeleton("com/acme/Api")).to.contain(
      'find: { method: "GET", path: "/{id}", parameters: [{ path: "id", type: "long" }] }',
    );
    expect(report)
      .to.contain("4 classes to write, 1 error")
      .and.match(/camel-context.xml:5 \| COMPONENT_UNKNOWN \|.*jcr:/);
  });

  it("takes from a Karaf home what is deployed and installed, and not what Karaf came with", async () => {
    const definitions = (uri) => ({ "OSGI-INF/blueprint/a.xml": blueprint(context(route(uri, '<to uri="log:x"/>'))) });
    const kar = await karOf('<feature name="k"><config name="k">password = hunter22</config></feature>', {
      "com.acme/packed/1": await jarOf("packed", "1", definitions("direct:packed")),
    });
    const { home, report, list } = await migrate({
      "etc/config.properties": "",
      "etc/users.properties": "karaf = karaf",
      "etc/org.apache.karaf.management.cfg": "rmiRegistryPort = 1099",
      "etc/com.acme.cfg": "a = b",
      "etc/org.apache.cxf.osgi.cfg": "org.apache.cxf.servlet.context = /services",
      "etc/org.apache.cxf.http.conduits-crm.cfg": "client.ReceiveTimeout = 1000",
      "etc/order.xsl": "<xsl/>",
      "deploy/plain.xml": blueprint(context(route("direct:plain", '<to uri="log:x"/>'))),
      "deploy/lone.xml": blueprint('<bean id="a" class="com.acme.Lone"/>'),
      "deploy/shop.kar": kar,
      "deploy/driver.jar": await zipOf({ "org/db/Driver.class": "x" }),
      "deploy/half.jar": "PK",
      "data/cache/bundle7/version0.0/bundle.jar": await jarOf(
        "org.apache.karaf.shell",
        "4",
        definitions("direct:karaf"),
      ),
      "data/cache/bundle80/version0.0/bundle.jar": await jarOf("installed", "1", definitions("direct:old")),
      "data/cache/bundle80/version1.0/bundle.jar": await jarOf("installed", "2", definitions("direct:new")),
    });
    expect(list("deploy")).to.deep.equal(["installed", "lone", "packed", "plain.xml"]);
    expect(list("etc")).to.deep.equal([
      "com.acme.cfg",
      "features.cfg",
      "k.cfg",
      "order.xsl",
      "org.apache.cxf.http.conduits-crm.cfg",
      "org.apache.cxf.osgi.cfg",
    ]);
    expect(list("")).to.deep.equal(["MIGRATION.md", "deploy", "etc"]);
    expect(statSync(join(home, "etc/k.cfg")).mode & 0o077).to.equal(0);
    for (const text of [
      "lone/com/acme/Lone.ts | deploy/lone/routes/lone.xml:3",
      "jaas:user-add",
      "as an http:conduit",
      "half.jar | It is no zip",
      "driver 0.0.0 has no",
    ])
      expect(report).to.contain(text);
    const box = await start({ home });
    expect(box.states()).to.include({ installed: "Active", packed: "Active", "plain.xml": "Active", lone: "Failure" });
    expect(box.bundle("installed").version).to.equal("2.0.0");
  });

  it("takes from a WSO2 home its configuration, archives and data sources", async () => {
    const server = "repository/deployment/server";
    const sequence = (name, inside) =>
      `<sequence xmlns="http://ws.apache.org/ns/synapse" name="${name}">\n${inside}</sequence>`;
    const { read, report, list } = await migrate({
      [`${server}/synapse-configs/default/sequences/main.xml`]: sequence(
        "main",
        '<class name="com.acme.Enrich"><property name="rate" value="2"/></class>',
      ),
      [`${server}/carbonapps/Orders_1.0.0.car`]: await zipOf({
        "audit_1.0.0/audit-1.0.0.xml": sequence("audit", "<log/>"),
      }),
      [`${server}/synapse-libs/shop.zip`]: await zipOf({
        "connector.xml": '<connector><component name="shop" package="com.acme"/></connector>',
      }),
      [`${server}/dataservices/stock.dbs`]:
        '<data name="Stock"><config><property name="carbon_datasource_name">shop</property></config></data>',
      "conf/trust.jks": "store",
      "conf/deployment.toml":
        '[[external_vault]]\nname = "hashicorp" # required\naddress = "https://vault.example"\nrootToken = "$env{TOKEN}"\nengineVersion = 1\ntrustStoreFile = "${carbon.home}/conf/trust.jks"\n[other]\nnamespace = "x"',
      "conf/datasources/master-datasources.xml": `<datasources><datasource><name>WSO2_CARBON_DB</name></datasource>
        <datasource><name>shop</name><definition><configuration><url>jdbc:postgresql://db.example/shop</url>
        <username>shop</username></configuration></definition></datasource></datasources>`,
    });
    expect([list("deploy"), list("etc")]).to.deep.equal([
      ["Orders", "shop.zip", "stock.dbs", "synapse-config"],
      ["datasource-shop.cfg", "features.cfg", "hashicorp-vault.cfg", "trust.jks"],
    ]);
    expect(read("etc/hashicorp-vault.cfg")).to.equal(
      "address = https://vault.example\nrootToken = ${env:TOKEN}\nengineVersion = 1\ntrust = etc/trust.jks\n",
    );
    expect(read("etc/datasource-shop.cfg")).to.equal("url = jdbc:postgresql://db.example/shop\nuser = shop\n");
    expect(read("etc/features.cfg")).to.match(/^featuresBoot.*, synapse$/m);
    expect(read("deploy/synapse-config/com/acme/Enrich.ts"))
      .to.contain("rate?:")
      .and.contain("mediate(x: Exchange): boolean");
    expect(report).to.contain("1 class to write, 0 errors");
  });

  it("writes over nothing, and leaves nothing behind where it finds nothing", async () => {
    const cwd = temporaryFolder({ "java/pom.xml": pom("java"), "taken/file": "" });
    const [taken, empty] = await Promise.all([
      serai(["migrate", "java", "--into", "taken"], { cwd }),
      serai(["migrate", "java"], { cwd }),
    ]);
    expect([taken.code, empty.code]).to.deep.equal([1, 1]);
    expect(taken.stderr).to.contain("is not empty");
    expect(empty.stderr).to.contain("has no Camel, Blueprint, Spring or Synapse definitions");
    expect([existsSync(join(cwd, "taken/file")), existsSync(join(cwd, "java-serai"))]).to.deep.equal([true, false]);
  });

  it("reads signatures past comments, texts, annotations, generics and nested classes", () => {
    const source = `/** class Odd { public void no() {} } */
      @SuppressWarnings({ "a", ")" }) public final class Odd<T extends Comparable<T>> extends Base<T> implements Processor {
        private static final Map<String, String> TABLE = new HashMap<>() {{ put("{", "}"); }};
        static { setUp(); }
        public static class Inner { public void inner() {} }
        void hidden() {}
        @Handler public <K> Map<K, List<T>> pair(final Map<K, T> map, @Header(value = "a,b") String[] names, int... rest) throws X { char c = '{'; }
      }`;
    const { supertypes, methods } = outlineOfSource(source, "Odd");
    expect(supertypes).to.deep.equal(["Base", "Processor"]);
    expect(methods.map(({ name, returns, line }) => [name, returns, line])).to.deep.equal([
      ["pair", "Map<K,List<T>>", 7],
    ]);
    expect(methods[0].parameters.map(({ name, type }) => `${type} ${name}`)).to.eql([
      "Map<K,T> map",
      "String[] names",
      "int... rest",
    ]);
    expect(outlineOfSource(source, "Inner").methods[0].name).to.equal("inner");
  });
});
