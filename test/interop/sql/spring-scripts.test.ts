// Spring's jdbc: elements. A new embedded database takes some seconds to make, which is too long for `npm test`.
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { rejection, until } from "../../support/index.ts";
import { context, route, to } from "../../support/sql.ts";

const JDBC = 'xmlns:jdbc="http://www.springframework.org/schema/jdbc"';
const script = (name, more = "") => `<jdbc:script location="classpath:${name}" ${more}/>`;
const TABLES = `/* Items; and their notes */
drop table item if exists;
CREATE TABLE item (id BIGINT AUTO_INCREMENT, note CLOB default 'a clob; identity', weight DOUBLE, made DATETIME);
create table derby (id int not null generated always as identity (start with 5, increment by 1), scan blob(1M), primary key (id));`;

describe("Spring's embedded database and scripts", function () {
  this.timeout(120_000);
  let box;
  const ask = async (body) => (await box.request("direct:in", { body })).body;
  const deploy = (type, data, more = "") => {
    const beans = `<jdbc:embedded-database ${JDBC} id="db" type="${type}">${script("tables.sql")}</jdbc:embedded-database>
      <jdbc:initialize-database ${JDBC} data-source="db" ${more}>${script("data.sql")}</jdbc:initialize-database>`;
    const routes =
      route("direct:in", to("jdbc:db")) +
      route("direct:sql", to("sql:select id from item")) +
      route("jms:items", to("sql:insert into item (weight) values (3)"));
    return box.deploy("shop", { "routes.xml": context(routes, beans), "tables.sql": TABLES, "data.sql": data });
  };

  before(async () => {
    box = await startContainer();
  });
  after(() => box.stop());

  it("runs scripts in H2's and Derby's words, and names columns in capitals", async () => {
    await deploy("H2", "insert into item (weight) values (1.5)\ninsert into derby (scan) values (null)\n");
    expect(await ask('select id, note, weight as "weight" from item')).to.eql([
      { ID: 1, NOTE: "a clob; identity", weight: 1.5 },
    ]);
    expect(await ask("select id from derby")).to.eql([{ ID: 5 }]);
  });

  it("keeps its rows through a redeploy under load, and through one that fails", async () => {
    const data = "insert into item (weight) values (1)";
    await deploy("H2", data);
    const adding = (async () => {
      for (let count = 0; count < 60; count++) await box.exec("activemq:send items x");
    })();
    for (const round of [1, 2]) {
      await deploy("H2", `${data}${"\n".repeat(round)}`);
      await rejection(deploy("H2", `${data}; create schema more; drop table gone;`));
    }
    await adding;
    await until(async () => (await ask("select id from item")).length === 61, "every row");
    await until(async () => (await ask("select 1 from pg_namespace where nspname ~ 'aside|more'")).length === 0);
  });

  it("is empty again after a stop", async () => {
    await box.exec("bundle:stop shop");
    await box.exec("bundle:start shop");
    expect(await ask("select id from item")).to.eql([{ ID: 1 }]);
  });

  it("is made anew for other scripts, and passes over the failures that it is told to", async () => {
    await deploy("HSQL", "drop table gone; insert into item (weight) values (2);", 'ignore-failures="DROPS"');
    expect((await box.request("direct:sql")).body).to.eql([{ ID: 0 }]);
    await deploy("HSQL", "nonsense", 'enabled="false"');
    expect(await ask("select * from item")).to.eql([]);
  });

  it("gives the line of a statement that fails", async () => {
    const { message } = await rejection(deploy("H2", "select 1;\n-- next\ndrop table gone;"));
    expect(message).to.match(/data.sql:3.*"gone" does not exist/);
  });
});
