// Outbox entries that their broker will not take. They move to the journal, so that they are listed while the database
// is away.
import type { BundleContext } from "caravanserai";
import { engineState, OutboxRelay, type StepState } from "caravanserai/camel-core";
import type { ParkedSource } from "caravanserai/delivery";
import { decodeMessage, formatDestination } from "caravanserai/messages";

export interface ParkedEntry {
  readonly origin: string;
  readonly target: string;
  readonly record: Buffer;
  readonly cause: string;
  readonly tries: number;
  readonly parkedAt: number;
}

function state(ctx: BundleContext): StepState<ParkedEntry> {
  return engineState(ctx, "parked-outbox/1");
}

/** Resolves once it is on disk, so that its row may go. */
export function parkEntry(ctx: BundleContext, id: string, entry: ParkedEntry): Promise<void> {
  state(ctx).map.set(id, entry);
  return state(ctx).flushed();
}

export function parkedEntries(ctx: BundleContext): ParkedSource {
  return {
    kind: "outbox",
    *list() {
      for (const [id, { record, target: _target, ...item }] of state(ctx).map.entries()) {
        const { id: messageId, destination } = decodeMessage(record);
        yield { id, name: `${messageId} for ${formatDestination(destination)}`, ...item };
      }
    },
    content(id) {
      const { properties, body } = decodeMessage(state(ctx).map.get(id)!.record);
      return { headers: Object.fromEntries(properties), body };
    },
    async replay(ids) {
      for (const id of ids) {
        const { target, record } = state(ctx).map.get(id)!;
        const sending = ctx.services.get(OutboxRelay)?.send(target, record);
        if (!sending) throw new Error(`No route is connected to ${target}.`);
        await sending;
        state(ctx).map.delete(id);
      }
      await state(ctx).flushed();
    },
    discard(ids) {
      for (const id of ids) state(ctx).map.delete(id);
      return state(ctx).flushed();
    },
  };
}
