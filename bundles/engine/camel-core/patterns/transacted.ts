import { text } from "caravanserai";
import { javaError } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import type { Wait } from "../runtime/flow.ts";
import type { Flow } from "../runtime/step-node.ts";
import { inNewTransaction, inTransaction, outsideTransaction } from "../runtime/propagation.ts";
import { routeInvalid } from "../spi/problems.ts";
import { stepKind, type StepSite } from "../spi/step.ts";

/** A SpringTransactionPolicy, or a policy of the user's own. */
interface Policy {
  readonly propagationBehaviorName?: string;
  readonly transactionManager?: unknown;
  around?(x: RouteExchange, proceed: () => Promise<void>): unknown;
}

function refuse(reason: string): never {
  throw javaError("org.springframework.transaction.IllegalTransactionStateException", reason);
}

const PROPAGATIONS: Readonly<Record<string, (x: RouteExchange, flow: Flow, endsUnit: boolean) => unknown>> = {
  PROPAGATION_REQUIRED: inTransaction,
  PROPAGATION_REQUIRES_NEW: inNewTransaction,
  PROPAGATION_NOT_SUPPORTED: (x, flow) => outsideTransaction(x, flow),
  PROPAGATION_SUPPORTS: (x, flow): Wait => flow(x),
  PROPAGATION_MANDATORY: (x, flow) =>
    x.transaction ? flow(x) : refuse("These steps need a transaction, and there is none."),
  PROPAGATION_NEVER: (x, flow) => (x.transaction ? refuse("These steps must not run in a transaction.") : flow(x)),
};

function propagate(name: string | undefined, x: RouteExchange, flow: Flow, { route, node }: StepSite): unknown {
  const propagation = PROPAGATIONS[name ?? "PROPAGATION_REQUIRED"] ?? refuse(`${name} is not supported.`);
  const endsUnit = !x.isCopy && x.fromRoute === route && route.root.children.at(-1) === node;
  return propagation(x, flow, endsUnit);
}

function isTransactional(policy: Policy | undefined): boolean {
  return Boolean(policy?.propagationBehaviorName ?? policy?.transactionManager);
}

/** Passing over Camel's own form of a policy would leave its steps unguarded. */
async function policyNamed(ref: string, site: StepSite): Promise<() => Policy | undefined> {
  const bean = await site.bean<Policy | undefined>(ref);
  const given = site.running ? bean() : undefined;
  if (given && !given.around && !isTransactional(given) && "wrap" in Object(given))
    throw routeInvalid(
      `The policy "${ref}" has wrap(), which is never called.`,
      "Write it as around(exchange, proceed).",
    );
  return bean;
}

export const transacted = stepKind({
  names: ["transacted"],
  summary: "Makes one transaction of its steps, or of the rest of the route.",
  shape: { steps: "following", shorthand: "ref" },
  options: { ref: text({ doc: "A transaction policy, or a propagation such as PROPAGATION_REQUIRES_NEW." }) },
  async compile(step, { ref }, site) {
    const flow = await site.steps(step.steps);
    if (ref === undefined || (Object.hasOwn(PROPAGATIONS, ref) && !site.hasBean(ref)))
      return (x) => propagate(ref, x, flow, site);
    const bean = await policyNamed(ref, site);
    return (x) => {
      const given = bean();
      const run = (): unknown => propagate(given?.propagationBehaviorName, x, flow, site);
      // Camel takes any policy here, one that guards the steps too.
      if (!given?.around) return run();
      const proceed = async (): Promise<void> => {
        await run();
      };
      return Promise.resolve(given.around(x, proceed));
    };
  },
});

export const policy = stepKind({
  names: ["policy"],
  summary: "Runs its steps, or the rest of the route, within a policy.",
  shape: { steps: "following", shorthand: "ref" },
  options: { ref: text({ doc: "A transaction policy, or a bean with around(exchange, proceed).", required: true }) },
  async compile(step, { ref }, site) {
    const bean = await policyNamed(ref, site);
    const flow = await site.steps(step.steps);
    return (x) => {
      const given = bean();
      if (given?.around) return Promise.resolve(given.around(x, async () => flow(x)));
      return isTransactional(given) ? propagate(given?.propagationBehaviorName, x, flow, site) : flow(x);
    };
  },
});
