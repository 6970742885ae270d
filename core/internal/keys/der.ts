/** One value of ASN.1's distinguished encoding. Reading past the end of the bytes throws a `RangeError`. */
export class Der {
  readonly tag: number;
  readonly content: Buffer;
  /** With its tag and length. */
  readonly whole: Buffer;

  /** Reads the value that the bytes start with. */
  constructor(bytes: Buffer) {
    this.tag = bytes.readUInt8(0);
    const first = bytes.readUInt8(1);
    const start = first < 0x80 ? 2 : 2 + (first & 0x7f);
    const end = start + (first < 0x80 ? first : bytes.readUIntBE(2, first & 0x7f));
    if (end > bytes.length) throw new RangeError("A value is cut off.");
    this.content = bytes.subarray(start, end);
    this.whole = bytes.subarray(0, end);
  }

  /** The members of a sequence or a set, or the value that a tag or a string of bytes wraps. */
  get items(): Der[] {
    const items: Der[] = [];
    for (let offset = 0; offset < this.content.length; offset += items.at(-1)!.whole.length)
      items.push(new Der(this.content.subarray(offset)));
    return items;
  }

  /** Goes down by the position at each level. */
  at(...path: number[]): Der {
    if (path.length === 0) return this;
    const item = this.items[path[0]!];
    if (!item) throw new RangeError("A value is missing.");
    return item.at(...path.slice(1));
  }

  get integer(): number {
    return this.content.readUIntBE(0, this.content.length);
  }

  /** An object identifier, with dots. */
  get id(): string {
    const numbers: number[] = [];
    let number = 0;
    for (const byte of this.content) {
      number = number * 128 + (byte & 0x7f);
      if (byte >= 0x80) continue;
      numbers.push(number);
      number = 0;
    }
    const [first = 0, ...rest] = numbers;
    return [Math.floor(first / 40), first % 40, ...rest].join(".");
  }
}
