import { clock, type Timer } from "caravanserai/internal";
import type { HttpCall, MountOwner, MountSpec } from "./api.ts";
import type { Call } from "./call.ts";
import { Intake } from "./intake.ts";
import { comesFromDrainingWork } from "./own-calls.ts";
import { PathPattern } from "./paths.ts";
import { isRefusal } from "./refusal.ts";
import { replyText } from "./reply.ts";

/** A `new` mount has never been open. A `vacated` one keeps its place until the change ends. */
export type MountState = "new" | "open" | "paused" | "refusing" | "vacated";

/** Calls that take so long into a drain may be waiting for a call to their own bundle. */
const STALL_MS = 1000;

/** What a mount uses of its listener's dispatcher. */
interface Dispatching {
  readonly mounts: readonly Mount[];
  dispatch(call: Call): void;
  release(): void;
}

/** A mount that names its methods goes before one that takes all, so those two share none. */
export function shareMethod(mine: MountSpec["methods"], theirs: MountSpec["methods"]): boolean {
  return mine && theirs ? mine.some((method) => theirs.includes(method)) : mine === theirs;
}

/** One handler on a listener, and the calls that it has in flight. */
export class Mount {
  readonly owner: MountOwner;
  readonly spec: MountSpec;
  readonly pattern: PathPattern;
  readonly intake: Intake;
  state: MountState;
  /** It has replaced a mount in a change that may yet go back. */
  provisional = false;
  #inFlight = 0;
  /** Those in flight that it took while it was paused. */
  #takenLate = 0;
  #pausedLong = false;
  #stallTimer: Timer | undefined;
  #whenIdle: (() => void)[] = [];
  readonly #dispatcher: Dispatching;

  constructor(owner: MountOwner, spec: MountSpec, dispatcher: Dispatching) {
    this.#dispatcher = dispatcher;
    this.owner = owner;
    this.spec = spec;
    this.state = spec.paused ? "new" : "open";
    this.pattern = new PathPattern(spec.path, spec.prefix ?? false);
    this.intake = new Intake(owner, spec, {
      takes: (call) => this.takes(call),
      serve: (call) => this.#serve(call),
      dispatch: (call) => dispatcher.dispatch(call),
    });
  }

  /** False while the call has to wait for a change to end. */
  takes({ request }: Call): boolean {
    if (this.provisional) return false;
    if (this.state !== "paused") return this.state === "open";
    return comesFromDrainingWork(request) || this.#mayBeAwaited();
  }

  enter(state: MountState): void {
    this.state = state;
    this.#pausedLong = false;
    this.#stallTimer?.cancel();
    if (state !== "paused") return;
    const lookAgain = (): void => {
      this.#pausedLong = true;
      this.#dispatcher.release();
    };
    this.#stallTimer = clock.after(STALL_MS, lookAgain, { background: true });
  }

  /**
   * A call from the user's own code, or a back end's call back, does not show whose it is. So a path with no earlier call
   * of its own serves on while the drain is held up at another. Only calls from before the pause count, or it might never end.
   */
  #mayBeAwaited(): boolean {
    const holdsUpDrain = (other: Mount): boolean =>
      other.#pausedLong && other.#inFlight > other.#takenLate && other.owner.bundle.id === this.owner.bundle.id;
    return this.#inFlight === this.#takenLate && this.#dispatcher.mounts.some(holdsUpDrain);
  }

  accepts(method: string): boolean {
    return this.spec.methods?.includes(method) ?? true;
  }

  /** Whether both would get the very same requests. */
  collidesWith(other: Mount): boolean {
    return this.pattern.key === other.pattern.key && shareMethod(this.spec.methods, other.spec.methods);
  }

  #serve(call: HttpCall): Promise<void> | undefined {
    try {
      const pending = this.spec.handle(call);
      if (!pending) return undefined;
      this.#inFlight++;
      const isLate = this.state === "paused";
      if (isLate) this.#takenLate++;
      const finished = isLate ? this.#finishedLate : this.#finished;
      return pending.then(finished, (error: unknown) => {
        this.#fail(call, error);
        finished();
      });
    } catch (error) {
      this.#fail(call, error);
      return undefined;
    }
  }

  async drain(deadline: AbortSignal): Promise<void> {
    if (this.#inFlight === 0 || deadline.aborted) return;
    await new Promise<void>((resolve) => {
      this.#whenIdle.push(resolve);
      deadline.addEventListener("abort", () => resolve(), { once: true });
    });
  }

  readonly #finished = (): void => {
    if (--this.#inFlight > 0 || this.#whenIdle.length === 0) return;
    for (const resolve of this.#whenIdle.splice(0)) resolve();
  };

  readonly #finishedLate = (): void => {
    this.#takenLate--;
    this.#finished();
  };

  #fail({ request, response, path }: HttpCall, error: unknown): void {
    if (isRefusal(error)) return replyText(response, error.status, error.message);
    this.owner.log.error(error, "%s could not answer %s %s", this.spec.label, request.method, path);
    replyText(response, 500, "Internal Server Error");
  }
}
