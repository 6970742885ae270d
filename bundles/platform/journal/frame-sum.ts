import { checksum, FRAME_HEADER } from "./format.ts";

/** Below this, reading a record again is quicker than the arithmetic. */
const LEAST_JOINED_BYTES = 16 << 10;
/** CRC-32's polynomial, with the highest power in the lowest bit. */
const POLYNOMIAL = 0xedb88320;
/** x⁸ in that order, which moves a checksum along by one byte. */
const ONE_BYTE = 0x00800000;

/** The product of two polynomials, modulo CRC-32's. */
function multiply(one: number, other: number): number {
  let product = 0;
  let shifted = other;
  for (let rest = one | 0; rest !== 0; rest <<= 1) {
    if (rest < 0) product ^= shifted;
    shifted = (shifted >>> 1) ^ (shifted & 1 ? POLYNOMIAL : 0);
  }
  return product;
}

/** The checksum of two runs of bytes, one after the other, from the checksum of each. */
function joined(first: number, second: number, secondLength: number): number {
  let moved = first;
  let step = ONE_BYTE;
  for (let rest = secondLength; rest > 0; rest >>>= 1) {
    if (rest & 1) moved = multiply(moved, step);
    step = multiply(step, step);
  }
  return (moved ^ second) >>> 0;
}

/** The checksum of the open frame's operations. A large record has its own, and so is not read a second time. */
export class FrameSum {
  #sum = 0;
  #summedTo = FRAME_HEADER;

  reset(): void {
    this.#sum = 0;
    this.#summedTo = FRAME_HEADER;
  }

  /** The record's bytes end the frame so far, and nothing before them will change. */
  noteRecord(frame: Buffer, start: number, length: number, recordSum: number): void {
    if (length < LEAST_JOINED_BYTES) return;
    this.#sum = joined(this.upTo(frame, start), recordSum, length);
    this.#summedTo = start + length;
  }

  upTo(frame: Buffer, end: number): number {
    return end === this.#summedTo ? this.#sum : checksum(frame.subarray(this.#summedTo, end), this.#sum);
  }
}
