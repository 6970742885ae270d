import { flag, integer } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { Exchange, Settings, Step } from "caravanserai/routes";
import { isOutage, Outage } from "caravanserai/values";
import { errorCodeOf } from "../flow/flow.ts";
import { compile, computed, engineStep, step } from "../flow/steps.ts";
import { attribute, attributesOf, childrenOf, invalid, unsupported } from "../read/elements.ts";
import { optionalText } from "../read/values.ts";
import { readMember } from "./address.ts";
import { DELIVERY, ErrorCode, withCode } from "./delivery.ts";
import { FINAL } from "./health.ts";

export const WEIGHT = "loadbalance.weight";

/** Only a failure to deliver has a code. Any other is the message's own, and no other member would do better. */
function isMembersFailure(error: unknown): boolean {
  return errorCodeOf(error) !== undefined && !FINAL.has(error as Error);
}

/** An outage if it is one of every member. It lasts until the first of them may be well again. */
function noneReady(failures: readonly Error[]): Error {
  const cause = new AggregateError(failures);
  const outages = failures.filter(isOutage);
  if (outages.length < failures.length) return new Error("No endpoint of the group has answered.", { cause });
  const probe = (): Promise<unknown> => Promise.any(outages.map((outage) => outage.probe!()));
  return new Outage("Each endpoint of the group", cause, outages.every((outage) => outage.probe) ? probe : undefined, {
    target: [...new Set(outages.map(({ target }) => target))].sort().join(", "),
    retryAfterMs: Math.min(...outages.map(({ retryAfterMs }) => retryAfterMs)),
  });
}

/** The engine's failover, once round the members. Without `failsOver`, it only passes over those that are suspended. */
function group(element: XmlElement, members: readonly Step[], order: Settings, failsOver = true): Step {
  if (members.length === 0) throw invalid(element, `<${element.name}> needs an <endpoint>.`);
  const goesOn = ({ exception }: Exchange): boolean =>
    failsOver ? isMembersFailure(exception) : errorCodeOf(exception) === ErrorCode.suspended;
  const balancer = engineStep(element, "loadBalance", {
    parts: { failover: { options: { ...order, maximumFailoverAttempts: String(members.length - 1) } } },
    expressions: { onWhen: computed("the member has failed", goesOn) },
    steps: members,
  });
  return step(element, undefined, {
    steps: [balancer],
    async create(site) {
      const balance = await compile(site, balancer);
      return async (x) => {
        const delivery = DELIVERY.get(x)!;
        const search = delivery.search ?? { group: site.stepId, failures: [], skipped: new Set(), lastResort: false };
        DELIVERY.set(x, { ...delivery, search });
        await balance(x);
        if (!delivery.search && search.skipped.size > 0 && goesOn(x)) {
          search.lastResort = true;
          x.exception = undefined;
          await balance(x);
        }
        if (!goesOn(x)) return;
        const failures = search.failures.length > 0 ? search.failures : [x.exception as Error];
        throw withCode(noneReady(failures), ErrorCode.noneReady);
      };
    },
  });
}

export function readFailover(element: XmlElement, read: (member: XmlElement) => Step): Step {
  const { dynamic } = attributesOf(element, { dynamic: flag({ doc: "", default: true }) });
  return group(element, childrenOf(element, "endpoint").endpoint.map(read), { sticky: String(!dynamic) });
}

function weightOf(endpoint: XmlElement): number {
  const property = endpoint.children.find((child) => attribute(child, "name") === WEIGHT);
  return property
    ? attributesOf(property, { name: optionalText, value: integer({ doc: "The weight.", required: true, min: 1 }) })
        .value
    : 1;
}

export function readLoadBalance(
  element: XmlElement,
  read: (member: XmlElement) => Step,
  around = (member: Step): Step => member,
): Step {
  const written = attributesOf(element, {
    algorithm: optionalText,
    policy: optionalText,
    failover: flag({ doc: "", default: true }),
  });
  const algorithm = written.algorithm ?? written.policy ?? "roundRobin";
  if (!/(^|\.)(weighted)?roundRobin$/i.test(algorithm))
    throw unsupported(element, "There are RoundRobin and WeightedRoundRobin.", `The algorithm ${algorithm}`);
  const { endpoint, member } = childrenOf(element, "endpoint", "member");
  const weights = [...endpoint, ...member].map((each) => (/weighted/i.test(algorithm) ? weightOf(each) : 1));
  const members = [...endpoint.map(read), ...member.map(readMember)].map(around);
  return group(element, members, { roundRobin: "true", turns: weights.join(",") }, written.failover);
}
