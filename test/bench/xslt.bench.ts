// xslt: beside Camel's. On each side one caller sends text request-reply through direct: and awaits the reply, which
// must be the same to the byte. Camel keeps its transformers (transformerCacheSize), and has the default JIT and 12 s
// of warming up. Each figure is counted for 2 s.
import { execFileSync } from "node:child_process";
import { delimiter, join } from "node:path";
import { startContainer } from "caravanserai/testing";
import { camelJars } from "../interop/camel/peer.ts";
import { writeFiles } from "../support/index.ts";
import { route, routesXml, to } from "../support/route-xml.ts";
import { atRoot, stylesheet, value } from "../support/stylesheets.ts";

const SCALE = Number(process.env.BENCH_SCALE ?? 1);
const CAMEL_WARM_UP_MS = 12_000 * SCALE;
const COUNT_MS = 2000 * SCALE;

function order(count) {
  const item = (index) =>
    `<item sku="SKU-${(index * 7919) % count}" group="g${index % 5}"><name>Part ${index}</name><qty>${(index % 9) + 1}</qty><price>19.95</price></item>`;
  const items = Array.from({ length: count }, (_item, index) => item(index)).join("");
  // One flat text, as a body that has been read is.
  return Buffer.from(
    `<order id="17"><customer tier="gold"><name>Example &amp; Sons</name></customer><items>${items}</items></order>`,
  ).toString();
}

const MAPPING = stylesheet(`<xsl:template match="/order"><invoice ref="{@id}"><to>${value("customer/name")}</to>
    <xsl:apply-templates select="items/item"/><units>${value("sum(items/item/qty)")}</units></invoice></xsl:template>
  <xsl:template match="item"><line n="{position()}" sku="{@sku}"><xsl:if test="qty > 5"><bulk/></xsl:if>
    <amount>${value("format-number(qty * price, '#,##0.00')")}</amount></line></xsl:template>`);
const COPY =
  stylesheet(`<xsl:template match="@*|node()"><xsl:copy><xsl:apply-templates select="@*|node()"/></xsl:copy></xsl:template>
  <xsl:template match="price"/>`);
const GROUPS = stylesheet(`<xsl:key name="by" match="item" use="@group"/>
  ${atRoot(`<groups><xsl:for-each select="//item[generate-id() = generate-id(key('by', @group)[1])]"><g id="{@group}">
    <xsl:for-each select="key('by', @group)"><xsl:sort select="qty" data-type="number"/><s>${value("@sku")}</s></xsl:for-each>
  </g></xsl:for-each></groups>`)}`);

const WORKLOADS = [
  { name: "An order to an invoice, 1 KB", sheet: MAPPING, body: order(10) },
  { name: "A copy without one element, 1 KB", sheet: COPY, body: order(10) },
  { name: "Grouped and sorted, 1 KB", sheet: GROUPS, body: order(10) },
  { name: "An order to an invoice, 1 MB", sheet: MAPPING, body: order(10_000) },
];

async function rate(send, expected, milliseconds) {
  const began = performance.now();
  let sent = 0;
  for (; performance.now() - began < milliseconds; sent++)
    if ((await send()).body !== expected) throw new Error("Wrong reply");
  return (sent * 1000) / (performance.now() - began);
}

export default async function* () {
  const box = await startContainer({ features: ["camel-core"] });
  const ours = [];
  const files = [];
  try {
    for (const [index, { sheet, body }] of WORKLOADS.entries()) {
      writeFiles(box.home, { [`${index}.xsl`]: sheet, [`${index}.xml`]: body });
      await box.deploy("bench.xml", routesXml(route("direct:in", to(`xslt:${index}.xsl`))));
      const send = () => box.request("direct:in", { body });
      const expected = (await send()).body;
      writeFiles(box.home, { [`${index}.out`]: expected });
      files.push(...["xsl", "xml", "out"].map((ending) => join(box.home, `${index}.${ending}`)));
      await rate(send, expected, COUNT_MS / 2);
      ours.push(await rate(send, expected, COUNT_MS));
    }
    const program = join(import.meta.dirname, "java", "XsltRate.java");
    const words = ["-cp", (await camelJars()).join(delimiter), program, CAMEL_WARM_UP_MS, COUNT_MS, ...files];
    const camels = execFileSync("java", words.map(String), { encoding: "utf8", stdio: "pipe" }).trim().split("\n");
    for (const [index, { name }] of WORKLOADS.entries())
      yield {
        name,
        unit: "/s",
        ours: ours[index],
        peer: { name: "Camel 4.22", value: Number(camels[index]) },
        target: { ratio: 1 },
      };
  } finally {
    await box.stop();
  }
}
