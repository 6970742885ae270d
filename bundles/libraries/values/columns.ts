// What a database has said about a row's columns. The row stays a plain object, whose decimals are text.

export interface Columns {
  /** The names by their lower case, since Camel's rows find a column in any letter case. */
  readonly names: ReadonlyMap<string, string>;
  readonly decimals: ReadonlySet<string>;
}

/** Its constructor gives back its argument, so that a subclass puts its fields on that object. */
const Given = function (row: object) {
  return row;
} as unknown as new (row: object) => object;

/** Nothing lists or copies a private field, and setting one costs a row far less than an entry in a WeakMap. */
class Described extends Given {
  #columns: Columns;

  constructor(row: object, columns: Columns) {
    super(row);
    this.#columns = columns;
  }

  static read(row: object): Columns | undefined {
    return #columns in row ? row.#columns : undefined;
  }

  static write(row: object, columns: Columns): object {
    if (!(#columns in row)) return new Described(row, columns);
    row.#columns = columns;
    return row;
  }
}

export function declareColumns(row: object, columns: Columns): void {
  Described.write(row, columns);
}

/** Undefined for anything but a row as it was read. A copy of one, or one from a queue, has none. */
export function columnsOf(row: object): Columns | undefined {
  return Described.read(row);
}
