// What mybatis: does around a statement. test/interop compares statements and results with MyBatis itself.
import { startContainer } from "caravanserai/testing";
import { expect } from "chai";
import { emptyDatabase } from "../../../support/embedded-database.ts";
import { route, routesXml, to } from "../../../support/flows.ts";
import { rejection, until } from "../../../support/index.ts";
import { sourceIn } from "../../../support/sql.ts";
import { context, spring } from "../../engine/camel-xml/files.ts";

const mapper = (content) => `<mapper namespace="shop">\n${content}</mapper>`;
const ORDERS = mapper(`
  <insert id="add" useGeneratedKeys="true" keyProperty="id">insert into orders (item) values (#{item})</insert>
  <select id="waiting" resultType="shop.Order">select id, item as itemName from orders where state is null order by id</select>
  <select id="sorted" resultType="string">select item from orders order by \${by}</select>
  <update id="done">update orders set state = 'done' where id = #{id}</update>
  <select id="forJava" statementType="CALLABLE">{call old()}</select>`);
const CONFIGURATION = '<configuration><mappers><mapper resource="orders.xml"/></mappers></configuration>';

describe("mybatis:", function () {
  this.timeout(90_000);
  let box;
  const rows = async (sql) => (await sourceIn(box).query(sql)).rows;
  const send = (body, headers) => box.request("direct:in", { body, headers });
  const deploy = (routes, orders = ORDERS, others = {}) =>
    box.deploy("shop", {
      "routes.xml": routesXml(routes),
      "SqlMapConfig.xml": CONFIGURATION,
      "orders.xml": orders,
      ...others,
    });

  before(async () => {
    box = await startContainer({ etc: { "datasource-db.cfg": `url = ${await emptyDatabase()}\n` } });
    await rows("create table orders (id serial, item text not null, state text)");
  });
  afterEach(async () => {
    await box.undeploy("shop");
    await rows("truncate orders restart identity");
  });
  after(() => box.stop());

  it("inserts all items of a list or none, and gives each its key", async () => {
    const caught = `<doCatch><exception>org.apache.ibatis.exceptions.PersistenceException</exception>
      <setBody><constant>refused</constant></setBody></doCatch>`;
    await deploy(route("direct:in", `<doTry>${to("mybatis:add?statementType=Insert")}${caught}</doTry>`));
    const { body, headers } = await send([{ item: "tea" }, { item: "jam" }]);
    expect(body.map(({ id }) => id)).to.eql([1, 2]);
    expect(headers).to.include({ CamelMyBatisResult: 1, CamelMyBatisStatementName: "add" });
    expect((await send([{ item: "salt" }, {}])).body).to.equal("refused");
    expect(await rows("select item from orders")).to.eql([{ item: "tea" }, { item: "jam" }]);
  });

  it("joins a route's transaction", async () => {
    await deploy(route("direct:in", `<transacted/>${to("mybatis:add?statementType=Insert")}<rollback/>`));
    await rejection(send({ item: "tea" }));
    expect(await rows("select * from orders")).to.eql([]);
  });

  it("polls results as the bundle's class, marks those that were routed, and parks one that fails", async () => {
    await rows("insert into orders (item) values ('tea'), ('bad'), ('jam')");
    const source = "mybatis:waiting?onConsume=done&initialDelay=0&delay=10&maximumRedeliveries=1";
    const steps = `<validate><simple>\${body.itemName} != 'bad'</simple></validate>
      <setBody><simple>\${body.shout()}</simple></setBody>${to("mock:out")}`;
    const Order = 'export class Order { itemName = ""; shout() { return this.itemName.toUpperCase(); } }';
    await deploy(route(source, steps), ORDERS, { "shop/Order.ts": Order });
    await until(async () => (await box.exec("parked:list")).includes("mybatis:waiting"), "the parked result");
    expect(box.mock("out").received.map(({ body }) => body)).to.eql(["TEA", "JAM"]);
    expect(await rows("select item from orders where state is null")).to.eql([{ item: "bad" }]);
  });

  it("pastes names for ${…}, and nothing that could be more SQL", async () => {
    await rows("insert into orders (item) values ('jam'), ('tea')");
    await deploy(route("direct:in", to("mybatis:sorted?statementType=SelectList&inputHeader=by&outputHeader=items")));
    expect(await send("kept", { by: "item desc" })).to.deep.nested.include({
      body: "kept",
      "headers.items": ["tea", "jam"],
    });
    for (const by of ["1; delete from orders", "1 limit 1", "pg_sleep(1)", "id --"])
      expect((await rejection(send("", { by }))).message).to.contain("Bind any other value with #{by}");
  });

  it("pastes no name where a value is compared", async () => {
    await rows("insert into orders (item) values ('jam'), ('tea')");
    const orders = mapper(`<select id="some" resultType="string">
      select item from orders o where id = \${id} or id in (\${ids}) or id = \${alias}.id + 9</select>`);
    await deploy(route("direct:in", to("mybatis:some?statementType=SelectList")), orders);
    const given = { id: -1, ids: "2, 3", alias: "o" };
    expect((await send(given)).body).to.eql(["tea"]);
    for (const other of [{ id: "id" }, { ids: "1, id" }])
      expect((await rejection(send({ ...given, ...other }))).message).to.contain("only numbers in a comparison");
  });

  it("inserts each of the rows that are read lazily", async () => {
    const read = '<unmarshal><csv useMaps="true" lazyLoad="true"/></unmarshal>';
    await deploy(route("direct:in", read + to("mybatis:add?statementType=Insert")));
    await send("item\ntea\njam\n");
    expect(await rows("select item from orders order by id")).to.eql([{ item: "tea" }, { item: "jam" }]);
  });

  it("keeps a long number's digits, reads a whole decimal, and takes no field's spelling from a comment", async () => {
    const orders =
      mapper(`<resultMap id="odd" type="shop.Odd"><result property="total" column="total" javaType="int"/></resultMap>
      <select id="odd" resultMap="odd"><bind name="next" value="id + 1"/><bind name="last" value="9007199254740995L - id"/>
        select concat(#{next}, ' ', #{last}) as item, 12.00 as total -- Item
        where 'Item' is not null</select>`);
    await deploy(route("direct:in", to("mybatis:odd?statementType=SelectOne")), orders);
    expect((await send({ id: 9_007_199_254_740_994n })).body).to.eql({ item: "9007199254740995 1", total: 12 });
  });

  it("takes mappers and the data source from Spring's factory, and a type handler from TypeScript", async () => {
    const beans = `<osgi:reference id="db" interface="javax.sql.DataSource"/>
      <bean id="factory" class="org.mybatis.spring.SqlSessionFactoryBean"><property name="dataSource" ref="db"/>
        <property name="mapperLocations" value="classpath*:mappers/**/*.xml"/></bean>
      <bean id="store" class="org.apache.camel.component.mybatis.MyBatisComponent"><property name="sqlSessionFactory" ref="factory"/></bean>`;
    await box.deploy("shop", {
      "META-INF/spring/shop.xml": spring(beans + context(route("direct:in", to("store:echo?statementType=SelectOne")))),
      "mappers/deep/echo.xml": mapper(`
        <resultMap id="both" type="map"><result property="tags" column="t" typeHandler="shop.Tags"/></resultMap>
        <select id="echo" resultMap="both">select upper(#{tags, typeHandler=shop.Tags}) as t</select>`),
      "shop/Tags.ts": `export class Tags {
        toDatabase(tags: string[]) { return tags.join("/"); }
        fromDatabase(text: string) { return text.split("/"); } }`,
    });
    expect((await send({ tags: ["a", "b"] })).body).to.eql({ tags: ["A", "B"] });
  });

  it("gives pollEnrich the whole list", async () => {
    await rows("insert into orders (item) values ('tea')");
    await deploy(route("direct:in", "<pollEnrich><constant>mybatis:waiting</constant></pollEnrich>"));
    expect((await send("")).body).to.eql([{ id: 1, itemName: "tea" }]);
  });

  it("names a mistake's file and line before anything runs", async () => {
    const select = (content, more = 'resultType="int"') => mapper(`<select id="s" ${more}>${content}</select>`);
    const mistakes = [
      [select('<if test="a ==">x</if>'), 'orders.xml:2:33: The expression "a ==" ends too soon.'],
      [select('<if test="@a.B@c">x</if>'), "static members"],
      [select('<include refid="none"/>'), 'No mapper has a fragment "shop.none"'],
      [select("#{a, mode=OUT}"), "An OUT parameter is not supported"],
      [select("x", 'resultTyp="int"'), 'neither "resultType" nor "resultMap"'],
      [select("#{a, typeHandler=a.Secret}"), "a.Secret"],
      [mapper('<select id="ss"/>'), 'No mapper has a statement "s"'],
    ];
    for (const [orders, message] of mistakes)
      expect(
        (await rejection(deploy(route("direct:in", to("mybatis:s?statementType=SelectOne")), orders))).message,
      ).to.contain(message);
  });
});
