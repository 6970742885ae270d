// What the flows are given, and what they must make of it.
import { stylesheet, value } from "../../support/stylesheets.ts";

const TIERS = ["gold", "silver", "bronze"];
const several = (count, make) => Array.from({ length: count }, (_item, index) => make(index));
const itemsOf = (id, count) =>
  several(count, (index) => ({
    sku: `SKU-${(id * 31 + index * 7919) % 10_000}`,
    name: `Part number ${index}`,
    qty: ((id + index) % 9) + 1,
    cents: 1995 + index,
  }));

/** Each is `{ body, reply }`. */
const casesOf = (make) => several(12, (index) => make(index + 1, TIERS[index % 3]));

function orderXml(id, tier) {
  const item = ({ sku, name, qty, cents }) =>
    `<item sku="${sku}"><name>${name}</name><qty>${qty}</qty><price>${cents}</price></item>`;
  const customer = `<customer tier="${tier}"><name>Example &amp; Sons</name></customer>`;
  return `<order id="${id}">${customer}<items>${itemsOf(id, 11).map(item).join("")}</items></order>`;
}

const orderJson = (id, tier) =>
  JSON.stringify({ id, customer: { name: "Example & Sons", tier }, items: itemsOf(id, 14) });

export const REPORTS = casesOf((id) => ({
  body: `<partner id="${id}"><date>200911150815</date><code>200</code><time>4387</time></partner>`,
  reply: `<stored partner="${id}"/>`,
}));

export const ACCEPTED_XML = casesOf((id, tier) => ({ body: orderXml(id, tier), reply: "accepted" }));
export const ACCEPTED_JSON = casesOf((id, tier) => ({ body: orderJson(id, tier), reply: "accepted" }));

export const ROUTED = casesOf((id, tier) => ({
  body: orderXml(id, tier),
  reply: `Order ${id} takes lane ${"ABC"[TIERS.indexOf(tier)]}`,
}));

export const MAPPED = casesOf((id, tier) => {
  const lines = itemsOf(id, 14).map(({ sku, qty, cents }) => ({ article: sku, count: qty, amount: qty * cents }));
  const total = lines.reduce((sum, { amount }) => sum + amount, 0);
  const invoice = { ref: `INV-${id}`, to: "Example & Sons", express: tier === "gold", lines, total };
  return { body: orderJson(id, tier), reply: JSON.stringify(invoice) };
});

export const SPLIT = casesOf((id) => {
  const lines = itemsOf(id, 50).map(({ sku, name, qty }) => `${qty > 5 ? "bulk" : "unit"},${sku},${name},${qty}`);
  const picked = lines.map((line, index) => `${index}: ${line.startsWith("bulk") ? "pallet" : "shelf"} ${line};`);
  return { body: lines.join("\n"), reply: picked.join("") };
});

export const INVOICE_STYLESHEET = stylesheet(`<xsl:output omit-xml-declaration="yes"/>
  <xsl:template match="/order"><invoice ref="{@id}"><to>${value("customer/name")}</to>
    <xsl:apply-templates select="items/item"/><units>${value("sum(items/item/qty)")}</units></invoice></xsl:template>
  <xsl:template match="item"><line n="{position()}" sku="{@sku}"><xsl:if test="qty > 5"><bulk/></xsl:if>
    <amount>${value("format-number(qty * price div 100, '#,##0.00')")}</amount></line></xsl:template>`);

export const TRANSFORMED = casesOf((id, tier) => {
  const items = itemsOf(id, 11);
  const line = ({ sku, qty, cents }, index) =>
    `<line n="${index + 1}" sku="${sku}">${qty > 5 ? "<bulk/>" : ""}<amount>${((qty * cents) / 100).toFixed(2)}</amount></line>`;
  const units = items.reduce((sum, { qty }) => sum + qty, 0);
  return {
    body: orderXml(id, tier),
    reply: `<invoice ref="${id}"><to>Example &amp; Sons</to>${items.map(line).join("")}<units>${units}</units></invoice>`,
  };
});

export function articles(count) {
  const rows = itemsOf(1, count);
  const line = ({ sku, name, qty, cents }) => `${sku},"${name}, boxed",Tea & spice,${qty},${cents}\n`;
  const element = ({ sku, name, qty, cents }) =>
    `<article><sku>${sku}</sku><name>${name}, boxed</name><group>Tea &amp; spice</group><stock>${qty}</stock><cents>${cents}</cents></article>`;
  return {
    csv: `sku,name,group,stock,cents\n${rows.map(line).join("")}`,
    xml: `<articles>${rows.map(element).join("")}</articles>`,
  };
}
