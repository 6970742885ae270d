import { flag, text } from "caravanserai";
import type { Step } from "caravanserai/routes";
import { routeInvalid } from "../compile/build.ts";
import type { RouteSite } from "../compile/site.ts";
import { enterStep, expressionOf, stepOptions } from "../compile/steps.ts";
import { classesCaught, namedPredicate } from "../errors/compile.ts";
import { catchesClass, type Catcher } from "../errors/matching.ts";
import { outageOf } from "../runtime/admission.ts";
import { after, andThen, awaitable, type Wait } from "../runtime/flow.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Action, Flow } from "../runtime/step-node.ts";
import type { Predicate } from "../spi/site.ts";
import { isLazyBody, javaError, validationError, materialize, toText } from "caravanserai/values";
import { pattern, type Patterns } from "./pattern.ts";

interface Catch extends Catcher {
  readonly flow: Flow;
  readonly handled: Predicate | undefined;
}

async function compileClause(outer: RouteSite, step: Step): Promise<Catch> {
  const site = enterStep(outer, step);
  stepOptions(site, step, {});
  const steps = await site.flow(step.steps);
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

async function catchFailure(x: RouteExchange, catches: readonly Catch[]): Promise<void> {
  const { exception: error, failedAt } = x;
  // Only a clause that names a failure to connect catches an outage that the source can wait out.
  const takesOutage = ({ classes }: Catch): boolean =>
    classes.some((name) => !/^(?:Throwable|Exception|RuntimeException)$/.test(name));
  for (const clause of catches) {
    if (!catchesClass(clause.classes, error) || (outageOf(x) && !takesOutage(clause))) continue;
    if (clause.onWhen && !(await clause.onWhen(x))) continue;
    x.recover();
    x.properties.set("CamelExceptionCaught", error);
    const rethrows = clause.handled !== undefined && !(await clause.handled(x));
    await clause.flow(x);
    if (rethrows && x.exception === undefined) Object.assign(x, { exception: error, failedAt });
    return;
  }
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

const doTry = pattern({
  options: {},
  async compile({ steps = [] }, _options, outer) {
    const site = outer.with({ handler: undefined });
    const body = await site.flow(steps.filter(({ kind }) => kind !== "doCatch" && kind !== "doFinally"));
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
        after(x.exception === undefined || x.unit.aborted ? undefined : catchFailure(x, catches), () => close(x)),
      );
  },
});

const throwException = pattern({
  options: {
    exceptionType: text({ doc: "A Java class name, by which handlers know the failure." }),
    message: text({ doc: "Its message, in Simple.", default: "" }),
    ref: text({ doc: "A bean that is the error." }),
  },
  async compile(_step, { exceptionType, message, ref }, site) {
    if (exceptionType === undefined && ref === undefined)
      throw routeInvalid("<throwException> needs an exceptionType or a ref.");
    const bean = ref === undefined ? undefined : await site.bean(ref);
    const describe = site.simple(message);
    return (x) => x.fail(bean ? bean() : javaError(exceptionType!, toText(describe(x))));
  },
});

const rollback = pattern({
  options: {
    message: text({ doc: "The reason.", default: "Intended rollback" }),
    markRollbackOnly: flag({ doc: "Passes by the error handlers.", aliases: ["markRollbackOnlyLast"] }),
  },
  compile:
    (_step, { message, markRollbackOnly }) =>
    (x) => {
      x.fail(javaError("RollbackExchangeException", message));
      x.exhausted = markRollbackOnly;
    },
});

interface StandardResult {
  readonly value?: unknown;
  readonly issues?: readonly {
    readonly message: string;
    readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[];
  }[];
}

/** The body as a schema should see it: JSON is parsed, and other text stays text. */
function schemaInput(x: RouteExchange): unknown {
  if (typeof x.body !== "string" && !(x.body instanceof Uint8Array) && !isLazyBody(x.body)) return x.body;
  if (!/^\s*[[{]/.test(x.text())) return x.text();
  try {
    return x.json();
  } catch (error) {
    throw validationError("The body is not valid JSON.", [{ path: "", message: (error as Error).message }]);
  }
}

/** Says which row of which file, where the message is one. */
function subjectOf(x: RouteExchange): string {
  const file = x.headers.get("CamelFileName");
  const index = x.properties.get("CamelSplitIndex");
  return `${typeof index === "number" ? `Part ${index + 1} of the` : "The"} ${typeof file === "string" ? `file ${file}` : "message"}`;
}

function schemaCheck(schema: unknown): Action {
  const standard = (schema as { "~standard"?: { validate(value: unknown): unknown } })["~standard"];
  if (!standard) throw routeInvalid("validate takes a predicate or a Standard Schema, such as one from zod.");
  return (x) =>
    andThen(awaitable(standard.validate(schemaInput(x))) as StandardResult, ({ value, issues }) => {
      if (!issues) {
        x.body = materialize(value);
        return;
      }
      const fields = issues.map(({ message, path = [] }) => ({
        path: path.map((part) => String(typeof part === "object" ? part.key : part)).join("."),
        message,
      }));
      throw validationError(
        `${subjectOf(x)} is not valid: ${fields.map(({ path, message }) => (path ? `${path}: ${message}` : message)).join("; ")}`,
        fields,
      );
    });
}

const TESTED_FIELD = /\$\{(?:in\.)?(?:headers?[.:[]([\w-]+)|(body(?:\[\w+\])*))/g;

const validate = pattern({
  options: { schema: text({ doc: "A JSON Schema or XSD file, in place of a predicate." }) },
  inert: ["predicateExceptionFactory"],
  async compile(step, { schema }, site) {
    if (schema !== undefined)
      return site.producer(`${/\.xsd$/i.test(schema) ? "validator" : "json-validator"}:${schema}`);
    if (step.data !== undefined) return schemaCheck(step.data);
    const test = await site.predicate(expressionOf(step));
    const rule = step.expression!.text?.trim();
    const tested = new Set(Array.from(rule?.matchAll(TESTED_FIELD) ?? [], ([, header, body]) => header ?? body!));
    const fields = Array.from(tested, (path) => ({ path, message: "is tested by a rule that does not hold" }));
    return (x) =>
      andThen(test(x), (holds) => {
        if (!holds)
          throw validationError(
            `Validation failed for Predicate[${rule ?? site.node.id}].`,
            fields,
            "PredicateValidationException",
          );
      });
  },
});

export const FAILURES: Patterns = { doTry, throwException, rollback, validate };
