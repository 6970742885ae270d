// A throttle's WS-Policy: how many requests may be under way, and how many each caller may make in a time.
import { BlockList, isIP } from "node:net";
import { flowClock, isLoopback, type XmlElement } from "caravanserai/internal";
import type { XmlNode } from "caravanserai/xml";
import { invalid, unsupported } from "../read/elements.ts";

const KNOWN =
  /^(?:Policy|All|ExactlyOne|\w*ThrottleAssertion|MaximumConcurrentAccess|ID|Control|Allow|Deny|IsAllow|MaximumCount|UnitTime|ProhibitTimePeriod)$/;

/** Gives 0 for a request that may pass, else the milliseconds until one may, which is Infinity for a denied caller. */
type Quota = () => number;

interface Rule {
  /** The lowest is asked first. */
  readonly rank: number;
  fits(address: string): boolean;
  readonly quota: Quota;
}

export interface Policy {
  readonly mostAtOnce: number;
  waitFor(address: string | undefined): number;
}

const below = (node: XmlNode): XmlNode[] => node.elements.flatMap((child) => [child, ...below(child)]);

function numberIn(nodes: readonly XmlNode[], name: string, element: XmlElement): number | undefined {
  const written = nodes.find((node) => node.name === name)?.text.trim();
  if (!written) return undefined;
  if (!/^\d+$/.test(written))
    throw invalid(element, `${name} of the throttle's policy must be a whole number, not "${written}".`);
  return Number(written);
}

/** A window opens with its first request. The one past the count starts the prohibition, whose end is the window's. */
function counting(most: number, windowMs: number, prohibitedMs: number): Quota {
  let count = 0;
  let windowEnd = -Infinity;
  return () => {
    const now = flowClock.monotonic();
    if (now >= windowEnd) {
      count = 0;
      windowEnd = now + windowMs;
    }
    if (++count <= most) return 0;
    if (count === most + 1 && prohibitedMs > 0) windowEnd = now + prohibitedMs;
    return windowEnd - now;
  };
}

function quotaOf(nodes: readonly XmlNode[], element: XmlElement): Quota {
  const most = numberIn(nodes, "MaximumCount", element);
  if (most !== undefined) {
    const windowMs = numberIn(nodes, "UnitTime", element);
    if (!windowMs) throw invalid(element, "MaximumCount of the throttle's policy needs a UnitTime.");
    return counting(most, windowMs, numberIn(nodes, "ProhibitTimePeriod", element) ?? 0);
  }
  const isDenied = nodes.some(({ name, text }) => name === "Deny" || (name === "IsAllow" && text.trim() === "false"));
  return () => (isDenied ? Infinity : 0);
}

function callersOf(id: XmlNode, element: XmlElement): Omit<Rule, "quota"> {
  const type = id.attributes.find(({ name }) => name === "type")?.value ?? "IP";
  const written = id.text.trim();
  if (written === "other" && (type === "IP" || type === "DOMAIN"))
    return { rank: type === "IP" ? 4 : 1, fits: () => true };
  if (type === "DOMAIN" && written === "localhost") return { rank: 0, fits: isLoopback };
  if (type !== "IP")
    throw unsupported(
      element,
      "Callers are known by their IP address.",
      `The throttle's rule for the ${type} ${written}`,
    );
  const ends = written.endsWith(".*")
    ? [0, 255].map((last) => written.replace("*", String(last)))
    : written.split(/\s*-\s*/);
  const [first = "", last = first] = ends;
  if (isIP(first) === 0 || isIP(first) !== isIP(last))
    throw invalid(element, `"${written}" in the throttle's policy is no address or range.`);
  const familyOf = (address: string): "ipv4" | "ipv6" => (isIP(address) === 4 ? "ipv4" : "ipv6");
  const range = new BlockList();
  range.addRange(first, last, familyOf(first));
  return { rank: first === last ? 2 : 3, fits: (address) => range.check(address, familyOf(address)) };
}

/** As in WSO2, all callers that one rule fits share its count. */
export function readPolicy(root: XmlNode, element: XmlElement): Policy {
  const nodes = below(root);
  const stray = [root, ...nodes].find(({ name }) => !KNOWN.test(name));
  if (stray) throw invalid(element, `<${stray.name}> has no meaning in a throttle's policy.`);
  const ids = nodes.filter(({ name }) => name === "ID");
  const rules: Rule[] = ids.map((id) => ({ ...callersOf(id, element), quota: quotaOf(below(id.parent!), element) }));
  rules.sort((first, second) => first.rank - second.rank);
  return {
    mostAtOnce: numberIn(nodes, "MaximumConcurrentAccess", element) || Infinity,
    waitFor: (address) => (address === undefined ? 0 : (rules.find((rule) => rule.fits(address))?.quota() ?? 0)),
  };
}
