import type { Bound, BundleContext } from "caravanserai";
import type { FixedLengthRecord } from "caravanserai/camel-bindy";
import { dataSource } from "caravanserai/jdbc";
import { body, from, simple } from "caravanserai/routes";

/** One line of a shop's till file. */
const Sale = {
  fields: {
    day: { pos: 1, length: 8, type: "LocalDate", pattern: "yyyyMMdd", required: true },
    sku: { pos: 9, length: 6, align: "L", trim: true, required: true },
    name: { pos: 15, length: 20, align: "L", trim: true },
    quantity: { pos: 35, length: 4, type: "Integer", paddingChar: "0", required: true },
    amount: { pos: 39, length: 8, type: "BigDecimal", precision: 2, impliedDecimalSeparator: true, paddingChar: "0" },
  },
} as const satisfies FixedLengthRecord;

export const needs = { db: dataSource("sales") } as const;

export async function start(_ctx: BundleContext, { db }: Bound<typeof needs>): Promise<void> {
  await db.query(
    "create table if not exists sale (batch text, shop text, day date, sku text, name text, quantity integer, amount numeric)",
  );
}

const INSERT = "insert into sale values (:#batch, :#shop, :#day, :#sku, :#name, :#quantity, :#amount)";
const REPORT = `select day, sku, name, sum(quantity) as quantity, sum(amount) as amount
  from sale where batch = :#batch group by day, sku, name order by day, sku`;

export const routes = [
  from("{{source}}", { id: "load-drop" })
    .setHeader("batch", simple("${file:onlyname.noext}"))
    // No step below runs unless the whole file is intact and signed by one of these keys.
    .unmarshal("pgp", {
      keyFileName: "keys/head-office.secret.asc",
      password: "{{keyPassword}}",
      signatureKeyFileName: "keys/shops.asc",
    })
    // The key and the rows are one transaction: a drop is loaded whole, and once.
    .idempotentConsumer(simple("${header.batch}"), { idempotentRepository: "jdbc:sales" })
    .id("once")
    .unmarshal("zipFile", { usingIterator: true })
    .split(body(), { stopOnException: true })
    .setHeader("shop", simple("${file:onlyname.noext}"))
    .unmarshal("bindy", { type: "Fixed", classType: Sale, unwrapSingleInstance: false })
    .to(`sql:${INSERT}?batch=true&dataSource=#sales`)
    .end()
    .to(`sql:${REPORT}?dataSource=#sales`)
    .log("Loaded ${header.batch} from ${header.SeraiPgpSigner}: ${body.size()} articles")
    .marshal("xlsx", { sheet: "Sales", dateColumns: ["day"], numberColumns: ["quantity", "amount"] })
    .to("file:data/reports?fileName=${header.batch}.xlsx")
    .end(),
];
