// What runs around each message: logging, and the user's own interceptors and handlers.
import type { Options } from "caravanserai";
import type { Site } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { isLazyBody, isNothing } from "caravanserai/values";
import { requiredMethod, type Method, type Own } from "./own.ts";
import type { Settings } from "./settings.ts";

/** Tells a JAX-WS handler which way the message goes. */
const OUTBOUND = "javax.xml.ws.handler.message.outbound";

/** Undefined where there is nothing to run, so that such a message costs no promise. */
export type Chain = ((x: Exchange) => Promise<void>) | undefined;
export type Log = ((event: string, body: unknown) => void) | undefined;

export interface Interceptors {
  readonly inbound: Chain;
  readonly outbound: Chain;
  readonly inboundFault: Chain;
  readonly outboundFault: Chain;
  readonly logIn: Log;
  readonly logOut: Log;
}

function chainOf(methods: readonly Method[]): Chain {
  if (methods.length === 0) return undefined;
  return async (x) => {
    for (const method of methods) await method(x);
  };
}

function shownBody(body: unknown, limit: number): string {
  if (isNothing(body)) return "";
  if (isLazyBody(body)) return `\n(${body.label})`;
  const { length } = body as string | Buffer;
  const end = limit < 0 ? length : limit;
  const text = typeof body === "string" ? body.slice(0, end) : (body as Buffer).toString("utf8", 0, end);
  if (length <= end) return `\n${text}`;
  // The log masks a secret only in a whole element, so XML is cut between tags.
  return `\n${text.slice(0, text.lastIndexOf(">") + 1 || end)} (cut at ${limit})`;
}

/** `filters` are further methods for what arrives. */
export function interceptorsOf(
  { own, abilities, values, headerFilters }: Settings<Options>,
  site: Site,
  filters: readonly Method[] = [],
): Interceptors {
  const handling = (list: readonly Own[]): Method[] =>
    list.map((one) => requiredMethod(one, "handleMessage", "exchange"));
  const handlers = (outbound: boolean): Method[] =>
    handling(own.handlers).map((handle) => (x) => {
      (x as Exchange).properties.set(OUTBOUND, outbound);
      return handle(x);
    });
  const logger = site.logger("org.apache.cxf.services");
  const limit = abilities.logLimit ?? values.loggingSizeLimit;
  const log: Log = (event, body) => logger.info("%s%s", event, shownBody(body, limit));
  return {
    inbound: chainOf([
      ...headerFilters.inbound,
      ...filters,
      ...handling([...own.features, ...own.inInterceptors]),
      ...handlers(false).toReversed(),
    ]),
    outbound: chainOf([...handlers(true), ...handling(own.outInterceptors), ...headerFilters.outbound]),
    inboundFault: chainOf(handling(own.inFaultInterceptors)),
    outboundFault: chainOf(handling(own.outFaultInterceptors)),
    logIn: values.loggingFeatureEnabled || abilities.logsIn ? log : undefined,
    logOut: values.loggingFeatureEnabled || abilities.logsOut ? log : undefined,
  };
}

/** Runs `work`, and gives what it throws or rejects with to `recover`. Makes no promise where `work` makes none. */
export function attempting<T>(work: () => T | Promise<T>, recover: (error: unknown) => T | Promise<T>): T | Promise<T> {
  try {
    const result = work();
    return result instanceof Promise ? result.catch(recover) : result;
  } catch (error) {
    return recover(error);
  }
}
