import { text } from "caravanserai";
import { compare, naturalOrder, itemsOf } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { andThen } from "../runtime/flow.ts";
import { stepKind } from "../spi/step.ts";

export const sort = stepKind({
  names: ["sort"],
  summary: "Sorts the list that an expression gives, or else the body.",
  shape: { expression: "optional" },
  options: { comparator: text({ doc: "A bean that compares two items.", aliases: ["comparatorRef"] }) },
  async compile(step, { comparator }, site) {
    const evaluate = step.expression ? await site.expression(step.expression) : (x: RouteExchange) => x.body;
    const bean = comparator
      ? await site.bean<typeof compare | { compare: typeof compare }>(comparator)
      : () => naturalOrder;
    return (x) =>
      andThen(evaluate(x), (value) => {
        const order = bean();
        const items = itemsOf(value, ",");
        // JavaScript's own order is that of texts, and needs no call for each pair.
        const isTexts = order === naturalOrder && items.every((item) => typeof item === "string");
        if (isTexts) x.body = items.toSorted();
        else x.body = items.toSorted(typeof order === "function" ? order : order.compare.bind(order));
      });
  },
});
