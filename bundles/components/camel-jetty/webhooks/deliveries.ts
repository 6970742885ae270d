// The deliveries that a webhook has accepted lately, so that one which comes again is not routed again.
import type { ServerResponse } from "node:http";
import { claimStored, stepState, type Awaitable, type Inlet, type StepState } from "caravanserai/camel-core";
import { replyText } from "caravanserai/http-server";
import { flowClock } from "caravanserai/internal";

/** Old keys go as new ones come, in batches, since finding the oldest reads the disk. */
const SWEEP_EVERY = 256;

export class Deliveries {
  /** Until when each is remembered. */
  readonly #accepted: StepState<number>["map"];
  readonly #underWay = new Set<string>();
  readonly #claim: (key: string) => (() => void) | undefined;
  #added = 0;

  constructor(inlet: Inlet) {
    this.#accepted = stepState<number>(inlet, "webhook-deliveries/1").map;
    this.#claim = (key) => claimStored(inlet.ctx, `delivery ${inlet.ctx.bundle.name}/${inlet.stepId} ${key}`);
  }

  /**
   * Routes a new delivery, and answers a repeated one. It is remembered only if the route's answer is success, so that
   * the next try of one that has failed is routed. A sender who gives up waiting changes neither.
   */
  async admit(key: string, until: number, response: ServerResponse, route: () => Awaitable<void>): Promise<void> {
    // Another worker may have it.
    const release = this.#underWay.has(key) ? undefined : this.#claim(key);
    if ((this.#accepted.get(key) ?? 0) > flowClock.now()) {
      release?.();
      return replyText(response, 200, "This delivery has been accepted before.");
    }
    if (!release) return replyText(response, 409, "This delivery is under way.", { "Retry-After": 1 });
    this.#underWay.add(key);
    try {
      await route();
      if (response.headersSent && response.statusCode < 300) this.#remember(key, until);
    } finally {
      this.#underWay.delete(key);
      release();
    }
  }

  #remember(key: string, until: number): void {
    this.#accepted.set(key, until);
    if (this.#added++ % SWEEP_EVERY !== 0) return;
    for (const [old, expiry] of this.#accepted.entries()) {
      if (expiry > flowClock.now()) return;
      this.#accepted.delete(old);
    }
  }
}
