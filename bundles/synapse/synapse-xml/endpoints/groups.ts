import { flag, integer } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import { isOutage, Outage, type Processor } from "caravanserai/camel-core";
import type { Exchange, Step } from "caravanserai/routes";
import { attempt, errorCodeOf } from "../flow/flow.ts";
import { compile, step } from "../flow/steps.ts";
import { attribute, attributesOf, childrenOf, invalid, unsupported } from "../read/reading.ts";
import { optionalFlag, optionalText } from "../read/values.ts";
import { readMember } from "./address.ts";
import { DELIVERY, ErrorCode, withCode } from "./delivery.ts";
import { FINAL } from "./health.ts";

export const WEIGHT = "loadbalance.weight";

/** Gives the first member that answers, or nothing if the message itself has failed. */
async function firstToAnswer(
  x: Exchange,
  members: readonly Processor[],
  failsOver: boolean,
): Promise<Processor | undefined> {
  const delivery = DELIVERY.get(x)!;
  const failures: unknown[] = [];
  let candidates = members;
  // Members that are suspended only by default get their turn when no other is left.
  for (const hasAlternative of delivery.hasAlternative ? [true] : [true, false]) {
    const suspended: Processor[] = [];
    for (const member of candidates) {
      DELIVERY.set(x, { ...delivery, hasAlternative });
      await attempt(member, x);
      const error = x.exception;
      const code = errorCodeOf(error);
      if (error === undefined) return member;
      if (code === undefined || FINAL.has(error as Error) || (!failsOver && code !== ErrorCode.suspended))
        return undefined;
      x.exception = undefined;
      if (code === ErrorCode.suspended) suspended.push(member);
      else failures.push(error);
    }
    candidates = suspended;
  }
  const cause = failures.length > 0 ? new AggregateError(failures) : "all are suspended";
  throw withCode(
    failures.every(isOutage)
      ? new Outage("Each endpoint of the group", cause)
      : new Error("No endpoint of the group has answered.", { cause }),
    ErrorCode.noneReady,
  );
}

type Order = { readonly failsOver: boolean; readonly next: "first" | "same" | "following" };

/** A member with a weight of 3 starts three rounds in a row. */
function group(
  element: XmlElement,
  steps: readonly Step[],
  { failsOver, next }: Order,
  weights = steps.map(() => 1),
): Step {
  if (steps.length === 0) throw invalid(element, `<${element.name}> needs an <endpoint>.`);
  return step(element, undefined, {
    steps,
    async create(site) {
      const members: Processor[] = [];
      for (const member of steps) members.push(await compile(site, member));
      let start = 0;
      let turns = 0;
      return async (x) => {
        const ordered = [...members.slice(start), ...members.slice(0, start)];
        if (next === "following" && ++turns >= weights[start]!) {
          start = (start + 1) % members.length;
          turns = 0;
        }
        const answered = await firstToAnswer(x, ordered, failsOver);
        if (answered && next === "same") start = members.indexOf(answered);
      };
    },
  });
}

export function readFailover(element: XmlElement, read: (member: XmlElement) => Step): Step {
  const { dynamic } = attributesOf(element, { dynamic: flag({ doc: "", default: true }), buildMessage: optionalFlag });
  return group(element, childrenOf(element, "endpoint").endpoint.map(read), {
    failsOver: true,
    next: dynamic ? "first" : "same",
  });
}

function weightOf(endpoint: XmlElement): number {
  const property = endpoint.children.find((child) => attribute(child, "name") === WEIGHT);
  return property
    ? attributesOf(property, { name: optionalText, value: integer({ doc: "The weight.", required: true, min: 1 }) })
        .value
    : 1;
}

export function readLoadBalance(element: XmlElement, read: (member: XmlElement) => Step): Step {
  const written = attributesOf(element, {
    algorithm: optionalText,
    policy: optionalText,
    failover: flag({ doc: "", default: true }),
    buildMessage: optionalFlag,
  });
  const algorithm = written.algorithm ?? written.policy ?? "roundRobin";
  if (!/(^|\.)(weighted)?roundRobin$/i.test(algorithm))
    throw unsupported(element, "There are RoundRobin and WeightedRoundRobin.", `The algorithm ${algorithm}`);
  const { endpoint, member } = childrenOf(element, "endpoint", "member");
  const weights = [...endpoint, ...member].map((each) => (/weighted/i.test(algorithm) ? weightOf(each) : 1));
  return group(
    element,
    [...endpoint.map(read), ...member.map(readMember)],
    { failsOver: written.failover, next: "following" },
    weights,
  );
}
