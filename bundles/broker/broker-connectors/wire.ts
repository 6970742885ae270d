import type { Duplex } from "node:stream";
import { Problem } from "caravanserai";
import { IdleTimer } from "caravanserai/internal";
import type { Identity } from "caravanserai/accounts";
import type { Credentials, FramePart, Protocol, Wire, WireHandler } from "./api.ts";
import type { Client } from "./client.ts";
import { Inbox } from "./inbox.ts";
import type { Link } from "./link.ts";
import { Reservation } from "./reservation.ts";

/**
 * Node reads up to 2 MB from a socket in one turn, which can be 100,000 frames. After this many, others get their turn.
 */
const FRAMES_PER_TURN = 4096;
const FULL_AT = 1024 * 1024;
/** A client that keeps asking without reading the answers is not read from past this backlog. */
const BACKED_UP_AT = 16 * 1024 * 1024;

export function frameTooLarge(limit: number, admitted: boolean): Problem {
  const hint = admitted
    ? "Raise wireFormat.maxFrameSize in the connector's URI."
    : "Is the client speaking this connector's protocol, with or without TLS as configured?";
  return new Problem("FRAME_TOO_LARGE", {
    message: `A frame is larger than the limit of ${limit} bytes${admitted ? "" : " that holds before signing in"}.`,
    hint,
  });
}

/** Cuts what arrives into frames, and batches what leaves. */
export class FramedWire implements Wire {
  open = true;
  full = false;
  clientName: string | undefined;
  readonly remote: string;
  readonly connector: string;
  readonly options: Readonly<Record<string, unknown>>;
  readonly #client: Client;
  readonly #link: Link;
  readonly #inbox = new Inbox();
  readonly #handler: WireHandler;
  readonly #reservation = new Reservation(this, () => this.#pauses > (this.#backedUp ? 1 : 0));
  #assembling = 0;
  #assemblingExact = true;
  /** A message has ended since the reservation was made. */
  #completed = false;
  #pauses = 0;
  #frames = 0;
  #reading = false;
  #ended = false;
  #closing = false;
  #backedUp = false;
  #throttled = false;
  #flushDue = false;
  #heard = false;
  #silence: IdleTimer | undefined;
  #heartbeat: IdleTimer | undefined;

  constructor(client: Client, socket: Duplex, link: Link, protocol: Protocol) {
    this.#client = client;
    this.#link = link;
    this.remote = client.remote;
    this.connector = client.connector;
    this.options = client.options;
    this.#handler = protocol.accept!(this);
    client.protocol = protocol;
    link.listen(
      (chunk) => this.#receive(chunk),
      () => this.#end(),
      (bytes) => this.#collect(bytes),
    );
    socket.on("drain", () => this.#drain());
  }

  get maxFrameSize(): number {
    return this.#client.maxFrameSize;
  }

  admit(credentials: Credentials): Promise<Identity> {
    return this.#client.admit(credentials);
  }

  write(head: FramePart, body?: FramePart, tail?: FramePart): void {
    if (!this.open) return;
    this.#link.write(head, body, tail);
    const { backlog } = this.#link;
    if (backlog >= FULL_AT) this.full = true;
    if (backlog >= BACKED_UP_AT && !this.#backedUp) {
      this.#backedUp = true;
      this.pause();
    }
    if (this.#flushDue) return;
    this.#flushDue = true;
    // A turn's first answers leave at once, so that the client works while we do. Whatever follows shares one more
    // write.
    process.nextTick(this.#flush);
    setImmediate(this.#endTurn);
  }

  pause(): void {
    if (this.#pauses++ === 0 && this.open) this.#link.pause();
  }

  resume(): void {
    if (--this.#pauses > 0 || !this.open) return;
    this.#link.resume();
    this.#silence?.touch();
    this.#readFrames();
  }

  throttle(on: boolean): void {
    if (on === this.#throttled) return;
    this.#throttled = on;
    if (on) this.pause();
    else this.resume();
  }

  assembling(bytes: number, exact: boolean): void {
    if (bytes < this.#assembling) this.#completed = true;
    this.#assembling = bytes;
    this.#assemblingExact = exact;
  }

  hold(step: Promise<unknown>): void {
    this.pause();
    step.then(
      () => this.resume(),
      (error: unknown) => this.close(error),
    );
  }

  keepAlive({ readMs = 0, writeMs = 0, beat }: Parameters<Wire["keepAlive"]>[0]): void {
    this.#silence?.cancel();
    this.#heartbeat?.cancel();
    const after = (ms: number, action: () => void): IdleTimer | undefined =>
      ms > 0 && this.open ? new IdleTimer(ms, action) : undefined;
    this.#silence = after(readMs, () => this.#checkSilence(readMs));
    this.#heartbeat = beat && after(writeMs, beat);
  }

  close(cause?: unknown): void {
    if (this.#closing) return;
    this.#closing = true;
    if (cause !== undefined) this.#guard(() => this.#handler.refuse?.(cause));
    this.open = false;
    this.keepAlive({});
    this.#inbox.clear();
    this.#reservation.release();
    this.#link.end();
    // What still arrives is read and dropped: closing with unread input would reset the connection and lose our last
    // words.
    this.#link.resume();
    this.#client.linger(cause);
    this.#guard(() => this.#handler.closed((cause as Problem | undefined)?.code === "CONNECTOR_CLOSED"));
  }

  readonly #flush = (): void => {
    if (this.open) this.#link.flush();
  };

  readonly #endTurn = (): void => {
    this.#flushDue = false;
    this.#flush();
    this.#heartbeat?.touch();
  };

  #receive(chunk: Buffer): void {
    if (!this.open) return;
    this.#heard = true;
    this.#silence?.touch();
    this.#reservation.received += chunk.length;
    // A frame that has begun is completed on its own, so that the frames behind it need not be copied with it.
    const { size, needed } = this.#inbox;
    const missing = needed - size;
    const completesFrame = size > 0 && missing > 1 && missing < chunk.length;
    if (completesFrame) this.#take(chunk.subarray(0, missing));
    if (this.open) this.#take(completesFrame ? chunk.subarray(missing) : chunk);
  }

  #take(bytes: Buffer): void {
    this.#inbox.add(bytes);
    this.#readFrames();
  }

  #readFrames(): void {
    if (this.#reading) return;
    this.#reading = true;
    const inbox = this.#inbox;
    try {
      while (this.#pauses === 0 && this.open && inbox.size >= inbox.needed) {
        const { start } = inbox;
        const end = this.#handler.read(inbox.buffer, start);
        if (end < 0 && -end > this.maxFrameSize)
          throw frameTooLarge(this.maxFrameSize, this.#client.identity !== undefined);
        inbox.needed = end < 0 ? Math.max(-end, inbox.size + 1) : 1;
        if (end < 0) continue;
        inbox.start = end;
        if (this.#assembling === 0) this.#completed = true;
        if (++this.#frames === FRAMES_PER_TURN) this.#yieldTurn();
      }
      if (inbox.size === 0) inbox.clear();
    } catch (error) {
      this.close(error);
    }
    this.#reading = false;
    this.#reserve();
    if (this.#ended && this.#pauses === 0) this.close();
  }

  #yieldTurn(): void {
    this.#frames = 0;
    this.pause();
    setImmediate(() => this.resume());
  }

  #collect(bytes: number): void {
    this.#reservation.received += bytes;
    this.#reserve();
  }

  /**
   * A message that waits at one of the broker's limits is still in memory, so a paused wire keeps what it has reserved.
   */
  #reserve(): void {
    if (this.#pauses > 0 || !this.open || this.#ended) return;
    if (this.#completed) this.#reservation.release();
    this.#completed = false;
    const { needed, size } = this.#inbox;
    const { collected } = this.#link;
    if (this.#assembling > needed) this.#reservation.need(this.#assembling, this.#assemblingExact);
    else if (collected > needed) this.#reservation.need(collected, false);
    else this.#reservation.need(needed, needed > size + 1);
  }

  #end(): void {
    this.#ended = true;
    // No more will come, so there is no room to wait for.
    this.#reservation.release();
    if (this.#backedUp) this.#endBackUp();
    this.#readFrames();
  }

  #drain(): void {
    if (this.#backedUp) this.#endBackUp();
    if (!this.full || !this.open) return;
    this.full = false;
    this.#guard(() => this.#handler.drained?.());
  }

  #endBackUp(): void {
    this.#backedUp = false;
    this.resume();
  }

  // Timers run before sockets are polled, so after a stall of our own the client's bytes may only be waiting.
  #checkSilence(readMs: number): void {
    this.#heard = false;
    setImmediate(() => {
      if (this.#heard || this.#pauses > (this.#backedUp ? 1 : 0)) this.#silence?.touch();
      else
        this.close(
          new Problem("CLIENT_SILENT", {
            message: `Nothing was heard from the client for ${readMs} ms, though it promised to keep the connection alive.`,
          }),
        );
    });
  }

  #guard(action: () => void): void {
    try {
      action();
    } catch (error) {
      if (this.#closing) this.#client.log.error(error, "Closing the connection from %s failed", this.remote);
      else this.close(error);
    }
  }
}
