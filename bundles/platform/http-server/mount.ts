import type { HttpCall, MountOwner, MountSpec } from "./api.ts";
import { isRefusal } from "./body.ts";
import { PathPattern } from "./paths.ts";
import { replyText } from "./reply.ts";

/** A `new` mount has never been open. A `vacated` one keeps its place until the change ends. */
export type MountState = "new" | "open" | "paused" | "refusing" | "vacated";

/** One handler on a listener, and the calls that it has in flight. */
export class Mount {
  readonly owner: MountOwner;
  readonly spec: MountSpec;
  readonly pattern: PathPattern;
  state: MountState;
  /** It has replaced a mount in a change that may yet go back. */
  provisional = false;
  #inFlight = 0;
  #whenIdle: (() => void)[] = [];

  constructor(owner: MountOwner, spec: MountSpec) {
    this.owner = owner;
    this.spec = spec;
    this.state = spec.paused ? "new" : "open";
    this.pattern = new PathPattern(spec.path, spec.prefix ?? false);
  }

  accepts(method: string): boolean {
    return this.spec.methods?.includes(method) ?? true;
  }

  /** Whether both would get the very same requests. A mount that names its methods goes before one that takes all. */
  collidesWith(other: Mount): boolean {
    if (this.pattern.key !== other.pattern.key) return false;
    const mine = this.spec.methods;
    const theirs = other.spec.methods;
    return mine && theirs ? mine.some((method) => theirs.includes(method)) : mine === theirs;
  }

  serve(call: HttpCall): void {
    try {
      const pending = this.spec.handle(call);
      if (!pending) return;
      this.#inFlight++;
      pending.then(this.#finished, (error: unknown) => {
        this.#fail(call, error);
        this.#finished();
      });
    } catch (error) {
      this.#fail(call, error);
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

  #fail({ request, response, path }: HttpCall, error: unknown): void {
    if (isRefusal(error)) return replyText(response, error.status, error.message);
    this.owner.log.error(error, "%s could not answer %s %s", this.spec.label, request.method, path);
    replyText(response, 500, "Internal Server Error");
  }
}
