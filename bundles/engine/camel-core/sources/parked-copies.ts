// What a source has given up on and cannot keep, such as an entry of a log. The journal holds a copy, and a replay takes
// that through its route.
import { randomBytes } from "node:crypto";
import type { BundleContext } from "caravanserai";
import { mended, outageBackoff, type ParkedContent, type ParkedItem } from "caravanserai/delivery";
import type { Mending, ParkedSource, RouteAddress, RouteReplay } from "caravanserai/delivery";
import { clock, flowClock, Outage } from "caravanserai/internal";
import { engineState, type StepState } from "../state/store.ts";

const LONGEST_CAUSE = 4000;

export interface ParkedCopy extends Pick<ParkedItem, "name" | "origin" | "cause"> {
  /** One word for the parked list, such as `change`. */
  readonly kind: string;
  readonly route: RouteAddress;
  /** It must be something that the journal can store. */
  readonly content: ParkedContent;
}

function copiesOf(ctx: BundleContext): StepState<ParkedCopy & { readonly parkedAt: number }> {
  return engineState(ctx, "parked-copies/1");
}

/**
 * Resolves once the copy is on disk, and waits for a journal that takes nothing. It rejects only when `signal` aborts
 * meanwhile: leave the message unacknowledged then.
 */
export async function parkCopy(ctx: BundleContext, copy: ParkedCopy, signal: AbortSignal): Promise<void> {
  const copies = copiesOf(ctx);
  const id = randomBytes(6).toString("hex");
  const cause = ctx.container.log.mask(copy.cause).slice(0, LONGEST_CAUSE);
  const backoff = outageBackoff();
  for (;;) {
    try {
      copies.map.set(id, { ...copy, cause, parkedAt: flowClock.now() });
      await copies.flushed();
      return ctx.log.error('%s is parked until "parked:replay %s:%s": %s', copy.name, copy.kind, id, cause);
    } catch (error) {
      const outage = new Outage("The parked list", error, undefined, { trouble: "takes nothing for now" });
      ctx.log.warn("%s waits to be parked. %s", copy.name, outage.message);
      await clock.sleep(backoff.next(outage), signal);
    }
  }
}

/** Those of every source. */
export function parkedCopies(ctx: BundleContext, routes: RouteReplay): ParkedSource {
  async function replay(ids: readonly string[], mending?: Mending): Promise<void> {
    const copies = copiesOf(ctx);
    for (const id of ids) {
      const copy = copies.map.get(id);
      if (copy) await routes.run(copy.route, mending ? mended(copy.content, mending) : copy.content);
      copies.map.delete(id);
    }
    await copies.flushed();
  }

  return {
    *list() {
      for (const [id, { content: _content, route, ...item }] of copiesOf(ctx).map.entries()) {
        yield { id, ...item, route: route.id };
      }
    },
    content: (id) => copiesOf(ctx).map.get(id)?.content,
    replay,
    replayMended: (id, mending) => replay([id], mending),
    discard(ids) {
      const copies = copiesOf(ctx);
      for (const id of ids) copies.map.delete(id);
      return copies.flushed();
    },
  };
}
