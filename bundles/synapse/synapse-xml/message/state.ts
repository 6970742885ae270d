import type { HttpCall } from "caravanserai/http-server";
import type { Exchange } from "caravanserai/routes";

/** A typed exchange property of Synapse's own. Copies of an exchange inherit it. */
export class InternalProperty<T> {
  readonly #key: string;

  constructor(name: string) {
    this.#key = `CamelSynapse${name}`;
  }

  get(x: Exchange): T | undefined {
    return x.properties.get(this.#key) as T | undefined;
  }

  set(x: Exchange, value: T | undefined): void {
    // It is not deleted, since an exchange that takes over the result of its copy would then keep its old value.
    if (value !== undefined || x.properties.has(this.#key)) x.properties.set(this.#key, value);
  }
}

/** The HTTP request that started the flow. */
export const CALL = new InternalProperty<HttpCall>("Call");
/** The message is on its way back. */
export const RESPONSE = new InternalProperty<true>("Response");
/** It is the reply to a `call` that does not block. */
export const CALLED = new InternalProperty<true>("Called");
export const FAULT = new InternalProperty<true>("Fault");
/** A mediator or an endpoint's format has made the body, so a reply is given the caller's form. */
export const REWRITTEN = new InternalProperty<true>("Rewritten");
/** An address that the configuration has set. A caller's own never says where a message goes. */
export const TO = new InternalProperty<string>("To");
export const ACTION = new InternalProperty<string>("Action");
export const BACK_END_STATUS = new InternalProperty<number>("Status");
/** A sender that sets it is told the status that the proxy would have answered with over HTTP. */
export const REPLY_STATUS = new InternalProperty<number>("ReplyStatus");
export const TEMPLATE_ARGUMENTS = new InternalProperty<ReadonlyMap<string, (x: Exchange) => unknown>>("Arguments");

/** The newest first. Copies of an exchange share the older ones. */
interface Control {
  readonly name: string;
  readonly value: unknown;
  readonly older: Control | undefined;
}

const AXIS2 = new InternalProperty<Control>("Axis2");

function entriesOf(newest: Control | undefined): [string, unknown][] {
  const entries: [string, unknown][] = [];
  for (let control = newest; control; control = control.older) entries.push([control.name, control.value]);
  return entries.reverse();
}

/** The transport's controls. They belong to one message, and do not pass from a request to its reply. */
export const axis2 = {
  get(x: Exchange, name: string): unknown {
    for (let control = AXIS2.get(x); control; control = control.older) if (control.name === name) return control.value;
    return undefined;
  },
  set: (x: Exchange, name: string, value: unknown): void => AXIS2.set(x, { name, value, older: AXIS2.get(x) }),
  all: (x: Exchange): ReadonlyMap<string, unknown> => new Map(entriesOf(AXIS2.get(x))),
  clear: (x: Exchange): void => AXIS2.set(x, undefined),
};

export function isSet(value: unknown): boolean {
  return value === true || (typeof value === "string" && value.toLowerCase() === "true");
}

export function isResponse(x: Exchange): boolean {
  return RESPONSE.get(x) ?? isSet(x.properties.get("RESPONSE"));
}
