import { flag, text } from "caravanserai";
import { isNothing, isOutage, javaError, toText } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, andThen } from "../runtime/flow.ts";
import { attempt } from "../runtime/step-node.ts";
import { inTransaction } from "../runtime/transaction.ts";
import { RepositoryKind } from "../spi/extensions.ts";
import { expressionOf, stepKind, type StepSite } from "../spi/step.ts";
import { STORED_ELSEWHERE } from "../state/aggregations.ts";
import { JournalKeys, withEarlierKeys, type IdempotentRepository } from "../state/keys.ts";
import { repositoryName } from "../state/placement.ts";

/** A key may share the journal's transaction unless a group of the same unit is kept elsewhere. */
function inJournalOnly({ unit }: RouteExchange): boolean {
  return ![...unit.resources.values()].includes(STORED_ELSEWHERE);
}

/** One unit of work's keys. */
class Reservations {
  /** Each frees the key of an exchange that is still on its way. */
  readonly open = new Set<() => unknown>();
  readonly #confirming = new Set<Promise<unknown>>();

  static of({ unit }: RouteExchange): Reservations {
    const known = unit.resources.get(Reservations) as Reservations | undefined;
    if (known) return known;
    const created = new Reservations();
    unit.resources.set(Reservations, created);
    // A unit that a drain cuts off is delivered again at once, and must not be taken for a duplicate of itself.
    unit.add({ commit: () => Promise.all(created.#confirming), rollback: () => created.#freeOpen() }, "journal");
    return created;
  }

  async #freeOpen(): Promise<void> {
    const frees = [...this.open];
    this.open.clear();
    for (const free of frees) await free();
  }

  /** The source is settled only after this. */
  awaitAtCommit(confirming: unknown): void {
    if (!(confirming instanceof Promise)) return;
    this.#confirming.add(confirming);
    confirming.then(
      () => this.#confirming.delete(confirming),
      () => undefined,
    );
  }
}

async function repositoryOf(site: StepSite, named: string | undefined): Promise<() => IdempotentRepository> {
  const written = repositoryName(site, named);
  const name = `${site.deployment.bundle.name}/${site.stepId}`;
  const [, scheme, where = ""] = /^(\w+):(.*)/.exec(written ?? "") ?? [];
  const kind = scheme === undefined ? undefined : await site.extension(RepositoryKind, "repository", scheme);
  if (written && !kind) return site.bean<IdempotentRepository>(written);
  if (kind && !site.running) await kind.prepare(where, site);
  const keys = kind && site.running ? await kind.create(where, name, site) : new JournalKeys(name);
  const known = named || keys instanceof JournalKeys ? keys : withEarlierKeys(keys, new JournalKeys(name));
  return () => known;
}

export const idempotentConsumer = stepKind({
  names: ["idempotentConsumer"],
  summary: "Lets a message into its steps only if none with its key has passed them before.",
  shape: { expression: "required", steps: "required" },

  options: {
    idempotentRepository: text({
      doc: "Where keys are kept: a bean, jdbc:DATASOURCE or journal:. By default the journal, or a cluster's database.",
      aliases: ["messageIdRepositoryRef", "messageIdRepository"],
    }),
    eager: flag({
      doc: "Reserves the key before the steps run, so that a duplicate in flight is seen.",
      default: true,
    }),
    completionEager: flag({ doc: "Confirms the key after its own steps, not when the exchange ends." }),
    skipDuplicate: flag({
      doc: "Skips its steps for a duplicate. Otherwise it only sets the property CamelDuplicateMessage.",
      default: true,
    }),
    removeOnFailure: flag({ doc: "Frees the key of a message that failed.", default: true }),
  },
  async compile(step, options, site) {
    const keyOf = await site.expression(expressionOf(step));
    const flow = await site.steps(step.steps);
    const repository = await repositoryOf(site, options.idempotentRepository);
    const conclude = (x: RouteExchange, key: string, free: () => unknown): unknown => {
      const keys = repository();
      const reservations = Reservations.of(x);
      if (!reservations.open.delete(free)) return undefined;
      const confirm = (): unknown => after(options.eager ? undefined : keys.add(key, x), () => keys.confirm?.(key, x));
      const undo = (error: unknown): unknown =>
        options.removeOnFailure || x.unit.aborted || isOutage(error) || !options.eager ? free() : confirm();
      if (x.exception !== undefined || x.unit.aborted) return undo(x.exception);
      // While some of the work is held or uncommitted, a crash must not find the key. Otherwise a part's key outlasts a later part's failure.
      const unfinished = x.unit.heldBySteps || x.unit.resources.size > 1;
      if (!unfinished) return reservations.awaitAtCommit(confirm());
      return x.unit.add(
        { commit: confirm, rollback: undo },
        keys instanceof JournalKeys && inJournalOnly(x) ? "journal" : "keys",
      );
    };
    const runWithKey = async (x: RouteExchange, key: string): Promise<void> => {
      const keys = repository();
      if (!(await keys.add(key, x))) {
        x.properties.set("CamelDuplicateMessage", true);
        return options.skipDuplicate ? undefined : flow(x);
      }
      await flow(x);
      if (!x.transaction || x.unit.aborted || isOutage(x.exception)) return;
      // A failure may yet be caught inside a wider transaction.
      const failed = x.exception !== undefined || x.handled;
      // Work that a seda queue or an aggregator still holds would be lost in a crash, if the key were found after it.
      const postponed = !failed && x.unit.unfinished;
      if (failed || postponed) await keys.remove(key, x);
      if (failed && options.eager && !options.removeOnFailure)
        x.unit.add({ commit: () => keys.add(key), rollback: () => keys.add(key) }, "keys");
      if (postponed) x.unit.add({ commit: () => keys.add(key) }, "keys");
    };
    return (x) =>
      andThen(keyOf(x), (value) => {
        if (isNothing(value))
          throw javaError("CamelExchangeException", "The message has no key for idempotentConsumer.");
        const key = toText(value);
        if (repository().transactional) return inTransaction(x, () => attempt(() => runWithKey(x, key), x));
        return andThen(
          options.eager ? repository().add(key, x) : andThen(repository().contains(key, x), (known) => !known),
          (fresh) => {
            if (!fresh) {
              x.properties.set("CamelDuplicateMessage", true);
              return options.skipDuplicate ? undefined : flow(x);
            }
            const free = (): unknown => (options.eager ? repository().remove(key, x) : undefined);
            Reservations.of(x).open.add(free);
            if (options.completionEager) return after(flow(x), () => conclude(x, key, free));
            x.onFinish((finished) => conclude(finished, key, free));
            return flow(x);
          },
        );
      });
  },
});
