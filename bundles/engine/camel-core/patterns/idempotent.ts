import { flag, text } from "caravanserai";
import { hasSiblings } from "caravanserai/internal";
import { isNothing, isOutage, javaError, toText } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, andThen, attempt, ignore } from "../runtime/flow.ts";
import { inTransaction } from "../runtime/propagation.ts";
import { RepositoryKind } from "../spi/extensions.ts";
import { expressionOf, stepKind, type StepSite } from "../spi/step.ts";
import { JournalKeys, MemoryKeys, withEarlierKeys, type IdempotentRepository } from "../state/keys.ts";
import { claimState, expressionIdentity, repositoryName, stateName, type StateName } from "../state/placement.ts";
import { KeyReservation } from "./key-reservation.ts";

/** Each worker would have its own memory, and let through what another has seen. So they share the journal instead. */
async function beanOf(site: StepSite, reference: string): Promise<() => IdempotentRepository> {
  const bean = await site.bean<IdempotentRepository>(reference);
  if (!hasSiblings || !site.running) return bean;
  const name = `memory ${site.deployment.bundle.name}/${reference.replace(/^#(?:bean:)?/, "")}`;
  let shared: JournalKeys | undefined;
  return () => {
    const keys = bean();
    if (!(keys instanceof MemoryKeys)) return keys;
    shared ??= new JournalKeys(site.engine.store, name, keys.capacity);
    return shared;
  };
}

async function repositoryOf(
  site: StepSite,
  named: string | undefined,
  name: StateName,
): Promise<() => IdempotentRepository> {
  const written = repositoryName(site, named);
  const [, scheme, where = ""] = /^(\w+):(.*)/.exec(written ?? "") ?? [];
  const kind = scheme === undefined ? undefined : await site.extension(RepositoryKind, "repository", scheme);
  if (written && !kind) return beanOf(site, written);
  if (!site.running) {
    await kind?.prepare(where, site);
    return () => new MemoryKeys(0);
  }
  const own = new JournalKeys(site.engine.store, claimState(site, "idempotent", name));
  const outside = await kind?.create(where, name.name, site, name.formerName);
  const known = outside && !named ? withEarlierKeys(outside, own) : (outside ?? own);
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
      doc: "Reserves the key before the steps run, so that a duplicate waits for their outcome.",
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
    const name = stateName(site, step, expressionIdentity(expressionOf(step)));
    const repository = await repositoryOf(site, options.idempotentRepository, name);
    const { keysInFlight } = site.engine;
    // Steps that name one bean share its keys.
    const named = options.idempotentRepository;
    const keySpace = `${site.deployment.bundle.name}/${named && !/^\w+:/.test(named) ? named : site.stepId}`;

    const duplicate = (x: RouteExchange): unknown => {
      // The first try's key may not be on disk yet, and this one must not be acknowledged before it is.
      if (repository() instanceof JournalKeys) x.unit.wrote();
      x.properties.set("CamelDuplicateMessage", true);
      return options.skipDuplicate ? undefined : flow(x);
    };

    const runInTransaction = async (x: RouteExchange, key: string): Promise<unknown> => {
      const keys = repository();
      const { unit } = x;
      if (!(await keys.add(key, x))) return duplicate(x);
      await flow(x);
      if (!x.transaction || unit.aborted || isOutage(x.exception)) return undefined;
      // A failure may yet be caught inside a wider transaction.
      const failed = x.exception !== undefined || x.handled;
      // Work that a seda queue or an aggregator still holds would be lost in a crash, if the key were found after it.
      const postponed = !failed && (unit.holds > 0 || unit.handsOn || unit.failure !== undefined);
      const add = (): unknown => keys.add(key);
      if (failed || postponed) await keys.remove(key, x);
      if (failed && options.eager && !options.removeOnFailure)
        unit.add({ isKey: true, commit: add, rollback: add }, "key");
      if (postponed) unit.add({ isKey: true, commit: add }, "key");
      return undefined;
    };

    const runReserved = (x: RouteExchange, key: string, release: () => void): unknown => {
      const reservation = new KeyReservation(x, repository(), key, options, release);
      if (x.unit.aborted) return reservation.rollback(undefined);
      if (options.completionEager) return after(flow(x), () => reservation.stepsEnded(x));
      x.onFinish((finished) => reservation.stepsEnded(finished));
      return flow(x);
    };

    const enter = (x: RouteExchange, key: string): unknown => {
      const keys = repository();
      if (!options.eager && !keys.transactional)
        return andThen(keys.contains(key, x), (known) => (known ? duplicate(x) : runReserved(x, key, ignore)));
      const firstTry = keysInFlight.awaitOther(keySpace, key, x.unit);
      if (firstTry) return firstTry.then(() => enter(x, key));
      const release = keysInFlight.take(keySpace, key, x.unit);
      if (keys.transactional) {
        x.unit.afterwards(release);
        return after(x.flushed(), () => inTransaction(x, () => attempt(() => runInTransaction(x, key), x)));
      }
      let fresh = false;
      const adding = attempt(
        () =>
          andThen(keys.add(key, x), (added) => {
            fresh = added;
          }),
        x,
      );
      return after(adding, () => {
        if (fresh) return runReserved(x, key, release);
        release();
        return x.exception === undefined ? duplicate(x) : undefined;
      });
    };

    return (x) =>
      andThen(keyOf(x), (value) => {
        if (isNothing(value))
          throw javaError("CamelExchangeException", "The message has no key for idempotentConsumer.");
        return enter(x, toText(value));
      });
  },
});
