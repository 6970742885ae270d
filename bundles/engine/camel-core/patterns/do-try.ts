import { isInstance } from "caravanserai/values";
import type { Step } from "caravanserai/routes";
import { catchesClass, firstThatHolds, type Catcher } from "../errors/matching.ts";
import { outageOf } from "../runtime/admission.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, andThen, type Wait } from "../runtime/flow.ts";
import type { Flow } from "../runtime/step-node.ts";
import { routeInvalid } from "../spi/problems.ts";
import type { Awaitable, Predicate } from "../spi/site.ts";
import { classesCaught, namedPredicate, stepKind, type StepSite } from "../spi/step.ts";

export const doCatch = stepKind({
  names: ["doCatch"],
  summary: "Deals with failures of these classes in a doTry.",
  shape: { steps: "optional", exceptions: true, expressions: ["onWhen", "handled"], parent: "doTry" },
  options: {},
});

export const doFinally = stepKind({
  names: ["doFinally"],
  summary: "Runs at the end of a doTry, after a failure too.",
  shape: { steps: "optional", parent: "doTry" },
  options: {},
});

interface Catch extends Catcher {
  readonly flow: Flow;
  readonly handled: Predicate | undefined;
}

async function compileClause(outer: StepSite, step: Step): Promise<Catch> {
  const { site } = outer.clause(step, step.kind === "doCatch" ? doCatch : doFinally);
  const steps = await site.steps(step.steps);
  const flow: Flow = (x) => {
    site.node.total++;
    return steps(x);
  };
  return {
    flow,
    classes: classesCaught(step),
    onWhen: await namedPredicate(site, step, "onWhen"),
    handled: await namedPredicate(site, step, "handled"),
  };
}

/** Only a clause that names a failure to connect catches an outage that the source can wait out. */
function takesOutage({ classes }: Catch): boolean {
  return classes.some((name) => !/^(?:Throwable|Exception|RuntimeException)$/.test(name));
}

function runCatch(x: RouteExchange, clause: Catch, { route, node }: StepSite): Awaitable<unknown> {
  const { exception: error, failedAt } = x;
  // A route that it called has counted the failure, so its cause must be there to see.
  if (x.failedRoutes) route.watch.keepQuietly(x, node, "handled");
  x.recover();
  x.properties.set("CamelExceptionCaught", error);
  // A rollback that ended here would let the transaction commit after all.
  const handling = !isInstance(error, "RollbackExchangeException") && (clause.handled?.(x) ?? true);
  return andThen(handling, (isHandled) =>
    after(clause.flow(x), () => {
      if (!isHandled && x.exception === undefined) Object.assign(x, { exception: error, failedAt });
    }),
  );
}

function catchFailure(x: RouteExchange, catches: readonly Catch[], site: StepSite): Awaitable<unknown> {
  const fitting = catches.filter(
    (clause) => catchesClass(clause.classes, x.exception) && (!outageOf(x) || takesOutage(clause)),
  );
  return andThen(firstThatHolds(fitting, x), (clause) => clause && runCatch(x, clause, site));
}

function runFinally(x: RouteExchange, flow: Flow): Wait {
  const { exception, failedAt, exhausted, stopped } = x;
  if (exception !== undefined) x.properties.set("CamelExceptionCaught", exception);
  x.recover();
  x.stopped = false;
  return after(flow(x), () => {
    x.stopped ||= stopped;
    if (exception !== undefined) Object.assign(x, { exception, failedAt, exhausted });
  });
}

export const doTry = stepKind({
  names: ["doTry"],
  summary: "Runs steps whose failures go to its doCatch clauses, and not to the error handler.",
  shape: { steps: "optional" },
  errorHandler: "never",
  options: {},
  async compile({ steps = [] }, _options, outer) {
    const site = outer.with({ handler: undefined });
    const body = await site.steps(steps.filter(({ kind }) => kind !== "doCatch" && kind !== "doFinally"));
    const catches: Catch[] = [];
    for (const step of steps.filter(({ kind }) => kind === "doCatch")) catches.push(await compileClause(site, step));
    const [last, ...surplus] = steps.filter(({ kind }) => kind === "doFinally");
    if (surplus.length > 0) throw routeInvalid("<doTry> has more than one <doFinally>.");
    if (!last && catches.length === 0) throw routeInvalid("<doTry> needs a <doCatch> or a <doFinally>.");
    const closing = last && (await compileClause(site, last)).flow;
    // As in Camel, `stop` skips doFinally.
    const close = (x: RouteExchange): Wait =>
      closing && (x.handled || !x.stopped) && !x.unit.aborted ? runFinally(x, closing) : undefined;
    return (x) =>
      after(body(x), () =>
        after(x.exception === undefined || x.unit.aborted ? undefined : catchFailure(x, catches, outer), () =>
          close(x),
        ),
      );
  },
});
