import type { XmlElement } from "caravanserai/internal";
import { classesOf, isOutage } from "caravanserai/camel-core";
import { contentTypeOf, Source } from "caravanserai/camel-http";
import type { Exchange } from "caravanserai/routes";
import { becomeReply, DELIVERY, ErrorCode, withCode } from "../endpoints/delivery.ts";
import type { HealthRules } from "../endpoints/health.ts";
import type { Work } from "../flow/steps.ts";
import { BACK_END_STATUS, REWRITTEN } from "../message/state.ts";
import { invalid } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { jmsUri, replyQueueOf, resolveAddress } from "./uris.ts";

export const REPLY_TIMEOUT_MS = 30_000;

/** Drops what a back end has told us in confidence. */
export function forQueue(x: Exchange): Exchange {
  if (BACK_END_STATUS.get(x) === undefined) return x;
  const copy = x.copy();
  for (const name of x.headers.keys()) if (x.headers.sourceOf(name) === Source.private) copy.headers.delete(name);
  return copy;
}

function throwCoded(error: unknown): never {
  if (isOutage(error)) throw withCode(error, ErrorCode.cannotConnect);
  throw classesOf(error).includes("ExchangeTimedOutException") ? withCode(error as Error, ErrorCode.timedOut) : error;
}

/** Sends to `jms:/NAME?key=value&…`, whose parameters are not percent-encoded. */
export function jmsSender(
  written: string,
  rules: HealthRules,
  shape: (x: Exchange) => Exchange,
  element: XmlElement,
  reading: Reading,
): Work {
  const [, name = "", query = ""] = /^jms:\/*([^?]*)\??(.*)$/is.exec(written)!;
  if (name === "") throw invalid(element, "The address names no destination.", "Write it as jms:/NAME.");
  const pairs = query
    .split("&")
    .filter((pair) => pair.trim() !== "")
    .map((pair) => pair.split(/=(.*)/s, 2).map((part) => part.trim()));
  const address = resolveAddress(
    name,
    Object.fromEntries(pairs.map(([key, value = ""]) => [key!, value])),
    element,
    reading,
  );
  const uri = jmsUri(address, { replyTo: replyQueueOf(address), requestTimeout: rules.timeout ?? REPLY_TIMEOUT_MS });
  return queueSender(uri, rules, shape, address.parameters["transport.jms.ContentTypeProperty"]);
}

/** Sends to a broker's endpoint, and waits for the reply unless the message is one-way. */
export function queueSender(
  uri: string,
  rules: HealthRules,
  shape: (x: Exchange) => Exchange,
  typeProperty?: string,
): Work {
  return {
    prepare: (site) => site.checkEndpoint(uri),
    async create(site) {
      const produce = await site.producer(uri);
      // The producer reads the pattern before it waits.
      const send = (message: Exchange, wanted: Exchange["pattern"]): unknown => {
        const { pattern } = message;
        message.pattern = wanted;
        if (typeProperty !== undefined) message.headers.set(typeProperty, contentTypeOf(message.headers));
        try {
          const sending = produce(message);
          return sending instanceof Promise ? sending.catch(throwCoded) : undefined;
        } catch (error) {
          return throwCoded(error);
        } finally {
          message.pattern = pattern;
        }
      };
      const ask = async (x: Exchange): Promise<void> => {
        const shaped = shape(x);
        const message = forQueue(shaped.copy());
        if (rules.computedTimeout) message.headers.set("CamelJmsRequestTimeout", rules.computedTimeout(x));
        await send(message, "InOut");
        x.body = message.body;
        x.headers.clear();
        for (const [header, value] of message.headers)
          if (message.headers.sourceOf(header) === undefined && !/^(Camel)?Jms/i.test(header))
            x.headers.setFrom(Source.backEnd, header, value);
        // A reply of the request's own type leaves that header as the caller set it.
        const type =
          (typeProperty === undefined ? undefined : message.headers.get(typeProperty)) ??
          message.headers.get("Content-Type");
        if (type !== undefined) x.headers.setFrom(Source.backEnd, "Content-Type", type);
        if (shaped !== x) REWRITTEN.set(x, true);
        becomeReply(x);
        BACK_END_STATUS.set(x, undefined);
      };
      return (x) => (DELIVERY.get(x)!.oneWay ? send(forQueue(shape(x)), "InOnly") : ask(x));
    },
  };
}
