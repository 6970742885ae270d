import { expect } from "chai";
import { db, QUICK_DRAIN, runsStatements } from "../../support/db-connector.ts";
import { post } from "../../support/http.ts";
import { freePort, rejection } from "../../support/index.ts";
import { definitions, inSequence, proxy, startSynapse, textOf, useSynapse } from "../../support/synapse.ts";

const pool = (inside) => `<connection><pool>${inside}</pool></connection>`;
const SHOP = pool("<dsName>jdbc/shop</dsName>");
const INSERT =
  '<statement><sql>insert into prices values (?, ?)</sql><parameter expression="//sku" type="VARCHAR"/><parameter expression="//price" type="DECIMAL"/></statement>';

describe("Synapse's database mediators", function () {
  this.timeout(90_000);
  let box;
  const send = (name, body) => post(`${box.base}/services/${name}`, "application/xml", body);
  before(async () => {
    box = await startSynapse();
  });
  after(() => box.stop());

  it("waits for its data source, then reports and looks up with bound parameters", async () => {
    const xml = definitions(
      proxy(
        "Create",
        inSequence(
          `<dbreport>${SHOP}<statement><sql>create table prices (sku text primary key, price numeric)</sql></statement></dbreport>`,
        ),
      ),
      proxy("Add", inSequence(`<dbreport>${SHOP}${INSERT}</dbreport>`)),
      proxy("Twice", inSequence(`<dbreport>${SHOP}${INSERT}${INSERT}</dbreport>`)),
      proxy(
        "Find",
        inSequence(`<dblookup>${SHOP}<statement><sql>select sku, price from prices where sku = ?</sql><parameter expression="//sku" type="VARCHAR"/>
        <result name="found" column="1"/><result name="price" column="PRICE"/></statement></dblookup>${textOf("$ctx:found", "$ctx:price")}<respond/>`),
      ),
    );
    expect((await rejection(box.deploy("db.xml", xml))).message).to.contain("etc/datasource-shop.cfg");
    await box.container.config.set("datasource-shop", { url: "pglite:data/shop" });
    await box.container.deploy.sync();
    const order = (sku) => `<o><sku>${sku}</sku><price>1234567890123456.78</price></o>`;
    const statuses = [
      await send("Create", "<a/>"),
      await send("Add", order("o'; drop table prices; --")),
      await send("Twice", order("twice")),
    ].map(({ status }) => status);
    expect(statuses).to.eql([202, 202, 500]);
    expect((await send("Find", order("o'; drop table prices; --"))).text).to.equal(
      "o'; drop table prices; --|1234567890123456.78",
    );
    expect((await send("Find", order("twice"))).text).to.equal("|");
    expect((await send("Add", order(""))).status, "empty text is NULL, which no key may be").to.equal(500);
  });

  it("opens a pool of its own, and answers 503 while that database is down", async () => {
    const own = pool(
      `<driver>org.postgresql.Driver</driver><url>jdbc:postgresql://127.0.0.1:${await freePort()}/shop</url><user>a</user><password>b</password>`,
    );
    await box.deploy("own.xml", definitions(proxy("Own", inSequence(`<dbreport>${own}${INSERT}</dbreport>`))));
    expect((await send("Own", "<a/>")).status).to.equal(503);
  });

  it("commits the reports of a transaction together, or none of them", async () => {
    const report = `<dbreport useTransaction="true">${SHOP}${INSERT}</dbreport>`;
    const count = `<dblookup>${SHOP}<statement><sql>select count(*) from prices where sku like 'T%'</sql><result name="n" column="1"/></statement></dblookup>${textOf("$ctx:n")}`;
    const [begin, commit, rollback] = ["new", "commit", "rollback"].map(
      (action) => `<transaction action="${action}"/>`,
    );
    await box.deploy(
      "transactions.xml",
      definitions(
        proxy("Kept", inSequence(`${begin}${report}${count}${commit}<respond/>`)),
        proxy(
          "Undone",
          `${inSequence(begin + report + report + commit)}<faultSequence>${rollback}${count}<respond/></faultSequence>`,
        ),
        proxy("Failed", inSequence(`${begin}${report}<throwError/>`)),
        proxy("Forgotten", inSequence(begin + report)),
        proxy("Answered", inSequence(`${begin}${report}<respond/>`)),
      ),
    );
    const price = (sku) => `<p><sku>${sku}</sku><price>1</price></p>`;
    expect((await send("Kept", price("T1"))).text).to.equal("1");
    expect((await send("Undone", price("T2"))).text).to.equal("1");
    expect([(await send("Failed", price("T3"))).status, (await send("Forgotten", price("T4"))).status]).to.eql([
      500, 500,
    ]);
    expect((await send("Answered", price("T4"))).status).to.equal(500);
    expect((await send("Kept", price("T5"))).text).to.equal("2");
  });
});

describe("WSO2's database connector", function () {
  this.timeout(90_000);
  const run = runsStatements(
    useSynapse(() => ({ etc: QUICK_DRAIN })),
    () => ({
      url: "pglite:data/people",
      key: "serial primary key",
      level: "select upper(current_setting('transaction_isolation')) as level",
    }),
  );

  it("refuses an expression in place of a table's name", async () => {
    const refusal = await rejection(run(db("select", { query: "select * from ${payload.table}" })));
    expect(refusal.message).to.contain("An expression in place of a name");
  });
});
