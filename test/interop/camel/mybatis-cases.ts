// A shop's tables, its mapper, and calls of its statements, which run in this order.
import { escapeXml } from "../../support/flows.ts";

export const TABLES = `
  create table customers (id serial primary key, full_name text, home_city text);
  create table purchases (id serial primary key, customer_id int, status text);
  create table lines (purchase_id int, sku text);
  create sequence numbers start 500;
  insert into customers (full_name, home_city) values ('Ada', 'London'), ('Bo', null), ('Çağrı', 'İzmir');
  insert into purchases (customer_id, status) values (1, 'new'), (1, 'paid'), (3, 'new');
  insert into lines values (1, 'tea'), (1, 'jam'), (2, 'tea')`;

const TESTS = [
  "a",
  "!a",
  "a != null",
  "a != null and a != ''",
  "a == 0",
  "a == 1 or a eq 2",
  "a gt 1",
  "a != null && a <= 1",
  'a == "new"',
  "a == 'new' || not (a != 'true')",
  "a == true",
  "a != null and a.size() > 1",
  "a != null and !a.isEmpty()",
  "a != null and a.trim().length() > 0",
  "'new'.equals(a)",
  "'NEW'.equalsIgnoreCase(a)",
  "a in {1, 2}",
  "a not in {'new', 'old'}",
  "a.b == 1",
  "a[0] == 1",
  "(a == null ? 5 : 1) + 1 == 6",
  "a.trim() == ''",
  "_parameter.a != null",
];
const VALUES = [null, "", " ", "new", "true", "1", 0, 1, 2, 1.5, true, false, [], [1, 2], { b: 1 }];
/** Java has no such method or operator for that kind of value, and fails. Here a value has no declared type to ask. */
const isSenseless = (test, value) => {
  const isContainer = typeof value === "object" && value !== null;
  if (/size\(|\[0\]/.test(test))
    return value !== null && !(Array.isArray(value) && (value.length > 0 || !test.includes("[")));
  if (/isEmpty/.test(test)) return ["number", "boolean"].includes(typeof value);
  if (/trim|IgnoreCase/.test(test)) return value !== null && typeof value !== "string";
  if (/a\.b/.test(test)) return value !== null && value.b === undefined;
  return isContainer && /'|"|\d|true/.test(test) && !/''|\?/.test(test);
};

export const MAPPER = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE mapper PUBLIC "-//mybatis.org//DTD Mapper 3.0//EN" "https://mybatis.org/dtd/mybatis-3-mapper.dtd">
<mapper namespace="shop">
  <sql id="columns">\${alias}.id, \${alias}.full_name, \${alias}.home_city</sql>
  <sql id="all">select <include refid="shop.columns"><property name="alias" value="c"/></include> from \${table} c</sql>
  <resultMap id="name" type="Customer"><id property="id" column="id"/><result property="fullName" column="FULL_NAME"/></resultMap>
  <resultMap id="purchase" type="Purchase">
    <id property="id" column="id"/><result property="status" column="status"/>
    <collection property="skus" ofType="string"><result column="sku"/></collection>
  </resultMap>
  <resultMap id="deep" type="Customer" extends="name"><collection property="purchases" resultMap="purchase" columnPrefix="p_"/></resultMap>
  <resultMap id="bought" type="Purchase" autoMapping="true">
    <id property="id" column="id"/>
    <association property="buyer" javaType="Customer" autoMapping="true" columnPrefix="c_" notNullColumn="home_city"/>
  </resultMap>
  <resultMap id="lazy" type="Customer">
    <id property="id" column="id"/>
    <association property="latest" select="latest" column="{customer=id}"/>
    <collection property="purchases" select="purchasesOf" column="id"/>
  </resultMap>
  <resultMap id="dotted" type="Purchase"><result property="buyer.fullName" column="full_name"/></resultMap>
  <resultMap id="typed" type="map"><result property="number" column="id" javaType="string"/></resultMap>

  <select id="maps" resultType="hashmap"><include refid="all"/> order by id</select>
  <select id="objects" resultType="Customer"><include refid="all"/> order by \${order}</select>
  <select id="aliased" resultType="Customer">select ID, full_name as fullName, HOME_CITY from customers where id = #{any.thing}</select>
  <select id="count" resultType="_long">select count(*) from customers</select>
  <select id="cities" resultType="java.lang.String">select home_city, id from customers order by id</select>
  <select id="onlyCity" resultType="Customer">select home_city from customers order by id</select>
  <select id="named" resultMap="name"><include refid="all"/> order by id</select>
  <select id="typed" resultMap="typed">select id, full_name from customers where id <![CDATA[ < ]]> 3 order by id</select>
  <select id="deep" resultMap="deep">
    select c.*, p.id as p_id, p.status as p_status, l.sku as p_sku from customers c
    left join purchases p on p.customer_id = c.id left join lines l on l.purchase_id = p.id order by l.sku, c.id, p.id
  </select>
  <select id="bought" resultMap="bought">
    select p.id, p.status, c.id as c_id, c.full_name as c_full_name, nullif(c.home_city, 'London') as c_home_city
    from purchases p join customers c on c.id = p.customer_id order by p.id
  </select>
  <select id="lazy" resultMap="lazy">select id, full_name from customers order by id</select>
  <select id="latest" resultType="Purchase">select max(id) as id from purchases where customer_id = #{customer}</select>
  <select id="purchasesOf" resultType="Purchase">select id, status from purchases where customer_id = #{id} order by id</select>
  <select id="dotted" resultMap="dotted">select p.id, full_name from purchases p join customers c on c.id = customer_id order by 1</select>
  <select id="search" resultType="int">
    <bind name="pattern" value='"%" + part + "%"'/>
    select id from customers
    <where>
      <if test="part != null">and full_name like #{pattern}</if>
      <choose>
        <when test="city != null">AND
          home_city = #{city, jdbcType=VARCHAR}</when>
        <when test="ids != null">or id in <foreach collection="ids" item="id" open="(" close=")" separator=",">#{id}</foreach></when>
        <otherwise/>
      </choose>
    </where> order by id
  </select>
  <select id="listed" resultType="string">
    select concat(<foreach collection="list" index="n" item="row" separator=","><if test="row.keep">#{n}::int, #{row.tags[1]}</if></foreach>)
  </select>
  <select id="optional" resultType="int">
    select id from customers where (#{part} is null or full_name like concat('%', lower(#{part}), #{rest})) order by id
  </select>
  <select id="entries" resultType="string">
    select concat('x' <foreach collection="of" nullable="true" index="key" item="value">, #{key}, #{value}</foreach>)
  </select>
  ${TESTS.map((test, index) => `<select id="test${index}" resultType="boolean">select false <if test="${escapeXml(test).replaceAll('"', "&quot;")}">or true</if></select>`).join("\n")}

  <insert id="add" useGeneratedKeys="true" keyProperty="id">
    insert into customers <trim prefix="(" suffix=")" suffixOverrides=",">full_name, <if test="city != null">home_city,</if></trim>
    values <trim prefix="(" suffix=")" suffixOverrides=",|and">#{name}, <if test="city != null">#{city:VARCHAR},</if></trim>
  </insert>
  <insert id="addAll" useGeneratedKeys="true" keyProperty="key,city" keyColumn="id,home_city">
    insert into customers (full_name, home_city) values <foreach collection="collection" item="c" separator=",">(#{c.name}, 'Oslo')</foreach>
  </insert>
  <insert id="numbered">
    <selectKey keyProperty="id" resultType="int" order="BEFORE">select nextval('numbers')</selectKey>
    insert into purchases (id, status) values (#{id}, #{status})
  </insert>
  <insert id="counted">
    insert into purchases (status) values (#{status})
    <selectKey keyProperty="id,total" keyColumn="last,rows" resultType="map" order="AFTER">select currval('purchases_id_seq') as last, count(*) as rows from purchases</selectKey>
  </insert>
  <update id="change">
    update customers <set><if test="name != null">full_name = #{name},</if><if test="city != null">home_city = #{city},</if></set> where id = #{id}
  </update>
  <delete id="remove">delete from customers where id > #{value}</delete>
</mapper>`;

export const configuration = (mapperUrl, server, database) => `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE configuration PUBLIC "-//mybatis.org//DTD Config 3.0//EN" "https://mybatis.org/dtd/mybatis-3-config.dtd">
<configuration>
  <properties><property name="table" value="customers"/><property name="db" value="${database}"/></properties>
  <settings><setting name="mapUnderscoreToCamelCase" value="true"/><setting name="cacheEnabled" value="false"/></settings>
  <typeAliases><typeAlias alias="Customer" type="MyBatisJudge$Customer"/><typeAlias alias="Purchase" type="MyBatisJudge$Purchase"/></typeAliases>
  <environments default="test"><environment id="test"><transactionManager type="JDBC"/><dataSource type="POOLED">
    <property name="driver" value="org.postgresql.Driver"/><property name="url" value="jdbc:postgresql://${server.host}:${server.port}/\${db}"/>
    <property name="username" value="${server.user}"/><property name="password" value="${server.password}"/>
  </dataSource></environment></environments>
  <mappers><mapper url="${mapperUrl}"/></mappers>
</configuration>`;

const call =
  (type) =>
  (statement, parameter = null, fails = false) => ({ type, statement, parameter, fails });
const [one, list, change] = ["SelectOne", "SelectList", "UpdateList"].map(call);

export const CALLS = [
  ..."maps cities onlyCity named typed deep bought lazy dotted".split(" ").map((name) => list(name)),
  list("shop.objects", { order: "home_city desc nulls last, c.id" }),
  one("aliased", 3),
  one("aliased", 99),
  one("count"),
  one("maps", null, true),
  ...[{}, { part: "d" }, { city: "İzmir" }, { part: "d", ids: [2, 3] }, { ids: [3] }].map((each) =>
    list("search", each),
  ),
  list("search", { ids: [] }, true),
  one("listed", [{ keep: false }, { keep: true, tags: ["a", "b"] }, { keep: 0 }, { keep: "no", tags: ["c", "'d"] }]),
  one("entries", { of: { k: "v", l: "w" } }),
  one("entries", {}),
  list("optional", { part: "D", rest: "%" }),
  change("add", { name: "Di" }),
  change("add", { name: "Ed", city: "Rome" }),
  change("addAll", [{ name: "Flo" }, { name: "Gus" }]),
  change("numbered", { status: "new" }),
  change("numbered", "no object", true),
  change("counted", { status: "old" }),
  change("change", { id: 2, city: "Bern" }),
  change("change", { id: 2 }, true),
  list("maps"),
  change("remove", 3),
];

export const TESTED = TESTS.flatMap((test, index) =>
  VALUES.filter((value) => !isSenseless(test, value)).map((a) => ({ ...one(`test${index}`, { a }), test })),
);
