import { text } from "caravanserai";
import { canonicalUri } from "caravanserai/values";
import type { RouteExchange } from "../runtime/exchange.ts";
import { andThen, repeat, type Wait } from "../runtime/flow.ts";
import { ProducerCache } from "../spi/producers.ts";
import { stepKind, type StepKind } from "../spi/step.ts";
import { COMPUTED, endpointList } from "./send-options.ts";

function slip(name: string, summary: string, repeats: boolean): StepKind {
  return stepKind({
    names: [name],
    summary,
    shape: { expression: "required", givesEndpoints: true },
    options: { ...COMPUTED, uriDelimiter: text({ doc: "What separates the endpoints.", default: "," }) },
    async compile(step, options, site) {
      const list = await endpointList(site, step, options.uriDelimiter);
      const producers = new ProducerCache(site, options);
      const follow = (x: RouteExchange, uris: readonly string[]): Wait => {
        let index = 0;
        return repeat(() => {
          const uri = uris[index++];
          if (uri === undefined || x.halted) return false;
          x.properties.set("CamelSlipEndpoint", canonicalUri(uri));
          // Each endpoint is tried again by itself, not the whole slip.
          return andThen(
            site.node.perform((sent) => producers.send(uri, sent, options.ignoreInvalidEndpoints), x),
            () => true,
          );
        });
      };
      return (x) =>
        repeat(() =>
          andThen(list(x), (uris) =>
            andThen(follow(x, uris), () => repeats && uris.length > 0 && !x.halted && !x.unit.aborted),
          ),
        );
    },
  });
}

export const routingSlip = slip("routingSlip", "Sends the message through a list of endpoints, in turn.", false);
export const dynamicRouter = slip(
  "dynamicRouter",
  "Asks for the next endpoints again and again, until there are none.",
  true,
);
