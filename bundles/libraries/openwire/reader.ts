import { Problem } from "caravanserai";

export function malformed(reason: string): Problem {
  return new Problem("FRAME_INVALID", { message: `Malformed OpenWire data: ${reason}.` });
}

/** Reads what Java's `DataOutput` writes, and refuses to read past the end. */
export class Reader {
  readonly #buffer: Buffer;
  readonly #end: number;
  #at: number;

  constructor(buffer: Buffer, start = 0, end = buffer.length) {
    this.#buffer = buffer;
    this.#at = start;
    this.#end = end;
  }

  get remaining(): number {
    return this.#end - this.#at;
  }

  #take(length: number): number {
    const at = this.#at;
    if (length < 0 || length > this.#end - at)
      throw malformed(`a field of ${length} bytes where ${this.remaining} remain`);
    this.#at = at + length;
    return at;
  }

  boolean(): boolean {
    return this.#buffer[this.#take(1)] !== 0;
  }

  byte(): number {
    return (this.#buffer[this.#take(1)]! << 24) >> 24;
  }

  short(): number {
    return (this.unsignedShort() << 16) >> 16;
  }

  unsignedShort(): number {
    const at = this.#take(2);
    return (this.#buffer[at]! << 8) | this.#buffer[at + 1]!;
  }

  int(): number {
    const at = this.#take(4);
    const buffer = this.#buffer;
    return (buffer[at]! << 24) | (buffer[at + 1]! << 16) | (buffer[at + 2]! << 8) | buffer[at + 3]!;
  }

  /** Exact up to 2^53, which is enough for counters and times. */
  long(): number {
    const high = this.int();
    const low = this.int();
    return high === 0 && low >= 0 ? low : high * 2 ** 32 + (low >>> 0);
  }

  bigLong(): bigint {
    return this.#buffer.readBigInt64BE(this.#take(8));
  }

  float(): number {
    return this.#buffer.readFloatBE(this.#take(4));
  }

  double(): number {
    return this.#buffer.readDoubleBE(this.#take(8));
  }

  /** A view, not a copy. */
  bytes(length: number): Buffer {
    const at = this.#take(length);
    return this.#buffer.subarray(at, at + length);
  }

  /** Java's modified UTF-8: NUL takes two bytes, and each half of a surrogate pair three. */
  utf(length = this.unsignedShort()): string {
    const start = this.#take(length);
    const text = this.#buffer.toString("utf8", start, start + length);
    return text.includes("\uFFFD") ? decodeModifiedUtf8(this.#buffer.subarray(start, start + length)) : text;
  }
}

function decodeModifiedUtf8(bytes: Buffer): string {
  const units = Buffer.allocUnsafe(bytes.length * 2);
  let written = 0;
  for (let at = 0; at < bytes.length;) {
    const lead = bytes[at++]!;
    let following = lead < 0x80 ? 0 : 1;
    if (lead >= 0xe0) following = 2;
    if ((lead & 0xc0) === 0x80 || lead >= 0xf0) throw malformed("text that is not UTF-8");
    let unit = following === 0 ? lead : lead & (following === 1 ? 0x1f : 0x0f);
    for (; following > 0; following--) {
      const next = bytes[at++] ?? 0;
      if ((next & 0xc0) !== 0x80) throw malformed("text that is not UTF-8");
      unit = (unit << 6) | (next & 0x3f);
    }
    written = units.writeUInt16LE(unit, written);
  }
  return units.toString("utf16le", 0, written);
}
