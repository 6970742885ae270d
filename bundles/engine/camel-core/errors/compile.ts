import { flag, text, Unmet, type Values } from "caravanserai";
import { didYouMean, readOptions } from "caravanserai/internal";
import type { Configured, ErrorHandlerDefinition, Step } from "caravanserai/routes";
import { beanProcessor } from "../beans/invoke.ts";
import { findOmitted, NO_THREADS, noEffect } from "../spi/options.ts";
import { routeInvalid } from "../spi/problems.ts";
import { withPattern } from "../spi/producers.ts";
import { classesCaught, namedPredicate, stepKind, type StepSite } from "../spi/step.ts";
import { ErrorHandler, type Clause, type Treatment } from "./handler.ts";
import { POLICY_INERT, POLICY_OPTIONS, type Policy } from "./policy.ts";

const TREATMENT_OPTIONS = {
  useOriginalMessage: flag({ doc: "Hands on the message as it arrived." }),
  useOriginalBody: flag({ doc: "Hands on the body as it arrived." }),
  redeliveryPolicyRef: text({ doc: "The id of a redelivery policy." }),
  onRedeliveryRef: text({ doc: "A processor to run before each further try.", aliases: ["onRedelivery"] }),
  onExceptionOccurredRef: text({ doc: "A processor to run after each failure.", aliases: ["onExceptionOccurred"] }),
  retryWhileRef: text({ doc: "A bean that says whether to try again." }),
};
const HANDLER_OPTIONS = {
  ...TREATMENT_OPTIONS,
  deadLetterUri: text({ doc: "Where messages go when their tries are used up." }),
  deadLetterHandleNewException: flag({ doc: "Counts a message as handled even when the dead letter channel fails." }),
  onPrepareFailureRef: text({
    doc: "A processor to run before a message is handed on.",
    aliases: ["onPrepareFailure"],
  }),
};
export const ERROR_HANDLER = {
  options: { ...HANDLER_OPTIONS, type: text({ doc: "Camel 2's name for the kind of handler." }) },
  omitted: [
    noEffect(NO_THREADS, "executorService"),
    noEffect(
      "A failure that nothing handles is logged by its route.",
      "level",
      "logName",
      "logger",
      "rollbackLoggingLevel",
    ),
    noEffect(
      "A transaction is the route's unit of work.",
      "transactionManager",
      "transactionTemplate",
      "transactedPolicy",
    ),
  ],
};
const REDELIVERY_POLICY = {
  options: POLICY_OPTIONS,
  omitted: [
    noEffect("A failure that nothing handles is always logged, once, with its stack.", ...POLICY_INERT),
    noEffect(NO_THREADS, "asyncDelayedRedelivery"),
  ],
};

export const onException = stepKind({
  names: ["onException"],
  summary: "Deals with failures of these classes, anywhere in the route.",
  shape: {
    steps: "optional",
    exceptions: true,
    expressions: ["onWhen", "handled", "continued", "retryWhile"],
    parts: { redeliveryPolicy: REDELIVERY_POLICY },
    parent: "route",
  },
  options: TREATMENT_OPTIONS,
});

function named<T>(what: string, id: string, all: Readonly<Record<string, T>> = {}): T {
  if (Object.hasOwn(all, id)) return all[id]!;
  throw new Unmet("REFERENCE_MISSING", {
    message: `No ${what} "${id}" is defined.`,
    hint: didYouMean(id, Object.keys(all)),
  });
}

const DEFAULT_POLICY = readOptions(POLICY_OPTIONS, [], { subject: "<redeliveryPolicy>" });

function readPolicy(site: StepSite, written: readonly (Configured | undefined)[]): Policy {
  const layers = written.filter((layer) => layer !== undefined);
  if (layers.length === 0) return DEFAULT_POLICY;
  for (const layer of layers) site.settings(layer, REDELIVERY_POLICY, "<redeliveryPolicy>");
  // Each layer has been warned of at its own place.
  const entries = layers.flatMap((layer) => Object.entries(layer.options ?? {}));
  const options = Object.fromEntries(entries.filter(([name]) => !findOmitted(REDELIVERY_POLICY.omitted, name)));
  return site.settings({ options }, REDELIVERY_POLICY, "<redeliveryPolicy>");
}

function namedPolicy(site: StepSite, id: string | undefined): Configured | undefined {
  return id === undefined ? undefined : named("redelivery policy", id, site.context.redeliveryPolicies);
}

async function treatment(
  site: StepSite,
  options: Values<typeof TREATMENT_OPTIONS>,
  policy: Policy,
): Promise<Treatment> {
  const originalBody = options.useOriginalBody ? "body" : undefined;
  const original = options.useOriginalMessage ? "message" : originalBody;
  site.deployment.keepsOriginals ||= original !== undefined;
  return {
    policy,
    original,
    retryWhile: options.retryWhileRef
      ? await site.predicate({ language: "method", options: { ref: options.retryWhileRef } })
      : undefined,
    onRedelivery: await beanProcessor(site, options.onRedeliveryRef),
    onExceptionOccurred: await beanProcessor(site, options.onExceptionOccurredRef),
  };
}

async function compileClause(
  outer: StepSite,
  step: Step,
  inherited: readonly (Configured | undefined)[],
): Promise<Clause> {
  const { site, options } = outer.clause(step, onException);
  const flow = step.steps?.length ? await site.steps(step.steps) : undefined;
  if (!step.exceptions?.length) throw routeInvalid("<onException> names no <exception>.");
  if (step.expressions?.handled && step.expressions.continued)
    throw routeInvalid("<handled> and <continued> exclude each other.");
  const own = step.parts?.redeliveryPolicy;
  // A clause with steps and no policy of its own does not inherit the handler's tries.
  const layers = options.redeliveryPolicyRef
    ? [namedPolicy(site, options.redeliveryPolicyRef), own]
    : [...inherited, own ?? (flow && { options: { maximumRedeliveries: 0 } })];
  const common = await treatment(site, options, readPolicy(site, layers));
  return {
    ...common,
    flow,
    node: site.node,
    classes: classesCaught(step),
    onWhen: await namedPredicate(site, step, "onWhen"),
    handled: await namedPredicate(site, step, "handled"),
    continued: await namedPredicate(site, step, "continued"),
    retryWhile: (await namedPredicate(site, step, "retryWhile")) ?? common.retryWhile,
  };
}

export interface HandlerSource {
  /** Stands before the reference. */
  readonly definition: ErrorHandlerDefinition | undefined;
  readonly reference: string | undefined;
  readonly clauses: readonly (readonly Step[])[];
}

export async function compileErrorHandler(outer: StepSite, source: HandlerSource): Promise<ErrorHandler | undefined> {
  const { reference } = source;
  const referred = (): ErrorHandlerDefinition | undefined =>
    reference ? named("error handler", reference, outer.context.errorHandlers) : undefined;
  const definition = source.definition ?? (await outer.guard(referred));
  if (definition?.type === "none") return undefined;
  const site = outer.with({ at: definition?.at ?? outer.at });
  const layers: (Configured | undefined)[] = [];
  const settings = await site.guard(async () => {
    const options = site.settings(definition, ERROR_HANDLER, "<errorHandler>");
    if (definition?.type === "deadLetter" && !options.deadLetterUri)
      throw routeInvalid("A dead letter channel needs a deadLetterUri.");
    layers.push(namedPolicy(site, options.redeliveryPolicyRef), definition?.redeliveryPolicy);
    return {
      ...(await treatment(site, options, readPolicy(site, layers))),
      deadLetter: options.deadLetterUri ? withPattern(await site.producer(options.deadLetterUri), "InOnly") : undefined,
      onPrepareFailure: await beanProcessor(site, options.onPrepareFailureRef),
      swallowsNewFailure:
        definition?.options?.deadLetterHandleNewException === undefined
          ? undefined
          : options.deadLetterHandleNewException,
    };
  });
  const clauses: Clause[][] = [];
  for (const steps of source.clauses) {
    clauses.push([]);
    for (const step of steps) {
      const clause = await outer.with({ at: step.at ?? outer.at }).guard(() => compileClause(outer, step, layers));
      if (clause) clauses.at(-1)!.push(clause);
    }
  }
  return settings && new ErrorHandler(outer.route, { ...settings, clauses });
}
