// Reads a replication stream in version 1 of pgoutput's protocol. The layouts are those of PostgreSQL's manual, in
// "Streaming Replication Protocol" and "Logical Replication Message Formats".
import type { LinkColumn, ServerLink } from "caravanserai/jdbc";
import { Change, type Operation, type Relation, type Transaction, type Tuple } from "./changes.ts";

const code = (letter: string): number => letter.charCodeAt(0);
const KEEPALIVE = code("k");
const STATUS = code("r");
const BEGIN = code("B");
const COMMIT = code("C");
const RELATION = code("R");
const TYPE = code("Y");
const ORIGIN = code("O");
const INSERT = code("I");
const UPDATE = code("U");
const DELETE = code("D");
const TRUNCATE = code("T");
const KEY_ONLY = code("K");
const NEW_ROW = code("N");
const NULL = code("n");
const UNCHANGED = code("u");
/** A kind, two positions and a time. */
const DATA_HEADER_BYTES = 25;
const YEAR_2000_MS = 946_684_800_000;

export function formatPosition(position: bigint): string {
  return `${(position >> 32n).toString(16)}/${(position & 0xffff_ffffn).toString(16)}`.toUpperCase();
}

export function parsePosition(text: string): bigint {
  const [high, low] = text.split("/").map((half) => BigInt(`0x${half}`));
  return (high! << 32n) | low!;
}

/** The server may drop its log up to `done`. 0 says nothing of that. */
export function statusMessage(received: bigint, done: bigint, now: number, wantsReply: boolean): Buffer {
  const message = Buffer.alloc(34);
  message[0] = STATUS;
  message.writeBigUInt64BE(received, 1);
  message.writeBigUInt64BE(done, 9);
  message.writeBigUInt64BE(done, 17);
  message.writeBigInt64BE(BigInt(Math.round(now - YEAR_2000_MS)) * 1000n, 25);
  message[33] = Number(wantsReply);
  return message;
}

export interface StreamListener {
  change(change: Change): void;
  /** Every transaction that committed before this position has been sent whole. */
  passed(position: bigint): void;
  replyWanted(): void;
}

export class PgOutput {
  readonly #link: ServerLink;
  readonly #listener: StreamListener;
  readonly #builtInTypes: ReadonlyMap<string, number>;
  /** The built-in type that each domain rests on. */
  readonly #baseTypes = new Map<number, number>();
  readonly #relations = new Map<number, Relation>();
  #transaction: Transaction | undefined;
  #changes = 0;
  #bytes: Buffer = Buffer.alloc(0);
  #at = 0;

  constructor(link: ServerLink, builtInTypes: ReadonlyMap<string, number>, listener: StreamListener) {
    this.#link = link;
    this.#builtInTypes = builtInTypes;
    this.#listener = listener;
  }

  read(bytes: Buffer): void {
    if (bytes[0] === KEEPALIVE) {
      if (!this.#transaction) this.#listener.passed(bytes.readBigUInt64BE(1));
      if (bytes[17] === 1) this.#listener.replyWanted();
      return;
    }
    this.#bytes = bytes;
    this.#at = DATA_HEADER_BYTES;
    const kind = this.#byte();
    if (kind === INSERT) this.#readInsert();
    else if (kind === UPDATE) this.#readUpdate();
    else if (kind === DELETE) this.#readDelete();
    else if (kind === BEGIN) this.#readBegin();
    else if (kind === COMMIT) this.#readCommit();
    else if (kind === RELATION) this.#readRelation();
    else if (kind === TYPE) this.#readType();
    else if (kind === TRUNCATE) this.#readTruncate();
    else if (kind !== ORIGIN) throw new Error(`it has sent a message of the unknown kind ${kind}`);
  }

  #readBegin(): void {
    const position = formatPosition(this.#bytes.readBigUInt64BE(this.#at));
    const committedAt = Number(this.#bytes.readBigInt64BE(this.#at + 8) / 1000n) + YEAR_2000_MS;
    this.#transaction = { position, committedAt };
    this.#changes = 0;
  }

  #readCommit(): void {
    this.#transaction = undefined;
    // After a byte of flags and the commit's own position comes the position of its end.
    this.#listener.passed(this.#bytes.readBigUInt64BE(this.#at + 9));
  }

  #readInsert(): void {
    const relation = this.#relation();
    this.#at++;
    this.#emit("insert", relation, this.#tuple());
  }

  #readUpdate(): void {
    const relation = this.#relation();
    const old = this.#bytes[this.#at] === NEW_ROW ? undefined : this.#oldTuple(relation);
    this.#at++;
    const tuple = this.#tuple();
    // A large value that has not changed is not sent, but the old row may hold it.
    if (old) for (const [index, text] of old.entries()) if (tuple[index] === undefined) tuple[index] = text;
    this.#emit("update", relation, tuple, old);
  }

  #readDelete(): void {
    const relation = this.#relation();
    this.#emit("delete", relation, this.#oldTuple(relation));
  }

  #readTruncate(): void {
    const count = this.#int32();
    this.#at++;
    for (let index = 0; index < count; index++) this.#emit("truncate", this.#relation(), []);
  }

  #readRelation(): void {
    const oid = this.#int32();
    const name = `${this.#name()}.${this.#name()}`;
    this.#at++;
    const columns: LinkColumn[] = [];
    const key: number[] = [];
    for (let index = 0, count = this.#int16(); index < count; index++) {
      if (this.#byte() & 1) key.push(index);
      const column = this.#name();
      const type = this.#int32();
      columns.push({ name: column, type: this.#baseTypes.get(type) ?? type });
      this.#at += 4;
    }
    const names = columns.map((column) => column.name);
    this.#relations.set(oid, { name, key, columns: names, read: this.#link.rowReader(columns) });
  }

  /** For a domain it names the base type. An empty schema is `pg_catalog`. */
  #readType(): void {
    const oid = this.#int32();
    const base = this.#name() === "" ? this.#builtInTypes.get(this.#name()) : undefined;
    if (base !== undefined) this.#baseTypes.set(oid, base);
  }

  #emit(operation: Operation, relation: Relation, tuple: Tuple, old?: Tuple): void {
    const size = this.#bytes.length;
    this.#listener.change(new Change(this.#transaction!, ++this.#changes, operation, relation, tuple, old, size));
  }

  /** Where only the key is sent, the server writes nulls for the other columns. */
  #oldTuple({ key }: Relation): Tuple {
    const keyOnly = this.#byte() === KEY_ONLY;
    const tuple = this.#tuple();
    return keyOnly ? tuple.map((text, index) => (key.includes(index) ? text : undefined)) : tuple;
  }

  #tuple(): Tuple {
    const tuple: Tuple = [];
    for (let count = this.#int16(); count > 0; count--) {
      const kind = this.#byte();
      if (kind === NULL) tuple.push(null);
      else if (kind === UNCHANGED) tuple.push(undefined);
      else tuple.push(this.#text(this.#int32()));
    }
    return tuple;
  }

  #relation(): Relation {
    return this.#relations.get(this.#int32())!;
  }

  #byte(): number {
    return this.#bytes[this.#at++]!;
  }

  #int16(): number {
    this.#at += 2;
    return this.#bytes.readUInt16BE(this.#at - 2);
  }

  #int32(): number {
    this.#at += 4;
    return this.#bytes.readUInt32BE(this.#at - 4);
  }

  #text(length: number): string {
    this.#at += length;
    return this.#bytes.toString("utf8", this.#at - length, this.#at);
  }

  #name(): string {
    const name = this.#text(this.#bytes.indexOf(0, this.#at) - this.#at);
    this.#at++;
    return name;
  }
}
