import { choice, duration, text } from "caravanserai";
import { javaError } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Flow } from "../runtime/step-node.ts";
import { SAGA_HEADER, sagaIdOf, sagaIsOver } from "../saga/header.ts";
import type { Saga } from "../saga/sagas.ts";
import { compileEnlisting, isSagaClause } from "../saga/steps.ts";
import { noEffect } from "../spi/options.ts";
import { routeInvalid } from "../spi/problems.ts";
import { stepKind, type StepSite } from "../spi/step.ts";

/** About what the saga's own record takes. */
const RECORD_BYTES = 512;

function refuse(reason: string): never {
  throw javaError("org.apache.camel.CamelExchangeException", reason);
}

/** Runs the work with the header naming this saga, or none, and puts the header back afterwards. */
async function under(x: RouteExchange, id: string | undefined, work: () => unknown): Promise<void> {
  const name = (value: unknown): unknown =>
    value === undefined ? x.headers.delete(SAGA_HEADER) : x.headers.set(SAGA_HEADER, value);
  const outer = x.headers.get(SAGA_HEADER);
  name(id);
  try {
    await work();
  } finally {
    name(outer);
  }
}

/** Decides a saga whose steps have ended. It is completed only together with the work that it stands for. */
function conclude(x: RouteExchange, saga: Saga, { engine: { sagas }, route, node }: StepSite): void {
  const compensate = (): unknown => sagas.decide(saga, "compensation");
  // A failure that a handler has dealt with has still left the work half done.
  if (x.exception !== undefined || x.handled || x.unit.aborted) {
    compensate();
    return;
  }
  const refuseIfCompensated = (): void => {
    if (saga.record.decision !== "compensation") return;
    if (!saga.timedOut) throw sagaIsOver("complete", saga.id, "compensation");
    throw javaError("java.lang.IllegalStateException", `The saga ${saga.id} has timed out, and is compensated.`);
  };
  const complete = (): void => {
    sagas.decide(saga, "completion");
    x.unit.wrote();
  };
  refuseIfCompensated();
  const endsUnit = !x.isCopy && x.fromRoute === route && route.root.children.at(-1) === node;
  const scope = x.transaction ?? (endsUnit ? x.unit : undefined);
  if (scope) scope.add({ prepare: refuseIfCompensated, commit: complete, rollback: compensate }, "journal");
  else complete();
}

export const saga = stepKind({
  names: ["saga"],
  summary: "Has its steps, and the rest of the route, undone by a compensation if the saga that they belong to fails.",
  shape: { steps: "own and following" },
  options: {
    compensation: text({ doc: "The endpoint that undoes these steps." }),
    completion: text({ doc: "The endpoint that is told when the whole saga has succeeded." }),
    propagation: choice(["REQUIRED", "REQUIRES_NEW", "MANDATORY", "SUPPORTS", "NOT_SUPPORTED", "NEVER"], {
      doc: "Whether it joins the message's saga, begins one, or runs outside any.",
      default: "REQUIRED",
    }),
    completionMode: choice(["AUTO", "MANUAL"], {
      doc: "MANUAL leaves a saga that it begins open, for saga:complete or saga:compensate.",
      default: "AUTO",
    }),
    timeout: duration({
      doc: "The saga is compensated if it is still open after this long.",
      aliases: ["timeoutInMilliseconds"],
    }),
  },
  omitted: [noEffect("Sagas are always coordinated by the container, in its journal.", "sagaService")],
  async compile(step, options, site) {
    site.requireMainProcess("A saga", "its coordinator is in the main process.");
    const { propagation, timeout } = options;
    const manual = options.completionMode === "MANUAL";
    if (manual && !propagation.startsWith("REQUIRE"))
      throw routeInvalid(`A saga step with ${propagation} begins no saga, so its completionMode cannot be MANUAL.`);
    const enlists =
      (options.compensation ?? options.completion ?? timeout) !== undefined || step.steps!.some(isSagaClause);
    if (enlists && (propagation === "NOT_SUPPORTED" || propagation === "NEVER"))
      throw routeInvalid(
        `A saga step with ${propagation} takes part in no saga, so it has no endpoints, options or timeout.`,
      );
    const enlisting = await compileEnlisting(step, options, site);
    const flow: Flow = await site.steps(step.steps!.filter((child) => !isSagaClause(child)));
    const { sagas, store } = site.engine;
    if (site.running) site.onStart(() => sagas.recover());

    /** The step is enlisted before it runs, so one that fails half way is compensated too. */
    const takePart = async (x: RouteExchange, joined: Saga): Promise<void> => {
      const enlisted = await enlisting(x, joined.id);
      if (enlisted?.subject !== undefined) await sagas.undoing.waitFor(enlisted.subject, joined.id, x);
      store.requireRoom(RECORD_BYTES + (enlisted?.message.length ?? 0));
      if (joined.record.decision) throw sagaIsOver("join", joined.id, joined.record.decision);
      sagas.enter(joined, enlisted, timeout);
      x.unit.wrote();
      // An abort does not wait for a step that hangs.
      await new Promise<void>((resolve) => {
        const stopListening = x.unit.onAbort(() => resolve());
        void Promise.resolve(flow(x)).finally(stopListening).then(resolve);
      });
      sagas.leave(joined);
    };
    const join = (x: RouteExchange, id: string): Promise<void> => {
      const found = sagas.find(id);
      if (!found) throw sagaIsOver("join", id, sagas.decisionOf(id));
      return takePart(x, found);
    };
    const begin = async (x: RouteExchange): Promise<void> => {
      const begun = sagas.begin(site.routeId, manual);
      try {
        if (manual) x.headers.set(SAGA_HEADER, begun.id);
        await (manual ? takePart(x, begun) : under(x, begun.id, () => takePart(x, begun)));
      } catch (error) {
        sagas.decide(begun, "compensation");
        throw error;
      }
      if (!manual) conclude(x, begun, site);
    };
    return (x) => {
      const id = sagaIdOf(x);
      if (propagation === "REQUIRES_NEW") return begin(x);
      if (propagation === "NOT_SUPPORTED") return under(x, undefined, () => flow(x));
      if (propagation === "NEVER") return id === undefined ? flow(x) : refuse("These steps must not run in a saga.");
      if (id !== undefined) return join(x, id);
      if (propagation === "MANDATORY") return refuse("These steps need a saga, and the message belongs to none.");
      return propagation === "SUPPORTS" ? flow(x) : begin(x);
    };
  },
});
