import { flag, text, Unmet, type Values } from "caravanserai";
import { didYouMean, readOptions } from "caravanserai/internal";
import type { Configured, ErrorHandlerDefinition, Step } from "caravanserai/routes";
import { beanProcessor } from "../beans/invoke.ts";
import { routeInvalid } from "../compile/build.ts";
import { withPattern } from "../compile/producers.ts";
import { readSettings } from "../compile/settings.ts";
import type { RouteSite } from "../compile/site.ts";
import { enterStep, stepOptions } from "../compile/steps.ts";
import type { Predicate } from "../spi/site.ts";
import { simpleName } from "caravanserai/values";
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
const HANDLER_INERT = [
  "executorService",
  "level",
  "logName",
  "logger",
  "rollbackLoggingLevel",
  "transactionManager",
  "transactionTemplate",
  "transactedPolicy",
];

function named<T>(what: string, id: string, all: Readonly<Record<string, T>> = {}): T {
  if (Object.hasOwn(all, id)) return all[id]!;
  throw new Unmet("REFERENCE_MISSING", {
    message: `No ${what} "${id}" is defined.`,
    hint: didYouMean(id, Object.keys(all)),
  });
}

const DEFAULT_POLICY = readOptions(POLICY_OPTIONS, [], { subject: "<redeliveryPolicy>" });

function readPolicy(site: RouteSite, written: readonly (Configured | undefined)[]): Policy {
  const layers = written.filter((layer) => layer !== undefined);
  if (layers.length === 0) return DEFAULT_POLICY;
  const rules = { subject: "<redeliveryPolicy>", inert: POLICY_INERT };
  for (const layer of layers) readSettings(site.build, layer, POLICY_OPTIONS, rules);
  const options = Object.fromEntries(layers.flatMap((layer) => Object.entries(layer.options ?? {})));
  return readSettings(site.build, { options }, POLICY_OPTIONS, {
    ...rules,
    elsewhere: POLICY_INERT.flatMap((name) => [name, `${name}Ref`]),
  });
}

function namedPolicy(site: RouteSite, id: string | undefined): Configured | undefined {
  return id === undefined
    ? undefined
    : named("redelivery policy", id, site.frame.context.definition.redeliveryPolicies);
}

async function treatment(
  site: RouteSite,
  options: Values<typeof TREATMENT_OPTIONS>,
  policy: Policy,
): Promise<Treatment> {
  const original = options.useOriginalMessage ? "message" : options.useOriginalBody ? "body" : undefined;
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

export async function namedPredicate(site: RouteSite, step: Step, name: string): Promise<Predicate | undefined> {
  const expression = step.expressions?.[name];
  return expression && site.predicate(expression);
}

export function classesCaught(step: Step): string[] {
  return (step.exceptions ?? []).map((name) => simpleName(name.trim()));
}

async function compileClause(
  site: RouteSite,
  step: Step,
  inherited: readonly (Configured | undefined)[],
): Promise<Clause> {
  const flow = step.steps?.length ? await site.flow(step.steps) : undefined;
  const options = stepOptions(site, step, TREATMENT_OPTIONS);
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

export async function compileErrorHandler(outer: RouteSite, source: HandlerSource): Promise<ErrorHandler | undefined> {
  const {
    build,
    frame: { context },
  } = outer;
  const { reference } = source;
  const referred = (): ErrorHandlerDefinition | undefined =>
    reference ? named("error handler", reference, context.definition.errorHandlers) : undefined;
  const definition = source.definition ?? (await build.guard(outer.at, referred));
  if (definition?.type === "none") return undefined;
  const site = outer.with({ at: definition?.at ?? outer.at });
  const layers: (Configured | undefined)[] = [];
  const settings = await build.guard(site.at, async () => {
    const options = readSettings(build, definition, HANDLER_OPTIONS, {
      subject: "<errorHandler>",
      inert: HANDLER_INERT,
      elsewhere: ["type"],
    });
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
      const inner = enterStep(outer, step);
      const clause = await build.guard(inner.at, () => compileClause(inner, step, layers));
      if (clause) clauses.at(-1)!.push(clause);
    }
  }
  return settings && new ErrorHandler(outer.route, { ...settings, clauses });
}
