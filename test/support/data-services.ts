// A data service, and what it must do on every database.
import { expect } from "chai";
import { post } from "./http.ts";
import { definitions, envelope, inSequence, proxy, textOf } from "./synapse.ts";

const param = (name, type = "STRING", more = "", inside = "") =>
  `<param name="${name}" sqlType="${type}" ${more}>${inside}</param>`;
const call = (query, ...names) =>
  `<call-query href="${query}">${names.map((name) => `<with-param name="${name}" query-param="${name}"/>`).join("")}</call-query>`;

export const dataService = (inside, attributes = "") =>
  `<data name="Shop" serviceNamespace="urn:shop" ${attributes}>
    <config id="default"><property name="carbon_datasource_name">jdbc/shop</property></config>${inside}</data>`;

export const SHOP = dataService(
  `<query id="addOrder" returnGeneratedKeys="true" keyColumns="id">
    <sql>insert into orders (customer, total, placed) values (:customer, :total, :placed)</sql>
    ${param("customer", "STRING", "", '<validateLength minimum="2" maximum="40"/>')}
    ${param("total", "NUMERIC", 'defaultValue="0"')}${param("placed", "TIMESTAMP", 'defaultValue="#{NULL}"')}
    <result element="Keys" rowName="Key" useColumnNumbers="true"><element name="id" column="1" xsdType="xs:integer" export="orderId"/></result>
  </query>
  <query id="addLine">
    <sql>insert into order_lines values (?, ?, ?)</sql>
    ${param("orderId", "INTEGER")}${param("sku")}${param("amount", "INTEGER", "", '<validateLongRange minimum="1"/>')}
  </query>
  <query id="change" returnUpdatedRowCount="true">
    <sql>update orders set customer = concat(:customer, ', :id?'), total = :total where id = :id</sql>
    ${param("id", "INTEGER")}${param("customer", "STRING", 'optional="true"')}${param("total", "NUMERIC", 'optional="true"')}
    <result element="Changed" useColumnNumbers="true"><element name="count" column="1" xsdType="integer"/></result>
  </query>
  <query id="orders">
    <sql>select * from orders where id in (:id) order by id</sql>${param("id", "INTEGER", 'paramType="ARRAY"')}
    <result element="Orders" rowName="Order">
      <attribute name="id" column="ID" xsdType="integer"/><element name="customer" column="customer"/>
      <element name="total" column="total" xsdType="decimal"/><element name="placed" column="placed" xsdType="dateTime"/>
      <call-query href="lines"><with-param name="orderId" column="id"/></call-query>
    </result>
  </query>
  <query id="lines">
    <sql>select sku, amount from order_lines where order_id = :orderId order by sku</sql>${param("orderId", "INTEGER")}
    <result outputType="json">{ Lines: { Line: [{ sku: $sku, "amount": "$amount(type:integer)" }] } }</result>
  </query>
  <operation name="addOrder">${call("addOrder", "customer", "total", "placed")}</operation>
  <operation name="addLine" returnRequestStatus="true">${call("addLine", "orderId", "sku", "amount")}</operation>
  <operation name="addNextLine">${call("addLine", "sku", "amount")}</operation>
  <operation name="getOrders">${call("orders", "id")}</operation>
  <resource method="GET" path="orders/{id}">${call("orders", "id")}</resource>
  <resource method="PUT" path="orders/{id}">${call("change", "id", "customer", "total")}</resource>
  <resource method="POST" path="/orders">${call("addOrder", "customer", "total", "placed")}</resource>
  <resource method="POST" path="/lines">${call("addLine", "orderId", "sku", "amount")}</resource>`,
  'enableBatchRequests="true" enableBoxcarring="true" disableLegacyBoxcarringMode="true"',
);

export const dataSourceFile = (url) =>
  `<datasource><name>Shop</name><jndiConfig><name>jdbc/shop</name></jndiConfig>
    <definition type="RDBMS"><configuration><url>${url}</url><testOnBorrow>true</testOnBorrow></configuration></definition></datasource>`;

/** Deploys the service into `box`, whose data source must be there. */
export async function openShop(box) {
  const database = box.container.services.get("javax.sql.DataSource");
  await database.query(
    "create table orders (id serial primary key, customer varchar(60), total numeric(20, 2), placed timestamp null)",
  );
  await database.query(
    "create table order_lines (order_id int, sku varchar(20), amount int, primary key (order_id, sku))",
  );
  await box.deploy("Shop.dbs", SHOP);
}

export function servesData(boxOf) {
  const url = (path = "") => `${boxOf().base}/services/Shop${path}`;
  const json = async (method, path, body) => {
    const headers = { Accept: "application/json", "Content-Type": "application/json" };
    const reply = await fetch(url(path), { method, headers, body: body && JSON.stringify(body) });
    const text = await reply.text();
    return { status: reply.status, text, body: text.startsWith("{") ? JSON.parse(text) : undefined };
  };
  const addOrder = async (order) => (await json("POST", "/orders", { _post_orders: order })).body.Keys.Key[0].id;
  const orderOf = async (id) => (await json("GET", `/orders/${id}`)).body.Orders.Order?.[0];
  const codeOf = ({ status, body }) => `${status} ${body.Fault.detail.DataServiceFault.ds_code}`;

  it("binds what callers send, and gives typed JSON or XML with nested rows", async () => {
    const customer = "O'Hara <&>'); drop table orders; --";
    const id = await addOrder({ customer, total: "123456789012345678.90", placed: "2026-03-04T05:06:07" });
    expect((await json("POST", "/lines", { orderId: id, sku: "007", amount: 2 })).status).to.equal(202);
    expect((await json("GET", `/orders/${id}`)).text).to.equal(
      `{"Orders":{"Order":[{"@id":${id},"customer":"${customer}","total":123456789012345678.90,` +
        '"placed":"2026-03-04T05:06:07","Lines":{"Line":[{"sku":"007","amount":2}]}}]}}',
    );
    const other = await addOrder({ customer: "Bo" });
    const xml = await (await fetch(url(`/getOrders?id=${other}&id=0`))).text();
    expect(xml).to.equal(
      `<Orders xmlns="urn:shop"><Order id="${other}"><customer>Bo</customer><total>0.00</total>` +
        '<placed xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true"/><Lines xmlns="urn:shop/lines"/></Order></Orders>',
    );
  });

  it("updates only the columns whose optional parameters are given", async () => {
    const id = await addOrder({ customer: "Cy", total: 1 });
    expect((await json("PUT", `/orders/${id}`, { total: 2, id: 0 })).body).to.eql({ Changed: { count: 1 } });
    expect(await orderOf(id)).to.include({ customer: "Cy", total: 2 });
    await json("PUT", `/orders/${id}`, { customer: "Di" });
    expect(await orderOf(id)).to.include({ customer: "Di, :id?", total: 2 });
    expect((await json("PUT", `/orders/${id}`, {})).text).to.contain("no value to update");
  });

  it("keeps all of a batch or none", async () => {
    const orderId = await addOrder({ customer: "Ed" });
    const batch = (...skus) =>
      json("POST", "/lines_batch_req", { batch: { line: skus.map((sku) => ({ orderId, sku, amount: 1 })) } });
    const failed = await batch("secret", "b", "secret");
    expect(codeOf(failed)).to.equal("500 DATABASE_ERROR");
    expect(failed.text).to.contain("SQLSTATE 23").and.not.contain("secret");
    expect((await batch("c", "d")).status).to.equal(202);
    expect((await orderOf(orderId)).Lines.Line.map(({ sku }) => sku)).to.eql(["c", "d"]);
  });

  it("runs a request box in one transaction, and passes keys on", async () => {
    const box = (customer, ...amounts) => {
      const lines = amounts.map(
        (amount, at) => `<addNextLine><sku>${at}</sku><amount>${amount}</amount></addNextLine>`,
      );
      const requests = `<addOrder><customer>${customer}</customer></addOrder>${lines.join("")}`;
      return post(url(".SOAP11Endpoint"), "text/xml", envelope(`<request_box>${requests}</request_box>`));
    };
    const before = await addOrder({ customer: "Fay" });
    const failed = await box("Lost", 1, 0);
    expect(failed.text).to.contain("ds:VALIDATION_ERROR").and.contain("amount must have a whole number of at least 1");
    expect((await box("Kept", 3, 4)).text).to.contain("DATA_SERVICE_REQUEST_BOX_RESPONSE");
    expect(await orderOf(before + 1)).to.equal(undefined);
    expect((await orderOf(before + 2)).Lines.Line.map(({ amount }) => amount)).to.eql([3, 4]);
  });

  it("says what is wrong with a request", async () => {
    expect(codeOf(await json("GET", "/orders/1%20or%201=1"))).to.equal("500 INCOMPATIBLE_PARAMETERS_ERROR");
    expect(codeOf(await json("POST", "/orders", { customer: "x" }))).to.equal("500 VALIDATION_ERROR");
    expect((await json("POST", "/orders", { total: 1 })).text).to.contain("The parameter customer is missing");
    expect((await json("GET", "/addOrder?customer=Link")).status).to.equal(405);
    expect((await post(url("/orders"), "application/json", "{")).text).to.contain("not well-formed");
    expect((await post(url(), "text/xml", envelope("<none/>"))).text).to.contain("has no operation none");
    expect((await json("GET", "/nothing")).status).to.equal(404);
  });

  it("is called by dataServiceCall", async () => {
    const inline = (type, operations, target = 'type="body"') =>
      `<dataServiceCall serviceName="Shop"><source type="inline"/><operations type="${type}">${operations}</operations><target ${target}/></dataServiceCall>`;
    const line = (sku) =>
      `<operation name="addLine"><param name="orderId" expression="$ctx:id"/><param name="sku" value="${sku}"/><param name="amount" evaluator="json" expression="$.Keys.Key.id"/></operation>`;
    const mediators = `<dataServiceCall serviceName="Shop"/><property name="id" expression="json-eval($.Keys.Key.id)"/>
      ${inline("batch", line("a") + line("b"), 'type="property" name="status"')}
      ${inline("single", '<operation name="getOrders"><param name="id" expression="$ctx:id"/></operation>')}
      ${textOf("$ctx:status", "json-eval($.Orders.Order.customer)", "json-eval($.Orders.Order.Lines.Line[1].sku)")}<respond/>`;
    const onFault = `<faultSequence>${textOf("$ctx:ERROR_MESSAGE")}<respond/></faultSequence>`;
    await boxOf().deploy("proxy.xml", definitions(proxy("P", inSequence(mediators) + onFault)));
    const send = async (customer) =>
      (await post(`${boxOf().base}/services/P`, "application/json", JSON.stringify({ addOrder: { customer } }))).text;
    expect(await send("Gil")).to.equal("SUCCESSFUL|Gil|b");
    expect(await send("G")).to.equal("The parameter customer must have a length of at least 2 and at most 40.");
  });
}
