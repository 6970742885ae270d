import { exchangePattern } from "../spi/options.ts";
import { stepKind } from "../spi/step.ts";

export const setExchangePattern = stepKind({
  names: ["setExchangePattern"],
  summary: "Sets whether later endpoints are asked for a reply.",
  shape: { shorthand: "pattern" },
  options: { pattern: exchangePattern({ doc: "Whether later endpoints are asked for a reply.", required: true }) },
  compile: (_step, options) => (x) => {
    x.pattern = options.pattern;
  },
});
