// Calls of jpa:, in their order. Each builds on the rows that the earlier ones have left.
const send = (uri, type, body, fails) => ({ uri: `jpa:${uri}`, type, body, fails });
const store = (type, body, options = "", fails) =>
  send(Array.isArray(body) ? `java.util.List?${options}` : `${type}?${options}`, type, body, fails);
const ask = (query, parameters, options = "", fails) => ({
  uri: `jpa:Note?${options.includes("native") ? "nativeQuery" : "query"}=RAW(${query})${options.replace("native", "")}`,
  parameters,
  fails,
});
const poll = (uri, kind = "consume") => ({ uri: `jpa:${uri}`, kind });

const ann = { code: "ann", name: "Ann", vip: true, address: { street: "1 High St", city: "Leeds" } };
const bob = { code: "bob", name: "B\\ob 100%", vip: false, address: null };
const first = {
  state: "NEW",
  priority: "HIGH",
  total: 12.5,
  due: "2026-03-04",
  placed: "2026-03-01T10:15:30.25",
  customer: { code: "ann" },
  lines: [
    { sku: "jam", quantity: 1 },
    { sku: "tea", quantity: 2 },
  ],
};
const lines = [{ id: 2, sku: "tea", quantity: 5 }, { sku: "zest" }];
const edited = { ...first, id: 1, origin: "route", state: "PAID", lines };

export const CALLS = [
  store("Customer", ann),
  store(
    "Customer",
    [
      { code: "bob", name: "B\\ob 100%" },
      { code: "cy", name: "Cy's", address: { city: "York" } },
    ],
    "usePersist=true",
  ),
  store("Customer", ann, "usePersist=true", "PersistenceException"),
  store("Customer", { code: "dan" }, "", "PersistenceException"),
  store(
    "Customer",
    [
      { code: "eve", name: "Eve" },
      { code: "far too long a code", name: "F" },
    ],
    "",
    "PersistenceException",
  ),
  store("Customer", { code: "cy", name: "Cy's", vip: true }),
  store("Purchase", first),
  store(
    "Purchase",
    { state: "NEW", priority: "LOW", total: 100, customer: bob, lines: [{ sku: "oil", quantity: 7 }] },
    "usePersist=true",
  ),
  store("Purchase", [
    { state: "SENT", total: 0.1, customer: { code: "ann" }, lines: [] },
    { state: "NEW", origin: "shop", lines: [] },
  ]),
  store("Purchase", edited),
  store("Purchase", { ...edited, state: "SENT" }, "", "OptimisticLockException"),
  store("Purchase", { id: 4, state: "NEW", origin: "shop", lines: [] }),
  store("Purchase", { id: 999, lines: [] }, "", "OptimisticLockException"),
  store("Purchase", { id: 4, lines: [] }, "usePersist=true", "PersistenceException"),
  store("Note", [
    { text: "one", written: "2026-03-04T05:06:07.008Z" },
    { text: "two" },
    { text: "three" },
    { text: "four" },
  ]),
  store(
    "Job",
    [1, 2, 3].map((id) => ({ id, name: `job ${id}` })),
  ),
  send("Purchase?findEntity=true", undefined, 1),
  send("Purchase?findEntity=true", undefined, 77),
  send("Purchase?findEntity=true&singleResult=true", undefined, 77, "NoResultException"),
  send("Customer?findEntity=true", undefined, "ann"),
  { uri: "jpa:Purchase?namedQuery=inState", parameters: { state: "NEW" } },
  ask("select c from Customer c order by c.code desc"),
  ask("select c.code from Customer c order by c.code", undefined, "&firstResult=1&maximumResults=1"),
  ask("select c.code from Customer c", undefined, "&singleResult=true", "NonUniqueResultException"),
  ask("select count(o) from Order o", undefined, "&singleResult=true"),
  ask("select o.id, o.state, o.priority, o.total, o.due, o.placed from Order o order by o.id"),
  ask(
    "select o.id from Order o where o.customer.address.city = 'Leeds' and not (o.total between 1 and 20 or o.id = -1)",
  ),
  ask("select o.id from Order o where o.customer.code is null"),
  ask("select o.id, c.name from Order o left join o.customer c order by o.id"),
  ask("select o.id, c from Order o left outer join o.customer as c on c.vip = true order by o.id"),
  ask("select o.customer from Order o where o.id = 2"),
  ask("select distinct o from Order o join o.lines l where l.quantity >= :least order by o.id", { least: 0 }),
  ask("select o from Order o join fetch o.lines order by o.id"),
  ask("select o from Order o join o.lines l order by o.id"),
  ask("select o from Order o left join fetch o.lines order by o.id", undefined, "&maximumResults=2"),
  ask("select o.id from Order o where o.lines is empty order by o.id"),
  ask("select o.id, size(o.lines) from Order o where o.lines is not empty order by o.id"),
  ask(
    "select c.code, count(o), sum(o.total), max(o.state) from Customer c join c.orders o group by c.code having count(o) > 0 order by c.code",
  ),
  ask("select avg(l.quantity), sum(l.quantity), min(l.sku), count(distinct l.order) from Line l"),
  ask(
    "select l.order.id as n, l.quantity * 2 + 1, l.quantity / 2, mod(l.quantity, 3), abs(-l.quantity) from Line l order by n desc, l.sku",
  ),
  ask(
    "select upper(c.name), length(c.name), concat(c.code, '-', c.address.city), substring(c.name, 2, 2), locate('n', c.name) from Customer c order by c.code",
  ),
  ask(
    "select coalesce(c.address.city, 'nowhere'), nullif(c.code, 'bob'), trim(' a ') || c.code from Customer c order by c.code",
  ),
  ask(
    "select case when o.total > 50 then 'big' else 'small' end, case o.state when NEW then 1 else 0 end from Order o order by o.id",
  ),
  ask("select c.code from Customer c where c.name like 'B\\o%'"),
  ask("select c.code from Customer c where c.name like '%!%' escape '!' or c.name = 'Cy''s' order by c.code"),
  ask("select c.code from Customer c where lower(c.name) not like :part order by c.code", { part: "%nn%" }),
  ask("select c.code from Customer c where c.code in :codes order by c.code", { codes: ["ann", "cy", "x"] }),
  ask("select c.code from Customer c where c.code not in (:codes) order by c.code", { codes: [] }),
  ask("select o.id from Order o where o.state in (NEW, SENT) and o.priority <> HIGH order by o.id"),
  ask("select c.code from Customer c where (:code is null or c.code = :code) order by c.code", { code: "bob" }),
  ask("select c.code from Customer c where exists (select o from Order o where o.customer = c and o.total > 50)"),
  ask("select c.code from Customer c where c not in (select o.customer from Order o where o.total > 1)"),
  ask("select o.id from Order o where (select sum(l.quantity) from o.lines l) > 5"),
  ask("select o.id, c.code from Order o, Customer c where o.customer = c and c.vip = false"),
  ask("SELECT OBJECT(n) FROM Note n WHERE written < CURRENT_TIMESTAMP"),
  ask("select l.quantity / 2D, l.quantity / 2F, l.quantity / 2.0, l.quantity / 2L from Line l order by l.id"),
  ask("select o.id from Order o order by o.total desc nulls last, o.due nulls first, o.id"),
  ask("select year(o.due), month(o.due), day(o.due), hour(o.placed), minute(o.placed) from Order o order by o.id"),
  ask("select o.id from Order o where o.total > all (select p.total from Order p where p.total < 50)"),
  ask("select o.id from Order o where o.id = any (select l.order.id from Line l) order by o.id"),
  ask("select o.id, o.customer.name from Order o left join o.customer c order by o.id"),
  ask("select o.id from Order o where o.customer.vip = true or o.origin = 'shop' order by o.id"),
  ask("select c from Customer c where c.code = :code", {}, "", "Exception"),
  ask("select c from Customer c", { code: "x" }, "", "IllegalArgumentException"),
  ask("select code, name from customer where code in (:codes) order by 1", { codes: ["ann", "bob"] }, "native"),
  ask("select count(*) from orders where state = :name", { name: "NEW" }, "native"),
  ask("select * from note order by id", undefined, "native&resultClass=Note&maximumResults=2"),
  ask("update note set text = upper(text) where id = :id", { id: 2 }, "native"),
  ask("update Order o set o.total = o.total + 1, o.priority = LOW where o.customer.code = :code", { code: "ann" }),
  ask("delete from Note n where n.text = 'four'"),
  store("Purchase", { id: 2, version: 3, lines: [] }, "remove=true", "OptimisticLockException"),
  store("Purchase", { id: 2, customer: null, lines: [] }, "remove=true"),
  store("Customer", ann, "remove=true", "Exception"),
  store("Customer", { code: "bob", name: "B" }, "remove=true"),
  poll("Note?query=select n from Note n where n.id = 1", "pollEnrich"),
  poll("Note?query=select n from Note n where n.id > 1 order by n.id", "pollEnrich"),
  poll("Note?query=select n from Note n where n.id > 9", "pollEnrich"),
  poll("Note?query=select n from Note n order by n.id&maximumResults=2"),
  poll("Note?consumeDelete=false"),
  poll("Job?query=select j from Job j where j.id < 3 order by j.id"),
  poll("Job?query=select j.id, j.step from Job j order by j.id&consumeDelete=false&consumeLockEntity=false"),
  poll("Purchase?query=select o from Order o where o.state = PAID"),
];
