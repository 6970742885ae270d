// The bytes that a connection has brought and that are not yet a message.
import { budget } from "caravanserai/internal";
import { tooLong } from "./handlers.ts";
import type { Settings } from "./settings.ts";

const NOTHING: Buffer = Buffer.alloc(0);

export const account = budget.account("tcp");

export class Received {
  /** It is only ever appended to, so a frame that was cut from it stays as it is. */
  #buffer = NOTHING;
  #start = 0;
  #end = 0;
  #searched = 0;

  get size(): number {
    return this.#end - this.#start;
  }

  add(chunk: Buffer): void {
    if (this.size === 0) {
      this.#use(chunk, chunk.length);
    } else {
      if (this.#end + chunk.length > this.#buffer.length) this.#grow(chunk.length);
      this.#end += chunk.copy(this.#buffer, this.#end);
    }
  }

  /** Throws if the bytes can be no frame. Nothing that follows them can be trusted then. */
  cut({ codec, options: { maxFrameLength } }: Settings): Buffer | undefined {
    if (this.size === 0) return undefined;
    const cut = codec.cut(this.#buffer.subarray(this.#start, this.#end), this.#searched);
    this.#searched = cut ? 0 : this.size;
    // A frame's own head or delimiter does not count.
    if (!cut && this.size > maxFrameLength + 8) throw tooLong(maxFrameLength);
    if (!cut) return undefined;
    if (!(cut.used >= 1 && cut.used <= this.size))
      throw new RangeError(`A decoder has used ${cut.used} of ${this.size} bytes.`);
    this.#start += cut.used;
    if (this.size === 0) this.#use(NOTHING, 0);
    return cut.frame;
  }

  /** Gives what is left, and forgets it. */
  clear(): Buffer {
    const rest = this.#buffer.subarray(this.#start, this.#end);
    this.#use(NOTHING, 0);
    this.#searched = 0;
    return rest;
  }

  /** It doubles, so that a long frame is not copied again for each piece of it. */
  #grow(more: number): void {
    const larger = Buffer.allocUnsafe(2 * this.size + more);
    this.#use(larger, this.#buffer.copy(larger, 0, this.#start, this.#end));
  }

  #use(buffer: Buffer, filled: number): void {
    account.charge(buffer.length);
    account.release(this.#buffer.length);
    this.#buffer = buffer;
    this.#start = 0;
    this.#end = filled;
  }
}
