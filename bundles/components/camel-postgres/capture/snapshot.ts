// Reads the rows that a publication's tables hold, as its changes will show them.
import { createHash } from "node:crypto";
import type { Row, ServerLink } from "caravanserai/jdbc";
import type { HeaderSink } from "../intake.ts";
import { quoteText } from "../quoting.ts";
import { setCommonHeaders, type Relation, type RowChange } from "./changes.ts";
import type { SnapshotPlan } from "./set-up.ts";

const CONTROL_CHARACTERS: Readonly<Record<string, string>> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

export interface SnapshotTable {
  readonly relation: Relation;
  readonly query: string;
}

/** A field of COPY's text format. */
function unescaped(field: string): string | null {
  if (field === "\\N") return null;
  return field.replaceAll(/\\(.)/gs, (_escape, letter: string) => CONTROL_CHARACTERS[letter] ?? letter);
}

/** Searching for each tab is several times faster than `split`. */
function fieldsOf(line: string): (string | null)[] {
  const hasEscapes = line.includes("\\");
  const fields: (string | null)[] = [];
  for (let start = 0; start <= line.length;) {
    const tab = line.indexOf("\t", start);
    const end = tab < 0 ? line.length : tab;
    const field = line.slice(start, end);
    fields.push(hasEscapes && field.includes("\\") ? unescaped(field) : field);
    start = end + 1;
  }
  return fields;
}

class SnapshotRow implements RowChange {
  readonly operation = "snapshot";

  constructor(
    readonly relation: Relation,
    readonly line: string,
  ) {}

  get bytes(): number {
    return this.line.length;
  }

  get key(): string {
    return createHash("sha256").update(`${this.relation.name} ${this.line}`).digest("base64url");
  }

  get name(): string {
    return `A row of ${this.relation.name} (${this.relation.columns[0]}=${fieldsOf(this.line)[0]?.slice(0, 40) ?? null})`;
  }

  row(): Row {
    return this.relation.read(fieldsOf(this.line));
  }

  open(headers: HeaderSink): Row {
    setCommonHeaders(this, headers);
    return this.row();
  }
}

/** Column lists and row filters came with PostgreSQL 15, so they are read by way of JSON. */
function tablesQuery(publication: string): string {
  return `select c.oid, p.schemaname || '.' || p.tablename as name,
      format('select %s from %s%I.%I where %s',
        (select string_agg(quote_ident(attname), ', ' order by attnum) from pg_attribute
          where attrelid = c.oid and attnum > 0 and not attisdropped and attgenerated = ''
            and coalesce(to_jsonb(p) -> 'attnames' @> to_jsonb(attname), true)),
        case when c.relkind = 'r' then 'only ' end, p.schemaname, p.tablename,
        coalesce(to_jsonb(p) ->> 'rowfilter', 'true')) as query
    from pg_publication_tables p join pg_class c on c.oid = format('%I.%I', p.schemaname, p.tablename)::regclass
    where p.pubname = ${quoteText(publication)} order by c.oid`;
}

/** Also locks them against a TRUNCATE or a rewrite, after which the snapshot would find them empty. */
export async function snapshotTables(
  link: ServerLink,
  publication: string,
  plan: SnapshotPlan,
): Promise<SnapshotTable[]> {
  if (!plan) return [];
  const { rows } = await link.query(tablesQuery(publication));
  const tables: SnapshotTable[] = [];
  for (const { oid, name, query } of rows as { oid: number; name: string; query: string }[]) {
    if (plan !== "all" && !plan.includes(oid)) continue;
    const described = await link.describe(query);
    const columns = described.map((column) => column.name);
    tables.push({ query, relation: { name, columns, key: [], read: link.rowReader(described) } });
  }
  return tables;
}

export function readTable(link: ServerLink, table: SnapshotTable, take: (row: RowChange) => void): Promise<void> {
  // The server sends each row in a message of its own, with a line break.
  const onRow = (bytes: Buffer): void =>
    take(new SnapshotRow(table.relation, bytes.toString("utf8", 0, bytes.length - 1)));
  return link.copy(`copy (${table.query}) to stdout`, onRow);
}
