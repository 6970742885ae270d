import type { RouteExchange } from "../runtime/exchange.ts";
import { component } from "../spi/component.ts";
import type { StepSite } from "../spi/step.ts";
import { replyOf } from "./mocks.ts";
import { noEffect } from "../spi/options.ts";

export const mock = component({
  schemes: ["mock"],
  summary: "Keeps what it receives, for tests to look at.",
  syntax: "mock:name",
  pathParameters: "name",
  keepsBody: true,
  keepsPattern: true,
  options: {},
  omitted: [
    noEffect(
      "A mock only keeps what it receives; the test does the asserting.",
      `assertPeriod expectedCount copyOnExchange failFast log reportGroup resultMinimumWaitTime resultWaitTime
    retainFirst retainLast sleepForEmptyTest`,
    ),
  ],
  lenient: true,
  produce({ path }, site) {
    const { mocks } = (site as StepSite).engine;
    const { id } = site.ctx.bundle;
    return (x) => {
      const { body, headers } = replyOf(x as RouteExchange);
      const message = { body: Array.isArray(body) ? [...(body as unknown[])] : body, headers };
      return mocks.keep(path, message, id)?.then((reply = {}) => {
        if (reply.body !== undefined) x.body = reply.body;
        for (const [name, value] of Object.entries(reply.headers ?? {})) x.headers.set(name, value);
      });
    };
  },
});
