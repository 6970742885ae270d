import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { asText, count, heading } from "../format.ts";

const PAGE_ROWS = 100;
const byText = new Intl.Collator("en", { numeric: true }).compare;

export interface Column<Row> {
  readonly title: string;
  /** What it sorts and filters by, and shows unless `show` is given. */
  readonly value?: (row: Row) => unknown;
  readonly show?: (row: Row) => ComponentChildren;
  /** `wide` takes the spare room and is cut short; `alarm` is a number that should be 0. */
  readonly kind?: "number" | "alarm" | "wide" | "wide mono" | "prose" | "muted" | "controls";
}

interface TableProps<Row> {
  rows: readonly Row[];
  columns: readonly Column<Row>[];
  rowKey?: (row: Row) => string | number | undefined;
  empty: ComponentChildren;
  /** Names the rows, and gives the table a filter. */
  noun?: string;
  tools?: ComponentChildren;
}

function cellText(value: unknown): string {
  if (typeof value === "number") return count(value);
  if (typeof value === "boolean") return value ? "Yes" : "No";
  return asText(value);
}

function Cell<Row>({ row, column: { value, show, kind } }: { row: Row; column: Column<Row> }): VNode {
  const plain = value?.(row);
  const content = show ? show(row) : cellText(plain);
  return (
    <td
      class={`${kind ?? ""} ${plain === 0 ? "zero" : ""}`}
      title={kind?.startsWith("wide") ? asText(plain) : undefined}
    >
      {content}
    </td>
  );
}

function compare(one: unknown, other: unknown): number {
  return typeof one === "number" && typeof other === "number" ? one - other : byText(asText(one), asText(other));
}

export function Table<Row>({ rows, columns, rowKey, empty, noun, tools }: TableProps<Row>): VNode {
  const [filter, setFilter] = useState("");
  const [order, setOrder] = useState<{ index: number; sign: number }>();
  const [shown, setShown] = useState(PAGE_ROWS);
  if (rows.length === 0 && !tools) return <>{empty}</>;
  const wanted = filter.trim().toLowerCase();
  const matching = rows.filter(
    (row) => wanted === "" || columns.some(({ value }) => asText(value?.(row)).toLowerCase().includes(wanted)),
  );
  const sortValue = order && columns[order.index]?.value;
  if (sortValue) matching.sort((one, other) => order.sign * compare(sortValue(one), sortValue(other)));
  const sortBy = (index: number, numeric: boolean): void => {
    const firstSign = numeric ? -1 : 1;
    setOrder({ index, sign: order?.index === index ? -order.sign : firstSign });
  };
  const direction = order?.sign === 1 ? "ascending" : "descending";
  const head = columns.map(({ title, value, kind }, index) => (
    <th class={kind} scope="col" aria-sort={order?.index === index ? direction : undefined}>
      {value && noun ? (
        <button type="button" onClick={() => sortBy(index, kind === "number" || kind === "alarm")}>
          {title}
        </button>
      ) : (
        title
      )}
    </th>
  ));
  const body = matching.slice(0, shown).map((row, index) => (
    <tr key={rowKey?.(row) ?? index}>
      {columns.map((column) => (
        <Cell row={row} column={column} />
      ))}
    </tr>
  ));
  return (
    <>
      {noun && (
        <div class="toolbar">
          <input
            type="search"
            placeholder={`Filter ${noun}`}
            aria-label={`Filter ${noun}`}
            value={filter}
            onInput={(event) => setFilter(event.currentTarget.value)}
          />
          {tools}
          <span class="muted end">
            {wanted ? `${count(matching.length)} of ${count(rows.length)}` : `${count(rows.length)} in all`}
          </span>
        </div>
      )}
      {rows.length === 0 ? (
        empty
      ) : (
        <div class="scroll">
          <table>
            <thead>
              <tr>{head}</tr>
            </thead>
            <tbody>{body}</tbody>
          </table>
        </div>
      )}
      {rows.length > 0 && matching.length === 0 && <div class="empty">Nothing matches “{filter}”.</div>}
      {matching.length > shown && (
        <div class="toolbar foot">
          <button type="button" onClick={() => setShown(shown + PAGE_ROWS)}>
            Show more ({count(matching.length - shown)} left)
          </button>
        </div>
      )}
    </>
  );
}

export type AnyRow = Readonly<Record<string, unknown>>;

/** A column for each key, as the terminal does it. */
export function columnsOf(
  rows: readonly AnyRow[],
  keys: readonly string[] = [...new Set(rows.flatMap((row) => Object.keys(row)))],
): Column<AnyRow>[] {
  return keys.map((key) => ({
    title: heading(key),
    value: (row) => row[key],
    kind: rows.some((row) => typeof row[key] === "number") ? "number" : undefined,
  }));
}
