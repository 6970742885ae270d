import type { Action, Target } from "./api.ts";

export const EFFECTS = ["read", "write", "admin", "deny"] as const;
export type Effect = (typeof EFFECTS)[number];

export interface Rule {
  /** `role.NAME` or `user.NAME`. */
  readonly holder: string;
  readonly effect: Effect;
  /** As written. */
  readonly pattern: string;
  /** Queues and topics when absent. */
  readonly kind: Target["kind"] | undefined;
  readonly segments: readonly string[];
}

/** Reads `queue://orders.>`, `topic://prices.*`, or a bare name for both kinds. */
export function parseRule(holder: string, effect: Effect, pattern: string): Rule {
  const [, kind, name = ""] = /^(?:(queue|topic):(?:\/\/)?)?(.*)$/is.exec(pattern)!;
  const segments = name.split(".");
  const misplaced = segments.some((segment, index) =>
    segment === ">" ? index < segments.length - 1 : segment !== "*" && /[*>]/.test(segment),
  );
  // Taken as a name, either would make a deny that denies nothing.
  if (/^["']|["']$|\s[#;!]/.test(pattern))
    throw new Error(
      `${pattern} is no destination pattern. Write it without quotes, and a comment on a line of its own.`,
    );
  if (/(^|[/.])[+#]([/.]|$)/.test(name))
    throw new Error(`"${pattern}" is in MQTT's spelling. Write topic://home.*.> for home/+/#.`);
  if (name === "" || name.includes("://") || /^\/(queue|topic)\//.test(name) || misplaced) {
    throw new Error(
      `"${pattern}" is no destination pattern. Write queue://orders.> or topic://prices.*, with each wildcard as a whole segment.`,
    );
  }
  return { holder, effect, pattern, kind: kind?.toLowerCase() as Rule["kind"], segments };
}

/** Whether every name that `inner` stands for is also one of `outer`. */
function covers(outer: readonly string[], inner: readonly string[]): boolean {
  for (const [index, segment] of outer.entries()) {
    if (segment === ">") return true;
    const other = inner[index];
    if (other === undefined || other === ">" || (segment !== "*" && segment !== other)) return false;
  }
  return outer.length === inner.length;
}

function overlaps(one: readonly string[], two: readonly string[]): boolean {
  for (let index = 0; index < Math.max(one.length, two.length); index++) {
    const a = one[index];
    const b = two[index];
    if (a === ">" || b === ">") return true;
    if (a === undefined || b === undefined || (a !== b && a !== "*" && b !== "*")) return false;
  }
  return true;
}

/** The rules that apply to one account. */
export class Rights {
  readonly #rules: readonly Rule[];
  readonly #open: boolean;
  readonly #temporariesOpen: boolean;

  /** `open` allows whatever is not denied. */
  constructor(rules: readonly Rule[], open: boolean, temporariesOpen = open) {
    this.#rules = rules;
    this.#open = open;
    this.#temporariesOpen = temporariesOpen;
  }

  deny(target: Target): boolean {
    if (target.kind === "temp-queue" || target.kind === "temp-topic") return false;
    return this.#rules.some(
      ({ kind = target.kind, effect, segments }) =>
        effect === "deny" && kind === target.kind && overlaps(segments, target.name.split(".")),
    );
  }

  allow(action: Action, target: Target, extent: "whole" | "part"): boolean {
    const temporary = target.kind === "temp-queue" || target.kind === "temp-topic";
    let allowed = temporary ? this.#temporariesOpen : this.#open;
    if (this.#rules.length === 0) return allowed;
    const wanted = target.name.split(".");
    const [grants, denies] = extent === "whole" ? [covers, overlaps] : [overlaps, covers];
    for (const { kind, effect, segments } of this.#rules) {
      if (kind === undefined ? temporary : kind !== target.kind) continue;
      if (effect === "deny" && denies(segments, wanted)) return false;
      allowed ||= effect === action && grants(segments, wanted);
    }
    return allowed;
  }
}
