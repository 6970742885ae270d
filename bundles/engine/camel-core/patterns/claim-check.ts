import { choice, text } from "caravanserai";
import { splitList } from "caravanserai/internal";
import { nameMatcher, toText } from "caravanserai/values";
import { mergeInto, STRATEGY_OPTIONS, strategyOf } from "../beans/strategies.ts";
import type { RouteExchange, SavedMessage } from "../runtime/exchange.ts";
import { routeInvalid } from "../spi/problems.ts";
import { stepKind } from "../spi/step.ts";

/** Merges the parts of a stored message that a filter such as `body,header:user*,-header:x` lets through. */
function claimer(filter: string | undefined): (x: RouteExchange, claimed: SavedMessage) => void {
  const rules = filter === "*" ? [] : splitList(filter);
  const selector = (sign: string): { body: boolean; header: (name: string) => boolean; any: boolean } => {
    const named = rules.flatMap((rule) => {
      const [, written = "", what = "", names] = /^(--|[+-]?)(body|headers?|attachments)(?::(.+))?$/.exec(rule) ?? [];
      if (!what)
        throw routeInvalid(
          `"${rule}" is not a claimCheck filter.`,
          "Use body, headers or header:PATTERN, with +, - or -- before it.",
        );
      return (written || "+") === sign ? [{ what, matches: nameMatcher(names ?? "*") }] : [];
    });
    const header = (name: string): boolean =>
      named.some(({ what, matches }) => what.startsWith("header") && matches(name));
    return { any: named.length > 0, body: named.some(({ what }) => what === "body"), header };
  };
  const included = selector("+");
  const excluded = selector("-");
  const removed = selector("--");
  const isClaimed = (name: string): boolean => (included.header(name) || !included.any) && !excluded.header(name);
  return (x, claimed) => {
    if ((included.body || !included.any) && !excluded.body) x.body = claimed.body;
    x.headers.merge(claimed.headers, rules.length > 0 ? isClaimed : undefined);
    if (removed.body) x.body = null;
    if (removed.any) x.headers.retain((name) => !removed.header(name));
  };
}

interface Claims {
  readonly byKey: ReadonlyMap<string, RouteExchange>;
  readonly stack: readonly RouteExchange[];
}

const NO_CLAIMS: Claims = { byKey: new Map(), stack: [] };

export const claimCheck = stepKind({
  names: ["claimCheck"],
  summary: "Stores the message in the exchange, or merges a stored one back.",

  shape: {},
  options: {
    ...STRATEGY_OPTIONS,
    operation: choice(["Get", "GetAndRemove", "Set", "Push", "Pop"], {
      doc: "Stores the message, or merges a stored one back.",
      required: true,
    }),
    key: text({ doc: "The name to store it under, in Simple." }),
    filter: text({ doc: "What to merge back, such as body or header:user*." }),
  },
  async compile(_step, options, site) {
    const { operation } = options;
    if (options.key === undefined && operation !== "Push" && operation !== "Pop")
      throw routeInvalid(`The operation ${operation} needs a key.`);
    const keyOf = site.simple(options.key ?? "");
    const strategy = await strategyOf(site, options);
    const claim = claimer(options.filter);
    return (x) => {
      // Never changed in place, since copies of the exchange share it.
      let { byKey, stack } = (x.property("CamelClaimCheckRepository") as Claims | undefined) ?? NO_CLAIMS;
      const key = toText(keyOf(x));
      let claimed: RouteExchange | undefined;
      if (operation === "Set") byKey = new Map(byKey).set(key, x.copy());
      else if (operation === "Push") stack = [...stack, x.copy()];
      else claimed = operation === "Pop" ? stack.at(-1) : byKey.get(key);
      if (operation === "Pop") stack = stack.slice(0, -1);
      if (operation === "GetAndRemove") byKey = new Map([...byKey].filter(([other]) => other !== key));
      x.properties.set("CamelClaimCheckRepository", { byKey, stack });
      return claimed && (strategy ? mergeInto(x, claimed, strategy) : claim(x, claimed));
    };
  },
});
