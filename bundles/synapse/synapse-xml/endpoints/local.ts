// `local://localhost/services/NAME`: another proxy of this container, called without a connection.
import type { XmlElement } from "caravanserai/internal";
import { kindOf, Source } from "caravanserai/camel-http";
import type { Exchange } from "caravanserai/routes";
import { directory, keyOf, uriOf } from "../directory.ts";
import type { Work } from "../flow/steps.ts";
import { BACK_END_STATUS, REPLY_STATUS, REWRITTEN } from "../message/state.ts";
import { unsupported } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { becomeReply, DELIVERY, REFUSAL } from "./delivery.ts";

/** The other proxy gets the body and the headers, and none of this flow's properties. */
function requestOf(x: Exchange, bridging: boolean): Exchange {
  const request = x.copy();
  request.properties.clear();
  request.variables.clear();
  for (const name of x.headers.keys()) {
    const source = x.headers.sourceOf(name);
    const isCallersOwn = !bridging && source !== undefined && kindOf(name) === "credential";
    if (isCallersOwn || source === Source.private) request.headers.delete(name);
  }
  return request;
}

export function localSender(
  uri: string,
  shape: (x: Exchange) => Exchange,
  element: XmlElement,
  reading: Reading,
): Work {
  const name = /^local:\/+(?:[^/]+\/)??services\/([^/?]+)\/?$/i.exec(uri)?.[1];
  if (name === undefined) throw unsupported(element, "Write local://localhost/services/PROXY.", `The address ${uri}`);
  if (reading.defines.has(keyOf("dataService", name)) || directory.find("dataService", name))
    throw unsupported(element, "Call it with <dataServiceCall>.", "A local: address of a data service");
  reading.want("proxy", name, element);
  return {
    callsOut: true,
    async create(site) {
      const send = await site.producer(uriOf("proxy", name));
      return async (x) => {
        const { oneWay, bridging, needsSuccess, accepts } = DELIVERY.get(x)!;
        const shaped = shape(x);
        const message = requestOf(shaped, bridging);
        message.pattern = "InOut";
        REPLY_STATUS.set(message, 202);
        await send(message);
        if (message.exception !== undefined) throw message.exception;
        const status = REPLY_STATUS.get(message)!;
        const isRefused = status >= 300 && !accepts?.has(status);
        const refusal = isRefused
          ? (): Error => new Error(`The proxy ${name} has answered with ${status}.`)
          : undefined;
        if (refusal && needsSuccess) throw refusal();
        if (oneWay) return;
        x.body = message.body;
        x.headers.clear();
        for (const [header, value] of message.headers)
          if (message.headers.sourceOf(header) === undefined) x.headers.setFrom(Source.backEnd, header, value);
        if (shaped !== x) REWRITTEN.set(x, true);
        becomeReply(x);
        BACK_END_STATUS.set(x, status);
        REFUSAL.set(x, refusal);
      };
    },
  };
}
