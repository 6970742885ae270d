import { Problem, text } from "caravanserai";
import { BUSINESS_KEYS } from "caravanserai/delivery";
import { isNothing, toText } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { andThen } from "../runtime/flow.ts";
import { encodeKeyValue, Journey, keysIn, withKey, type Journeys } from "../runtime/journey.ts";
import { expressionOf, stepKind } from "../spi/step.ts";

const KEY_NAME = /^[a-z][\w.-]{0,49}$/i;

/** A part of a split gets a line of its own, or a file of a million orders would be one line with a million keys. */
function journeyOf(x: RouteExchange, journeys: Journeys): Journey {
  const { unit } = x;
  const whole = (unit.exchange as RouteExchange | undefined) ?? x;
  unit.journey ??= new Journey(whole, whole.fromRoute ?? x.route!, "");
  whole.journey ??= unit.journey;
  if (x.journey?.traveller === x) return x.journey;
  const own = new Journey(x, x.route!, x.journey?.keys ?? "");
  x.journey = own;
  x.onFinish(() => journeys.end(own, undefined));
  return own;
}

export const businessKey = stepKind({
  names: ["businessKey"],
  summary:
    "Gives the message a key, such as an order's number, by which `message:find` finds it here and in later routes.",
  shape: { expression: "required", label: ["name"] },
  options: { name: text({ doc: "The key's name, such as `orderId`.", required: true }) },
  async compile(step, { name }, site) {
    if (!KEY_NAME.test(name)) {
      const message = `"${name}" cannot name a business key.`;
      throw new Problem("OPTION_INVALID", { at: step.at, message, hint: "Use letters, digits, _, . and -." });
    }
    const evaluate = await site.expression(expressionOf(step));
    const { journeys } = site.engine;
    const declare = (x: RouteExchange, value: unknown): void => {
      const written = isNothing(value) ? "" : toText(value).trim();
      if (written === "") return;
      const pair = `${name}=${encodeKeyValue(written)}`;
      const journey = journeyOf(x, journeys);
      journey.keys = withKey(journey.keys, pair);
      x.headers.set(BUSINESS_KEYS, withKey(keysIn(x.headers), pair));
    };
    return (x) => {
      const value = evaluate(x);
      return value instanceof Promise ? andThen(value, (settled) => declare(x, settled)) : declare(x, value);
    };
  },
});
