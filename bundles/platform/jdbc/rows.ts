// A result's rows: their columns' names, and the limit on how many are held at once.
import { budget } from "caravanserai/internal";
import { keepOrder, losesOrder } from "caravanserai/json";
import { declareColumns, type Columns } from "caravanserai/values";
import type { Row } from "./api.ts";
import { Refusal } from "./values.ts";

/** About what the heap spends on a value besides its content. */
const BYTES_A_VALUE = 32;

/** The first column of a name keeps it, as in JDBC. Later ones become `id_2`, `id_3` and so on. */
function distinctNames(names: readonly string[]): string[] {
  const taken = new Set(names);
  return names.map((name, index) => {
    if (names.indexOf(name) === index) return name;
    let number = 2;
    while (taken.has(`${name}_${number}`)) number++;
    taken.add(`${name}_${number}`);
    return `${name}_${number}`;
  });
}

/** Turns what a driver gives for a column into its value. It never sees null. */
export type ColumnReader = (raw: never) => unknown;

/** A decimal stays the text that the driver gives. Its row remembers which columns were read by this. */
export const readDecimal: ColumnReader = (digits) => digits;

export class RowReader {
  readonly columns: readonly string[];
  readonly #readers: readonly ColumnReader[];
  /** With its keys in place, so that a column named `__proto__` is a key like any other. */
  readonly #blank: Row;
  readonly #needsOrder: boolean;
  readonly #described: Columns;

  constructor(names: readonly string[], readers: readonly ColumnReader[]) {
    this.columns = distinctNames(names);
    this.#readers = readers;
    this.#needsOrder = losesOrder(this.columns);
    this.#blank = Object.fromEntries(this.columns.map((name) => [name, null]));
    this.#described = {
      names: new Map(this.columns.map((name) => [name.toLowerCase(), name])),
      decimals: new Set(this.columns.filter((_, index) => readers[index] === readDecimal)),
    };
  }

  read(values: readonly unknown[]): Row {
    const row = { ...this.#blank };
    for (let index = 0; index < values.length; index++) {
      if (values[index] !== null) row[this.columns[index]!] = this.#readers[index]!(values[index] as never);
    }
    declareColumns(row, this.#described);
    return this.#needsOrder ? keepOrder(row, this.columns) : row;
  }
}

/** Holds a statement's rows until they pass the limit, and from then on drops them. */
export class RowBuffer {
  rows: Row[] = [];
  /** Why the rows were dropped. */
  failure: unknown;
  readonly #giveUp: () => void;
  #bytes = 0;

  /** `giveUp` is called once, when further rows are of no use. */
  constructor(giveUp: () => void) {
    this.#giveUp = giveUp;
  }

  add(reader: RowReader, values: readonly unknown[]): void {
    if (this.failure) return;
    for (const value of values) this.#bytes += BYTES_A_VALUE + ((value as { length?: number } | null)?.length ?? 0);
    if (this.#bytes <= budget.limit) {
      this.rows.push(reader.read(values));
      return;
    }
    const limit = `${Math.round(budget.limit / 2 ** 20)} MB`;
    const remedy = "Read it with outputType=StreamList and a streaming split, or poll it with maxMessagesPerPoll.";
    this.failure = new Refusal("54000", `The result is larger than memoryBudget, ${limit}. ${remedy}`);
    this.rows = [];
    this.#giveUp();
  }
}
