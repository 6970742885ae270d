import type { Socket } from "node:net";
import type { FramePart } from "./api.ts";

const COPY_BELOW = 16 * 1024;
const FLUSH_AT = 64 * 1024;

/** What a wire needs of its transport. */
export interface Link {
  /** About how many bytes were written that the system has not taken yet. */
  readonly backlog: number;
  /** What it has received of a message that it passes on only whole. */
  readonly collected: number;
  write(head: FramePart, body: FramePart | undefined, tail: FramePart | undefined): void;
  flush(): void;
  pause(): void;
  resume(): void;
  /** Flushes, and says goodbye. */
  end(): void;
  /** `collecting` is told of bytes that add to `collected`. */
  listen(data: (chunk: Buffer) => void, ended: () => void, collecting: (bytes: number) => void): void;
}

/** Joins the small parts of a turn into one buffer. */
export class SocketLink implements Link {
  readonly #socket: Socket;
  #parts: FramePart[] = [];
  #size = 0;
  /** A large part is not copied, but leaves in one call with the parts around it. */
  #corked = false;
  readonly collected = 0;

  constructor(socket: Socket) {
    this.#socket = socket;
  }

  get backlog(): number {
    return this.#socket.writableLength;
  }

  write(head: FramePart, body: FramePart | undefined, tail: FramePart | undefined): void {
    this.#add(head);
    if (body !== undefined) this.#add(body);
    if (tail !== undefined) this.#add(tail);
    if (this.#size >= FLUSH_AT || this.#corked) this.flush();
  }

  #add(part: FramePart): void {
    if (part.length < COPY_BELOW) {
      this.#parts.push(part);
      this.#size += typeof part === "string" ? Buffer.byteLength(part) : part.length;
      return;
    }
    if (!this.#corked) this.#socket.cork();
    this.#corked = true;
    this.#writeParts();
    if (this.#socket.writable) this.#socket.write(part);
  }

  flush(): void {
    this.#writeParts();
    if (!this.#corked) return;
    this.#corked = false;
    this.#socket.uncork();
  }

  #writeParts(): void {
    if (this.#parts.length === 0) return;
    const joined = Buffer.allocUnsafe(this.#size);
    let offset = 0;
    for (const part of this.#parts) {
      if (typeof part === "string") {
        offset += joined.write(part, offset);
      } else {
        joined.set(part, offset);
        offset += part.length;
      }
    }
    this.#parts = [];
    this.#size = 0;
    if (this.#socket.writable) this.#socket.write(joined);
  }

  pause(): void {
    this.#socket.pause();
  }

  resume(): void {
    this.#socket.resume();
  }

  end(): void {
    this.flush();
    this.#socket.end();
  }

  listen(data: (chunk: Buffer) => void, ended: () => void): void {
    this.#socket.on("data", data).on("end", ended).on("close", ended);
  }
}
