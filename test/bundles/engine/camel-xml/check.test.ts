import { spawnSync } from "node:child_process";
import { expect } from "chai";
import { seraiProgram, temporaryFolder } from "../../../support/index.ts";
import { blueprint, context, route, spring } from "./files.ts";

const serving = (address) => route('<log message="x"/>', `jetty:http://${address}`);
const api = (name) =>
  `<api xmlns="http://ws.apache.org/ns/synapse" name="${name}" context="/a"><resource methods="GET"><inSequence><respond/></inSequence></resource></api>`;

describe("serai check on route files", () => {
  const folder = temporaryFolder({
    "user.xml": blueprint(`<reference id="g" interface="acme.Greeter"/>${context(route('<bean ref="g"/>'))}`),
    "provider.xml": blueprint('<bean id="g" class="java.lang.Object"/><service ref="g" interface="acme.Greeter"/>'),
    "elsewhere.xml": spring(
      `\n<bean id="b" class="com.acme.Own"/>${context(route('\n<to uri="{{target}}"/>\n<to uri="carrier-pigeon:x"/>\n<bean ref="other"/>'))}`,
    ),
    "databases.xml": spring(
      ["jdbc:postgresql://127.0.0.1/a", "jdbc:derby:memory:a"]
        .map(
          (url) => `<bean class="org.apache.commons.dbcp.BasicDataSource"><property name="url" value="${url}"/></bean>`,
        )
        .join("\n"),
    ),
    "split/main.xml": spring(`<import resource="beans.xml"/>${context(route('<process ref="p"/>', "direct:main"))}`),
    "own/beans.xml": spring(`<bean id="b" class="Own" init-method="opne">
      <property name="limit" value="plenty"/>
      <property name="lable" value="x"/>
      <property name="colour" value="x"/>
      <property name="label" value="x"/></bean>${context(route('\n<bean ref="b" method="opem"/>'))}`),
    "own/Own.ts": "export class Own { limit!: number; setLabel(text: string) {} open() {} }",
    "get.xml": spring(context(serving("localhost:9/a/{id}?httpMethodRestrict=GET"))),
    "again.xml": spring(context(`\n${serving("127.0.0.1:9/a/{name}/?httpMethodRestrict=get,put")}`)),
    "beside.xml": spring(
      context(
        serving("localhost:9/a/{id}?httpMethodRestrict=POST") +
          serving("localhost:9/a/{id}") +
          serving("localhost:8/a/{id}?httpMethodRestrict=GET") +
          serving("localhost:9/a/{id}?httpMethodRestrict=GET").replace("<route", '<route autoStartup="false"'),
      ),
    ),
    "one-api.xml": api("One"),
    "other-api.xml": api("Other"),
    "split/beans.xml": spring('<bean id="p" class="java.lang.Object"/>'),
  });
  const check = (...files) => {
    const { stdout } = spawnSync(process.execPath, [seraiProgram, "check", "--json", ...files], {
      cwd: folder,
      encoding: "utf8",
    });
    return JSON.parse(stdout)
      .flatMap(({ problems }) => problems.map(({ line, code }) => `${line} ${code}`))
      .toSorted();
  };

  it("names what a file expects from elsewhere", () => {
    expect(check("elsewhere.xml", "user.xml")).to.deep.equal([
      "1 REFERENCE_MISSING",
      "2 CLASS_MISSING",
      "3 REFERENCE_MISSING",
      "4 COMPONENT_UNKNOWN",
      "5 REFERENCE_MISSING",
    ]);
  });

  it("says that a data source of another kind of database will not start", () => {
    expect(check("databases.xml")).to.deep.equal(["2 DIALECT_MISSING"]);
  });

  it("holds a bean's properties and methods against its class", () => {
    expect(check("own")).to.deep.equal([
      "1 DEFINITION_INVALID",
      "2 OPTION_INVALID",
      "3 OPTION_UNKNOWN",
      "4 NO_EFFECT",
      "6 ROUTE_INVALID",
    ]);
  });

  it("finds an HTTP address that two files serve", () => {
    const files = ["get.xml", "beside.xml", "again.xml", "one-api.xml", "other-api.xml"];
    expect(check(...files)).to.deep.equal(["1 HTTP_CONFLICT", "2 HTTP_CONFLICT"]);
  });

  it("takes its files as one set", () => {
    expect(check("user.xml", "provider.xml", "split/main.xml")).to.deep.equal([]);
  });
});
