import { clock } from "caravanserai/internal";
import type { MountOwner, MountSpec } from "./api.ts";
import { announcedBytes, CALL_BYTES, MAX_BODY, readAtOnce, readBody } from "./body.ts";
import type { Call } from "./call.ts";
import { OverloadLimit } from "./overload.ts";
import { isRefusal } from "./refusal.ts";
import { replyText } from "./reply.ts";
import { MountMemory, Reservation } from "./reservation.ts";
import { TurnQueue } from "./turn.ts";

const DEFAULT_MAX_WAIT_MS = 1000;
/** The refusal must still reach the caller within the wait that was promised. */
const SHARE_FOR_WAITING = 0.8;
/** Some callers send and hang up at once. Only one who has waited this long before leaving has given up. */
const LEAST_PATIENCE_MS = 100;
/** A caller who reads nothing of its reply for this long is cut off. */
export const STALLED_READER_MS = 60_000;

/** What the intake needs of its mount. */
export interface Server {
  /** False while the call would have to wait for a redeploy. */
  takes(call: Call): boolean;
  /** Never throws or rejects. */
  serve(call: Call): Promise<void> | undefined;
  /** Finds the call's mount anew. */
  dispatch(call: Call): void;
}

/** Lets the calls of one mount in, as far as the route keeps up with them and the budget has room. */
export class Intake {
  /** Calls that got 503 for overload or for want of memory. */
  refused = 0;
  readonly #spec: MountSpec;
  readonly #server: Server;
  readonly #maxWaitMs: number;
  readonly #memory = new MountMemory();
  readonly #queue = new TurnQueue<Call>((call, now) => this.#takeTurn(call, now));
  readonly #overload: OverloadLimit | undefined;

  constructor({ log }: MountOwner, spec: MountSpec, server: Server) {
    const { label, maxWait = DEFAULT_MAX_WAIT_MS } = spec;
    const report = (limit: number | undefined): void => {
      if (limit === undefined) log.info("The overload of %s is over", label);
      else log.warn("More calls come to %s than it can serve. Past about %d at once, they get 503", label, limit);
    };
    this.#spec = spec;
    this.#server = server;
    this.#maxWaitMs = maxWait * SHARE_FOR_WAITING;
    this.#overload = maxWait > 0 ? new OverloadLimit(maxWait, report) : undefined;
  }

  offer(call: Call): void {
    const now = clock.monotonic();
    if (!call.admitted && this.#overload?.refuses(now)) {
      this.refused++;
      return replyText(call.response, 503, "Service Unavailable: overloaded.");
    }
    call.admitted = true;
    call.enteredAt = now;
    this.#overload?.enter();
    this.#queue.add(call);
  }

  /** Only the calls that were served are timed: quick failures would hide how long the others take. */
  #leave({ request, response, enteredAt }: Call): void {
    this.#overload?.leave(request.socket.destroyed && !response.writableFinished);
    if (response.headersSent && response.statusCode < 400) this.#overload?.served(enteredAt, clock.monotonic());
  }

  #takeTurn(call: Call, now: number): void {
    if (call.request.socket.destroyed && now - call.enteredAt > LEAST_PATIENCE_MS) return this.#leave(call);
    const stays = this.#server.takes(call);
    if (stays && this.#makeReady(call)) return this.#serve(call);
    // The time that a call waits for a redeploy, for memory or for its own body says nothing about the route.
    this.#leave(call);
    if (!stays) this.#server.dispatch(call);
  }

  /** True if the call has its memory and its body. If not, it is refused, or dispatched again once it has them. */
  #makeReady(call: Call): boolean {
    if (call.memory) return true;
    const memory = new Reservation(this.#memory);
    try {
      const { maxBody = MAX_BODY } = this.#spec;
      const limit = typeof maxBody === "number" ? maxBody : maxBody(call.request);
      const bytes = CALL_BYTES + (call.unread ? announcedBytes(call.request, limit) : 0);
      call.memory = memory;
      if (memory.tryGrowTo(bytes) && this.#readAtOnce(call, limit)) return true;
      void this.#waitAndRead(call, bytes, limit);
    } catch (error) {
      this.#refuse(call, error);
    }
    return false;
  }

  #readAtOnce(call: Call, limit: number): boolean {
    if (!call.unread) return true;
    call.body = readAtOnce(call.request, limit);
    call.unread = call.body === undefined;
    return !call.unread;
  }

  /** The body is read before the handler is chosen for good, so that a slow upload holds up no drain. */
  async #waitAndRead(call: Call, bytes: number, limit: number): Promise<void> {
    const { request, response } = call;
    const memory = call.memory!;
    const releaseUnlessServed = (): void => {
      if (!call.served) memory.release();
    };
    if (request.socket.destroyed) return memory.release();
    response.once("close", releaseUnlessServed);
    try {
      if (memory.bytes === 0) await memory.growTo(bytes, this.#maxWaitMs);
      if (call.expectsContinue) response.writeContinue();
      const rules = { limit, memory, maxWaitMs: this.#maxWaitMs, keepsEncoding: this.#spec.keepsEncoding === true };
      if (call.unread) call.body = await readBody(request, rules);
      call.unread = false;
      if (response.destroyed) memory.release();
      this.#server.dispatch(call);
    } catch (error) {
      this.#refuse(call, error);
    }
  }

  #refuse({ response, memory }: Call, error: unknown): void {
    memory?.release();
    if (response.destroyed) return;
    if (!isRefusal(error)) return replyText(response, 500, "Internal Server Error");
    if (error.status === 503) this.refused++;
    replyText(response, error.status, error.message);
  }

  #serve(call: Call): void {
    call.served = true;
    const pending = this.#server.serve(call);
    if (pending) void pending.then(() => this.#handled(call));
    else this.#handled(call);
  }

  /** The handler has returned. It may still be writing its reply, and the caller may be slow to read it. */
  #handled(call: Call): void {
    const { response } = call;
    const memory = call.memory!;
    if (response.writableEnded || response.destroyed) this.#leave(call);
    else response.once("close", () => this.#leave(call));
    if (response.writableFinished || response.destroyed) return memory.release();
    response.once("close", () => memory.release());
    if (!response.writableEnded) return;
    const { socket } = call.request;
    memory.resize(memory.bytes + response.writableLength);
    // Node's server destroys a socket that times out.
    socket.setTimeout(STALLED_READER_MS);
    response.prependOnceListener("finish", () => socket.setTimeout(0));
  }
}
