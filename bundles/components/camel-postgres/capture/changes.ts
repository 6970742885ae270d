// Changes as messages.
import type { Row } from "caravanserai/jdbc";
import type { Arrival, HeaderSink } from "../intake.ts";

export type Operation = "snapshot" | "insert" | "update" | "delete" | "truncate";

/** The server's text for each column. Null is SQL's, and `undefined` a value that the server has not sent. */
export type Tuple = (string | null | undefined)[];

export interface Relation {
  /** With its schema. */
  readonly name: string;
  readonly columns: readonly string[];
  /** The indexes of the columns that identify a row. */
  readonly key: readonly number[];
  read(texts: readonly (string | null)[]): Row;
}

export interface Transaction {
  /** Its commit's position, which with a change's number makes that change's id. */
  readonly position: string;
  readonly committedAt: number;
}

/** A value that was not sent is left out: a null would be taken for the column's value. */
function rowOf(relation: Relation, tuple: Tuple): Row {
  if (!tuple.includes(undefined)) return relation.read(tuple as (string | null)[]);
  const row = relation.read(tuple.map((text) => text ?? null));
  for (const [index, column] of relation.columns.entries()) if (tuple[index] === undefined) delete row[column];
  return row;
}

/** One row's change, or one row of a snapshot. */
export interface RowChange extends Arrival {
  readonly operation: Operation;
  readonly relation: Relation;
  row(): Row;
  before?(): Row | undefined;
}

export function setCommonHeaders({ operation, relation }: RowChange, headers: HeaderSink): void {
  headers.set("CamelPgCdcOperation", operation);
  headers.set("CamelPgCdcTable", relation.name);
}

export class Change implements RowChange {
  constructor(
    readonly transaction: Transaction,
    /** Counts from 1 within its transaction. */
    readonly number: number,
    readonly operation: Operation,
    readonly relation: Relation,
    readonly tuple: Tuple,
    readonly old: Tuple | undefined,
    readonly bytes: number,
  ) {}

  get key(): string {
    return `${this.transaction.position}:${this.number}`;
  }

  get name(): string {
    const { operation, relation, tuple } = this;
    const key = relation.key.map((index) => `${relation.columns[index]}=${tuple[index]?.slice(0, 40) ?? null}`);
    return `The ${operation} of ${relation.name}${operation === "truncate" ? "" : ` (${key.slice(0, 3).join(", ")})`}`;
  }

  row(): Row {
    return this.operation === "truncate" ? {} : rowOf(this.relation, this.tuple);
  }

  before(): Row | undefined {
    return this.old && rowOf(this.relation, this.old);
  }

  open(headers: HeaderSink): Row {
    const { relation, tuple, old } = this;
    setCommonHeaders(this, headers);
    headers.set("CamelPgCdcId", this.key);
    headers.set("CamelPgCdcCommitTime", this.transaction.committedAt);
    if (old) headers.set("CamelPgCdcBefore", this.before());
    if (this.operation === "update" && tuple.includes(undefined)) {
      const unchanged = relation.columns.filter((_name, index) => tuple[index] === undefined);
      headers.set("CamelPgCdcUnchanged", unchanged);
    }
    return this.row();
  }
}

/** Changes that follow each other, of one table and operation. */
export class ChangeList implements Arrival {
  readonly changes: RowChange[] = [];
  bytes = 0;

  get key(): string {
    return this.changes[0]!.key;
  }

  get name(): string {
    return `${this.changes[0]!.name}, with ${this.changes.length - 1} more`;
  }

  accepts({ operation, relation }: RowChange): boolean {
    const [first] = this.changes;
    return first === undefined || (first.operation === operation && first.relation === relation);
  }

  add(change: RowChange): void {
    this.changes.push(change);
    this.bytes += change.bytes;
  }

  open(headers: HeaderSink): Row[] {
    const { changes } = this;
    setCommonHeaders(changes[0]!, headers);
    const before = changes.map((change) => change.before?.() ?? null);
    if (before.some(Boolean)) headers.set("CamelPgCdcBefore", before);
    return changes.map((change) => change.row());
  }
}
