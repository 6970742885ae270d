// What jpa: must do on every database. The embedded one runs these in `npm test`, real servers in the interop suite.
import { expect } from "chai";
import { persistenceXml, SHOP } from "./entities.ts";
import { rejection, until } from "./index.ts";
import { context, fail, route, sourceIn, to } from "./sql.ts";

const POLLS = "initialDelay=0&delay=10&maximumRedeliveries=1";
const CLERK = `export class Clerk {
  entities;
  pay(order) { order.state = "PAID"; order.lines.pop(); order.lines.push({ sku: "gift" }); }
  stamp(order) { order.customer.name += "."; }
  spoil(note) { note.text = "x".repeat(300); }
  fail(note) { note.text = "failed"; }
  async note(text) {
    await this.entities.persist({ text }, "Note");
    if (text === "bad") throw new Error("on purpose");
    const [found] = await this.entities.createQuery("from Note where text = ?1").setParameter(1, text).getResultList();
    found.text += "!";
  }
}`;

/** `current()` gives a container whose only data source is `db`. */
export function keepsEntities(current) {
  let box;
  const rows = async (sql) => (await sourceIn(box).query(sql)).rows;
  const column = async (sql) => (await rows(sql)).map((row) => Object.values(row)[0]);
  const notes = () => column("select text from Note order by id");
  const send = async (body, name = "in") => (await box.request(`direct:${name}`, { body })).body;
  const bodies = () => box.mock("out").received.map(({ body }) => body);
  const parked = async () => JSON.parse(await box.exec("parked:list --json"));
  const deploy = (routes, beans, files = {}) =>
    box.deploy("shop", {
      "routes.xml": context(routes, beans),
      "META-INF/persistence.xml": persistenceXml(),
      "Shop.ts": SHOP,
      "Clerk.ts": CLERK,
      ...files,
    });
  const clerk = (method) => `<bean beanType="Clerk" method="${method}"/>`;
  const order = () => ({ state: "NEW", total: "12345678901234567.89", lines: [{ sku: "jam" }, { sku: "tea" }] });

  beforeEach(() => {
    box = current();
  });
  afterEach(async () => {
    await box.undeploy("shop");
    for (const { id } of await parked()) await box.exec(`parked:discard ${id}`);
    for (const table of ["order_line", "orders", "Customer", "Note", "Job"]) await rows(`delete from ${table}`);
    await until(() => sourceIn(box).statistics().active === 0, "every connection is back");
  });

  it("stores a tree from JSON, and gives back every digit, day and constant", async () => {
    const find = `${to("jpa:Order?findEntity=true")}<marshal><json/></marshal><convertBodyTo type="String"/>`;
    const query = `select o.id, concat(l.sku, '\\'), locate('e', l.sku), year(o.due), 5 / 2D from Order o join o.lines l
      where o.customer.vip = true and o.priority = HIGH and l.sku like :sku and o.due < current_date
        and o.id >= all (select p.id from Order p) order by o.total nulls last`;
    await deploy(
      route("direct:in", to("jpa:Order")) +
        route("direct:customer", to("jpa:Customer")) +
        route("direct:find", find) +
        route("direct:query", to(`jpa:Order?parameters.sku=\${body}&query=RAW(${query})`)),
    );
    await send({ code: "ann", name: "Ann", vip: true }, "customer");
    const given = { ...order(), priority: "HIGH", due: "2020-03-04", placed: "2020-03-01T10:15:30.25" };
    const { id, lines } = await send({ ...given, customer: { code: "ann" } });
    const text = await send(id, "find");
    expect(text).to.include('"total":12345678901234567.89');
    expect(JSON.parse(text)).to.deep.include({ ...given, total: Number(given.total), lines, origin: "route" });
    expect(JSON.parse(text).customer).to.eql({ code: "ann", name: "Ann", vip: true, address: null });
    expect(await send("t%", "query")).to.eql([[id, "tea\\", 2, 2020, 2.5]]);
  });

  it("refuses a value or a key that would be lost, and stores nothing of its message", async () => {
    await deploy(route("direct:in", to("jpa:Order")));
    const refusal = async (change) => (await rejection(send([order(), { ...order(), ...change }]))).message;
    expect(await refusal({ totl: 1 })).to.include('Order has no field "totl". Did you mean "total"?');
    expect(await refusal({ state: "LOST" })).to.include('Order.state cannot be stored: "LOST" is not one of NEW');
    expect(await refusal({ lines: [{ sku: "a", quantity: 1.5 }] })).to.include("Line.quantity cannot be stored");
    expect(await refusal({ due: "04.03.2026" })).to.include("its day first or its month first");
    expect(await refusal({ customer: { code: "nobody" } })).to.include("refers to Customer nobody");
    expect(await refusal({ lines: [{}] })).to.include("sku");
    expect((await rejection(send("text"))).message).to.include("Unmarshal it first");
    expect(await rows("select * from orders")).to.eql([]);
  });

  it("writes what a transacted route changes in its entities, or rolls all back with sql:", async () => {
    const steps = `<transacted/>${to("sql:insert into Note (text) values ('seen')")}${to("jpa:Order?usePersist=true")}${to("jpa:Line?query=from Customer&outputTarget=all")}${clerk("pay")}`;
    await deploy(route("direct:in", steps) + route("direct:failing", steps + fail));
    const given = order();
    await rejection(send(given, "failing"));
    expect([await notes(), await rows("select * from orders"), given.id]).to.eql([[], [], undefined]);
    await rows("insert into Customer (code, name, vip) values ('ann', 'Ann', true)");
    await send({ ...order(), customer: { code: "ann" } });
    expect(await rows("select state, version from orders")).to.eql([{ state: "PAID", version: 1 }]);
    expect(await column("select sku from order_line order by 1")).to.eql(["gift", "jam"]);
  });

  it("commits no half of a tree whose failure the route has caught", async () => {
    const caught = `<doTry>${to("jpa:Order")}<doCatch><exception>javax.persistence.PersistenceException</exception>${to("mock:out")}</doCatch></doTry>`;
    await deploy(route("direct:in", `<transacted/>${caught}`));
    expect((await rejection(send({ lines: [{}] }))).message).to.include("half of a change");
    expect(await rows("select * from orders")).to.eql([]);
  });

  it("deletes the entities that were routed, and parks those that fail without using up maximumResults", async () => {
    const steps = `${to("sql:insert into Job (id, name) values (:#id, :#text)")}<filter><simple>\${body.text} == 'bad'</simple>${fail}</filter>`;
    await deploy(route(`jpa:Note?${POLLS}&maximumResults=1&query=from Note order by id`, steps));
    await rows("insert into Note (text) values ('a'), ('bad'), ('c')");
    await until(async () => (await notes()).join() === "bad", "the good notes");
    expect(await column("select name from Job order by id")).to.eql(["a", "c"]);
    expect((await parked()).map(({ name }) => name.replace(/\d+/, "N"))).to.eql(["id=N"]);
  });

  for (const transacted of [false, true]) {
    it(`lets each entity see what the route changed for the last, with transacted=${transacted}`, async () => {
      await deploy(route(`jpa:Order?${POLLS}&transacted=${transacted}`, clerk("stamp")));
      await rows("insert into Customer (code, name, vip) values ('ann', '', true)");
      const orders = Array.from({ length: 20 }, (_, id) => `(${-id}, 0, 'ann')`);
      await rows(`insert into orders (id, version, customer_code) values ${orders.join()}`);
      await until(async () => (await rows("select id from orders")).length === 0, "an empty table");
      expect(await column("select name from Customer")).to.eql([".".repeat(20)]);
    });

    it(`sends nothing for an entity whose change is refused, with transacted=${transacted}`, async () => {
      const steps = `${to("jpa:Note?query=from Note&outputTarget=all")}${clerk("spoil")}<setBody><constant>spoiled</constant></setBody>${to("jms:told")}`;
      const polled = route(`jpa:Note?${POLLS}&consumeDelete=false&transacted=${transacted}`, steps);
      await deploy(
        polled + route("direct:in", '<to uri="jms:told" pattern="InOnly"/>') + route("jms:told", to("mock:out")),
      );
      await rows("insert into Note (text) values ('a')");
      await until(async () => (await parked()).length === 1, "the parked row");
      await send("last");
      await until(() => bodies().includes("last"));
      expect(bodies()).to.eql(["last"]);
    });
  }

  it("undoes a whole transacted poll for one failure, until that entity is parked", async () => {
    const steps = `${to("sql:insert into Job (id, name) values (:#id, :#text)")}<setBody><simple>\${body.text}</simple></setBody>
      ${to("mock:tries")}${to("jms:told")}<filter><simple>\${body} == 'bad'</simple>${fail}</filter>`;
    const uri = `jpa:Note?${POLLS}&consumer.transacted=true&query=from Note order by id`;
    await deploy(route(uri, steps) + route("jms:told", to("mock:out")));
    await rows("insert into Note (text) values ('a'), ('bad'), ('c')");
    await until(async () => (await notes()).join() === "bad" && bodies().length >= 2, "the good notes");
    expect(box.mock("tries").received.map(({ body }) => body)).to.eql(["a", "bad", "a", "bad", "a", "c"]);
    expect([bodies().join(), (await column("select name from Job order by id")).join()]).to.eql(["a,c", "a,c"]);
    expect((await parked()).map(({ name }) => name)).to.eql([`id=${(await column("select id from Note"))[0]}`]);
  });

  it("commits a transacted poll whose failure a handler has dealt with, and parks what cannot be read", async () => {
    const handler = `<onException><exception>java.lang.Exception</exception><handled><constant>true</constant></handled>${to("mock:out")}</onException>`;
    await deploy(handler + route(`jpa:Order?${POLLS}&transacted=true&query=from Order order by id`, fail));
    await rows("insert into orders (id, version, state) values (-3, 0, 'NEW'), (-2, 0, 'LOST'), (-1, 0, 'NEW')");
    await until(async () => (await column("select id from orders")).join() === "-2", "the readable rows");
    expect((await parked()).map(({ name }) => name)).to.eql(["id=-2"]);
    expect(bodies().at(-1).id).to.equal(-1);
  });

  it("parks a row that cannot be read, and goes on", async () => {
    await deploy(route(`jpa:Order?${POLLS}`, to("mock:out")));
    await rows("insert into orders (id, version, state) values (-2, 0, 'LOST'), (-1, 0, 'NEW')");
    await until(async () => (await parked()).length === 1 && bodies().length === 1, "both rows");
    expect((await parked())[0].cause).to.include("Order.state cannot be read");
  });

  it("keeps what a handler changes in a polled entity", async () => {
    const handler = `<onException><exception>java.lang.Exception</exception><handled><constant>true</constant></handled>${clerk("fail")}</onException>`;
    await deploy(handler + route(`jpa:Note?${POLLS}&consumeDelete=false&query=from Note where text = 'new'`, fail));
    await rows("insert into Note (text) values ('new')");
    await until(async () => (await notes()).join() === "failed", "the mark");
  });

  it("gives a bean an EntityManager, whose calls are in the transaction of the bean's method", async () => {
    const beans = `<bean id="clerk" class="Clerk" xmlns:jpa="http://aries.apache.org/xmlns/jpa/v1.1.0"
      xmlns:tx="http://aries.apache.org/xmlns/transactions/v1.0.0">
      <jpa:context property="entities" unitname="shop"/><tx:transaction method="*" value="Required"/></bean>`;
    await deploy(route("direct:in", '<bean ref="clerk" method="note"/>'), beans);
    await send("good");
    expect((await rejection(send("bad"))).message).to.include("on purpose");
    expect(await notes()).to.eql(["good!"]);
  });

  it("adds a missing column at a redeploy, and drops nothing for create-drop", async () => {
    await deploy(route("direct:in", to("jpa:Note")));
    await send({ text: "kept" });
    const files = {
      "META-INF/persistence.xml": persistenceXml("", "create-drop"),
      "Shop.ts": SHOP.replace('written: "Instant"', '$&, token: "UUID", scan: "byte[]"'),
    };
    await deploy(route("direct:in", to("jpa:Note") + to("jpa:Note?query=from Note order by id")), "", files);
    const added = {
      token: "0b9f3c1e-7a52-4d0e-9c1b-2f6e8d4a5b70",
      scan: Buffer.from([0, 255]),
      written: new Date(1e12 + 1),
    };
    const [kept, later] = await send(added);
    expect(kept.text).to.equal("kept");
    expect(later).to.deep.include(added);
    expect(await box.exec("log:display")).to.include("none is dropped or emptied");
  });
}
