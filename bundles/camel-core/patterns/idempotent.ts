import { flag, text } from "caravanserai";
import { expressionOf } from "../compile/steps.ts";
import { after, andThen } from "../runtime/flow.ts";
import type { Message } from "../runtime/message.ts";
import { JournalKeys, type IdempotentRepository } from "../state/keys.ts";
import { isNothing } from "../values/convert.ts";
import { javaError } from "../values/exceptions.ts";
import { toText } from "../values/text.ts";
import { pattern, type Patterns } from "./pattern.ts";

const CONFIRMATIONS = Symbol("confirmations");

/** Makes the unit wait, before its source is settled, for keys that are already on their way to the repository. */
function awaitAtCommit(x: Message, confirming: unknown): void {
  if (!(confirming instanceof Promise)) return;
  let pending = x.unit.resources.get(CONFIRMATIONS) as Set<Promise<unknown>> | undefined;
  if (!pending) {
    const all = (pending = new Set());
    x.unit.resources.set(CONFIRMATIONS, all);
    x.unit.add({ commit: () => Promise.all(all) });
  }
  pending.add(confirming);
  confirming.then(() => pending.delete(confirming), () => undefined);
}

const idempotentConsumer = pattern({
  options: {
    idempotentRepository: text({ doc: "Where keys are kept; the journal by default.", aliases: ["messageIdRepositoryRef", "messageIdRepository"] }),
    eager: flag({ doc: "Reserves the key before the steps run, so that a duplicate in flight is seen.", default: true }),
    completionEager: flag({ doc: "Confirms the key after its own steps, not when the exchange ends." }),
    skipDuplicate: flag({ doc: "Skips its steps for a duplicate. Otherwise it only sets the property CamelDuplicateMessage.", default: true }),
    removeOnFailure: flag({ doc: "Frees the key of a message that failed.", default: true }),
  },
  async compile(step, options, site) {
    const [keyOf, flow] = [await site.expression(expressionOf(step)), await site.flow(step.steps)];
    const journalled = new JournalKeys(`${site.deployment.bundle.name}/${site.stepId}`);
    const repository = options.idempotentRepository ? await site.bean<IdempotentRepository>(options.idempotentRepository) : (): IdempotentRepository => journalled;
    const conclude = (x: Message, key: string): unknown => {
      const keys = repository();
      const confirm = (): unknown => after(options.eager ? undefined : keys.add(key, x), () => keys.confirm?.(key, x));
      const undo = (): unknown => (options.removeOnFailure || x.unit.aborted ? keys.remove(key, x) : options.eager ? confirm() : undefined);
      if (x.exception !== undefined || x.unit.aborted) return undo();
      // While some of the work is held or uncommitted, a crash must not find the key. Otherwise a part's key outlasts a later part's failure.
      const unfinished = x.unit.heldBySteps || x.unit.resources.size > Number(x.unit.resources.has(CONFIRMATIONS));
      return unfinished ? x.unit.addLast({ commit: confirm, rollback: undo }) : awaitAtCommit(x, confirm());
    };
    return (x) => andThen(keyOf(x), (value) => {
      if (isNothing(value)) throw javaError("CamelExchangeException", "The message has no key for idempotentConsumer.");
      const key = toText(value);
      return andThen(options.eager ? repository().add(key, x) : andThen(repository().contains(key, x), (known) => !known), (fresh) => {
        if (!fresh) {
          x.properties.set("CamelDuplicateMessage", true);
          return options.skipDuplicate ? undefined : flow(x);
        }
        if (options.completionEager) return after(flow(x), () => conclude(x, key));
        x.onFinish((finished) => conclude(finished, key));
        return flow(x);
      });
    });
  },
});

export const PATTERNS: Patterns = { idempotentConsumer };
