import { text } from "caravanserai";
import { canonicalUri } from "caravanserai/values";
import { useLatest } from "../beans/strategies.ts";
import { andThen } from "../runtime/flow.ts";
import type { Flow } from "../runtime/step-node.ts";
import { ProducerCache } from "../spi/producers.ts";
import { stepKind } from "../spi/step.ts";
import { FAN_OUT_OMITTED, FAN_OUT_OPTIONS, fanOutSettings } from "./fan-out-options.ts";
import { broadcast } from "./multicast.ts";
import { COMPUTED, endpointList } from "./send-options.ts";

export const recipientList = stepKind({
  names: ["recipientList"],
  summary: "Sends a copy of the message to each endpoint that an expression gives.",
  shape: { expression: "required", givesEndpoints: true },
  options: {
    ...FAN_OUT_OPTIONS,
    ...COMPUTED,
    delimiter: text({ doc: "What separates the endpoints; false for none.", default: "," }),
  },
  omitted: FAN_OUT_OMITTED,
  async compile(step, options, site) {
    const list = await endpointList(site, step, options.delimiter);
    const settings = await fanOutSettings(site, options, useLatest);
    const producers = new ProducerCache(site, options);
    const recipient =
      (uri: string): Flow =>
      (branch) => {
        branch.properties.set("CamelRecipientListEndpoint", canonicalUri(uri));
        return site.node.perform((sent) => producers.send(uri, sent), branch);
      };
    // Every endpoint is made before any is sent to.
    return (x) =>
      andThen(list(x), (uris) => {
        const checks = uris.map((uri) => producers.check(uri, options.ignoreInvalidEndpoints));
        const usable = checks.every((check) => check === true)
          ? checks
          : Promise.all(checks.map(async (check) => check));
        return andThen<unknown[], unknown>(usable, (passed) =>
          broadcast(x, settings, uris.filter((_uri, index) => passed[index]).map(recipient)),
        );
      });
  },
});
