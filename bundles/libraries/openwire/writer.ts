import { Problem } from "caravanserai";

// oxlint-disable-next-line no-control-regex
const DIFFERS_FROM_UTF8 = /[\0\uD800-\uDFFF]/;
/** From this size on, a body is worth a part of its own. */
const BORROWED_FROM = 16 * 1024;
const LARGEST_LONG = 2 ** 63 - 1024;

export type Parts = readonly [head: Buffer, body?: Buffer, tail?: Buffer];

/** Writes what Java's `DataInput` reads, into a buffer that grows. */
export class Writer {
  readonly #capacity: number;
  #buffer: Buffer;
  #start = 0;
  #at = 0;
  /** A large body that was not copied, and how many written bytes come before it. */
  #borrowed: { readonly bytes: Buffer; readonly offset: number } | undefined;

  constructor(capacity = 256) {
    this.#capacity = capacity;
    this.#buffer = Buffer.allocUnsafe(capacity);
  }

  /** Bytes written since the last `take`. */
  get length(): number {
    return this.#at - this.#start;
  }

  /** Hands over what was written. Later writes leave it alone. */
  take(): Buffer {
    return this.#borrowed ? Buffer.concat(this.takeParts() as readonly Buffer[]) : this.#takeWritten();
  }

  #takeWritten(): Buffer {
    const written = this.#buffer.subarray(this.#start, this.#at);
    this.#start = this.#at;
    if (this.#buffer.length > this.#capacity) this.#move(this.#capacity);
    return written;
  }

  /** Counts a borrowed body too. */
  get wholeLength(): number {
    return this.length + (this.#borrowed?.bytes.length ?? 0);
  }

  /** Like `take`, with a borrowed body as a part of its own. */
  takeParts(): Parts {
    const borrowed = this.#borrowed;
    const written = this.#takeWritten();
    if (!borrowed) return [written];
    this.#borrowed = undefined;
    return [written.subarray(0, borrowed.offset), borrowed.bytes, written.subarray(borrowed.offset)];
  }

  /** Like `bytes`, but the first large value stays where it is. */
  borrow(value: Buffer): void {
    if (value.length < BORROWED_FROM || this.#borrowed) this.bytes(value);
    else this.#borrowed = { bytes: value, offset: this.length };
  }

  truncate(length: number): void {
    if (this.#borrowed && this.#borrowed.offset >= length) this.#borrowed = undefined;
    this.#at = this.#start + length;
  }

  #move(capacity: number): void {
    const next = Buffer.allocUnsafe(capacity);
    this.#at = this.#buffer.copy(next, 0, this.#start, this.#at);
    this.#start = 0;
    this.#buffer = next;
  }

  #claim(length: number): number {
    if (this.#at + length > this.#buffer.length) this.#move(Math.max(this.#capacity, this.length * 2 + length + 256));
    this.#at += length;
    return this.#at - length;
  }

  byte(value: number): void {
    const at = this.#claim(1);
    this.#buffer[at] = value;
  }

  boolean(value: boolean): void {
    this.byte(value ? 1 : 0);
  }

  short(value: number): void {
    const at = this.#claim(2);
    this.#buffer[at] = value >> 8;
    this.#buffer[at + 1] = value;
  }

  int(value: number): void {
    this.patchInt(this.#claim(4) - this.#start, value);
  }

  /** Overwrites four bytes, counted from the last `take`. */
  patchInt(offset: number, value: number): void {
    const at = this.#start + offset;
    const buffer = this.#buffer;
    buffer[at] = value >> 24;
    buffer[at + 1] = value >> 16;
    buffer[at + 2] = value >> 8;
    buffer[at + 3] = value;
  }

  long(value: number): void {
    const bounded = Math.min(value, LARGEST_LONG);
    this.int(Math.floor(bounded / 2 ** 32));
    this.int(bounded | 0);
  }

  bigLong(value: bigint): void {
    const at = this.#claim(8);
    this.#buffer.writeBigInt64BE(value, at);
  }

  float(value: number): void {
    const at = this.#claim(4);
    this.#buffer.writeFloatBE(value, at);
  }

  double(value: number): void {
    const at = this.#claim(8);
    this.#buffer.writeDoubleBE(value, at);
  }

  bytes(value: Uint8Array): void {
    const at = this.#claim(value.length);
    this.#buffer.set(value, at);
  }

  /** Modified UTF-8 after a 16-bit length. */
  utf(text: string): void {
    const lengthAt = this.length;
    this.short(0);
    const length = this.#text(text);
    if (length > 0xffff)
      throw new Problem("LIMIT_EXCEEDED", {
        message: `"${text.slice(0, 40)}…" is longer than the 65,535 bytes that OpenWire allows here.`,
      });
    this.#buffer[this.#start + lengthAt] = length >> 8;
    this.#buffer[this.#start + lengthAt + 1] = length;
  }

  /** Modified UTF-8 after a 32-bit length. */
  bigUtf(text: string): void {
    const lengthAt = this.length;
    this.int(0);
    this.patchInt(lengthAt, this.#text(text));
  }

  #text(text: string): number {
    const plain = !DIFFERS_FROM_UTF8.test(text);
    const start = this.#claim(plain && text.length > 200 ? Buffer.byteLength(text) : text.length * 3);
    const buffer = this.#buffer;
    let at = start;
    if (plain) at += buffer.write(text, at);
    for (let index = 0; !plain && index < text.length; index++) {
      const unit = text.charCodeAt(index);
      if (unit > 0 && unit < 0x80) {
        buffer[at++] = unit;
        continue;
      }
      if (unit >= 0x800) buffer[at++] = 0xe0 | (unit >> 12);
      buffer[at++] = unit >= 0x800 ? 0x80 | ((unit >> 6) & 0x3f) : 0xc0 | (unit >> 6);
      buffer[at++] = 0x80 | (unit & 0x3f);
    }
    this.#at = at;
    return at - start;
  }
}
