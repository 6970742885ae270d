import type { HttpCall } from "caravanserai/http-server";
import type { Exchange } from "caravanserai/routes";

/** A typed exchange property of Synapse's own. Copies of an exchange inherit it. */
export class Slot<T> {
  readonly #key: string;

  constructor(name: string) {
    this.#key = `CamelSynapse${name}`;
  }

  get(x: Exchange): T | undefined {
    return x.properties.get(this.#key) as T | undefined;
  }

  set(x: Exchange, value: T | undefined): void {
    if (value === undefined) x.properties.delete(this.#key);
    else x.properties.set(this.#key, value);
  }
}

/** The HTTP request that started the flow. */
export const CALL = new Slot<HttpCall>("Call");
/** The message is on its way back. */
export const RESPONSE = new Slot<true>("Response");
export const FAULT = new Slot<true>("Fault");
/** A mediator or an endpoint's format has made the body, so a reply is given the caller's form. */
export const REWRITTEN = new Slot<true>("Rewritten");
/** An address that the configuration has set. A caller's own never says where a message goes. */
export const TO = new Slot<string>("To");
export const ACTION = new Slot<string>("Action");
export const BACK_END_STATUS = new Slot<number>("Status");
export const TEMPLATE_ARGUMENTS = new Slot<ReadonlyMap<string, (x: Exchange) => unknown>>("Arguments");

const AXIS2 = new Slot<Readonly<Record<string, unknown>>>("Axis2");

/** The transport's controls. They belong to one message, and do not pass from a request to its reply. */
export const axis2 = {
  get(x: Exchange, name: string): unknown {
    const scope = AXIS2.get(x);
    return scope && Object.hasOwn(scope, name) ? scope[name] : undefined;
  },
  set(x: Exchange, name: string, value: unknown): void {
    AXIS2.set(x, { ...AXIS2.get(x), [name]: value });
  },
  all: (x: Exchange): Readonly<Record<string, unknown>> => AXIS2.get(x) ?? {},
  replace: (x: Exchange, scope: Readonly<Record<string, unknown>> | undefined): void => AXIS2.set(x, scope),
};

export function isSet(value: unknown): boolean {
  return value === true || (typeof value === "string" && value.toLowerCase() === "true");
}

export function isResponse(x: Exchange): boolean {
  return RESPONSE.get(x) ?? isSet(x.properties.get("RESPONSE"));
}
