// The bytes between the main process and a worker: each message is its length, and then V8's own serialisation.
import { deserialize, serialize } from "node:v8";

export const HEADER_BYTES = 4;

/** Collects the messages of one turn of the event loop, and writes them as one. */
export class FrameWriter {
  readonly #write: (bytes: Buffer) => void;
  #parts: Buffer[] = [];

  constructor(write: (bytes: Buffer) => void) {
    this.#write = write;
  }

  /** Copies the message at once, so that a later change to it does not show. */
  add(message: unknown): void {
    const content = serialize(message);
    const header = Buffer.allocUnsafe(HEADER_BYTES);
    header.writeUInt32LE(content.length);
    if (this.#parts.length === 0) setImmediate(() => this.flush());
    this.#parts.push(header, content);
  }

  flush(): void {
    const parts = this.#parts;
    if (parts.length === 0) return;
    this.#parts = [];
    this.#write(Buffer.concat(parts));
  }
}

export class FrameReader {
  #chunks: Buffer[] = [];
  #size = 0;
  #wanted = HEADER_BYTES;

  /** The messages that this chunk completes. */
  *read(chunk: Buffer): Generator<unknown> {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    if (this.#size < this.#wanted) return;
    const bytes = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    let offset = 0;
    for (;;) {
      const left = bytes.length - offset;
      this.#wanted = HEADER_BYTES + (left < HEADER_BYTES ? 0 : bytes.readUInt32LE(offset));
      if (left < this.#wanted) break;
      // A copy, or one small Buffer that somebody keeps would keep the whole chunk.
      yield deserialize(Buffer.from(bytes.subarray(offset + HEADER_BYTES, offset + this.#wanted)));
      offset += this.#wanted;
    }
    this.#chunks = offset < bytes.length ? [bytes.subarray(offset)] : [];
    this.#size = bytes.length - offset;
  }
}
