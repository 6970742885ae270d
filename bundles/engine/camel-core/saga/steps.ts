// What a saga step enlists: its endpoints, and the options that their calls get.
import { hash } from "node:crypto";
import { inspect } from "node:util";
import { text } from "caravanserai";
import type { Step } from "caravanserai/routes";
import { isNothing, materialize } from "caravanserai/values";
import { stepHandOvers } from "../patterns/detach.ts";
import type { DetachedWork } from "../runtime/detached.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { attempt, type Action } from "../runtime/step-node.ts";
import { routeInvalid } from "../spi/problems.ts";
import type { Evaluator } from "../spi/site.ts";
import { expressionOf, stepKind, type StepKind, type StepSite } from "../spi/step.ts";
import { captureMessage } from "../state/stored-message.ts";
import { SAGA_HEADER } from "./header.ts";
import type { Decision, EnlistedStep } from "./records.ts";
import { DECISION } from "./sagas.ts";

const DECISIONS: readonly Decision[] = ["compensation", "completion"];
const URI = { uri: text({ doc: "The endpoint.", required: true }) };

function endpointClause(name: Decision): StepKind<typeof URI> {
  const summary = `The ${name} endpoint of a saga, as an element.`;
  return stepKind({ names: [name], summary, shape: { parent: "saga", shorthand: "uri" }, options: URI });
}

const ENDPOINT_CLAUSES = { compensation: endpointClause("compensation"), completion: endpointClause("completion") };

const option = stepKind({
  names: ["option"],
  summary: "A value that a saga stores, and gives its compensation and completion as a header.",
  shape: { parent: "saga", expression: "required", label: ["key"] },
  options: { key: text({ doc: "The header's name.", required: true, aliases: ["optionName"] }) },
});

export const SAGA_CLAUSES: readonly StepKind[] = [...Object.values(ENDPOINT_CLAUSES), option];

export function isSagaClause({ kind }: Step): boolean {
  return SAGA_CLAUSES.some(({ names }) => names.includes(kind));
}

type Uris = Readonly<Record<Decision, string | undefined>>;

async function compileEndpoints(step: Step, uris: Uris, site: StepSite): Promise<Map<unknown, Action>> {
  const endpoints = new Map<unknown, Action>();
  for (const decision of DECISIONS) {
    const clauses = step.steps!.filter(({ kind }) => kind === decision);
    if (clauses.length + Number(uris[decision] !== undefined) > 1) throw routeInvalid(`<saga> takes one ${decision}.`);
    const clause = clauses[0] && site.clause(clauses[0], ENDPOINT_CLAUSES[decision]);
    const uri = clause?.options.uri ?? uris[decision];
    if (uri !== undefined) endpoints.set(decision, await (clause?.site ?? site).producer(uri));
  }
  return endpoints;
}

/** V8's wire format would not do, since it writes equal values in several ways. */
function subjectOf(queue: string, call: RouteExchange): string {
  const headers = [...call.headers];
  const options = call.headers.every((value) => typeof value === "string")
    ? JSON.stringify(headers)
    : inspect(headers, { depth: null, maxArrayLength: null, maxStringLength: null });
  return hash("sha256", `${queue} ${options}`, "base64");
}

/** Gives what to enlist for an exchange, or nothing for a step without endpoints. */
export async function compileEnlisting(
  step: Step,
  uris: Uris,
  site: StepSite,
): Promise<(x: RouteExchange, sagaId: string) => Promise<EnlistedStep | undefined>> {
  const endpoints = await compileEndpoints(step, uris, site);
  const options = new Map<string, Evaluator>();
  for (const child of step.steps!.filter(({ kind }) => kind === "option")) {
    const clause = site.clause(child, option);
    options.set(clause.options.key, await clause.site.expression(expressionOf(child)));
  }
  const send = (call: RouteExchange): unknown => {
    const decision = call.properties.get(DECISION);
    const endpoint = endpoints.get(decision);
    if (!endpoint)
      throw new Error(`The saga step of route ${site.routeId} has no ${String(decision)} in this revision.`);
    return endpoint(call);
  };
  const resume = (work: DetachedWork): void => {
    work.x.step = site.node;
    // Nothing may be called for a decision that a crash could still take back.
    work.x.unit.wrote();
    void work.run(site.route, (call) => attempt(send, call));
  };
  // It is known by its route, not by its endpoints, so that a revision which mends one of them takes the stored calls.
  const queue = stepHandOvers(site, step, "", resume, { retries: true });
  const calledFor = DECISIONS.filter((decision) => endpoints.has(decision));
  return async (x, sagaId) => {
    if (calledFor.length === 0) return undefined;
    const call = site.createExchange();
    for (const [key, evaluate] of options) {
      const value = materialize(await evaluate(x));
      if (!isNothing(value)) call.headers.set(key, value);
    }
    const hasSubject = options.size > 0 && endpoints.has("compensation");
    const subject = hasSubject ? subjectOf(queue!.name, call) : undefined;
    call.trace = x.trace;
    call.headers.set(SAGA_HEADER, sagaId);
    return { queue: queue!.name, calledFor, subject, message: captureMessage(call)() };
  };
}
