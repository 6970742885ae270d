// Message stores are queues of the broker.
import type { XmlElement } from "caravanserai/internal";
import { toText } from "caravanserai/camel-core";
import type { Exchange, Step } from "caravanserai/routes";
import { isXmlNode, parseDocument } from "caravanserai/xml";
import { reference } from "../flow/calls.ts";
import { PENDING_FAILURE } from "../flow/flow.ts";
import { compile, step } from "../flow/steps.ts";
import { forQueue } from "../jms/sender.ts";
import { jmsUri, resolveAddress, type UriOptions } from "../jms/uris.ts";
import { Fragment } from "../message/expressions.ts";
import { ACTION, axis2, TO } from "../message/state.ts";
import { attribute, attributesOf, childrenOf, unsupported, type Reading } from "../read/reading.ts";
import { optionalText, requiredText } from "../read/values.ts";
import { parametersOf } from "./proxy.ts";

/** The message property that holds a stored message's Synapse properties. */
const STATE = "SynapseState";
const STATE_VERSION = 1;

type Stored =
  | string
  | number
  | boolean
  | { readonly element: string }
  | { readonly kind: Fragment["kind"]; readonly text: string };

interface State {
  readonly version: number;
  readonly properties: Record<string, Stored>;
  readonly axis2: Record<string, Stored>;
  readonly to?: string;
  readonly action?: string;
}

function freeze(values: Iterable<readonly [string, unknown]>): Record<string, Stored> {
  const storedOf = (value: unknown): Stored => {
    if (isXmlNode(value)) return { element: value.toString() };
    if (value instanceof Fragment) return { kind: value.kind, text: value.text };
    return typeof value === "number" || typeof value === "boolean" ? value : toText(value);
  };
  return Object.fromEntries(
    [...values]
      .filter(([name, value]) => value !== undefined && !name.startsWith("Camel"))
      .map(([name, value]) => [name, storedOf(value)]),
  );
}

function thaw(values: Record<string, Stored>): [string, unknown][] {
  const valueOf = (stored: Stored): unknown => {
    if (typeof stored !== "object") return stored;
    return "element" in stored ? parseDocument(stored.element).elements[0] : new Fragment(stored.kind, stored.text);
  };
  return Object.entries(values)
    .filter(([name]) => !name.startsWith("Camel"))
    .map(([name, stored]) => [name, valueOf(stored)]);
}

export function restore(x: Exchange): void {
  const written = x.headers.get(STATE);
  x.headers.delete(STATE);
  if (typeof written !== "string") return;
  const state = JSON.parse(written) as State;
  if (state.version !== STATE_VERSION)
    throw new Error(`The message was stored in format ${state.version}, which this release cannot read.`);
  for (const [name, value] of thaw(state.properties)) x.properties.set(name, value);
  for (const [name, value] of thaw(state.axis2)) axis2.set(x, name, value);
  TO.set(x, state.to);
  ACTION.set(x, state.action);
}

export function queueUri(definition: XmlElement, reading: Reading, options?: UriOptions): string {
  const { "store.jms.destination": destination, ...others } = parametersOf(
    childrenOf(definition, "parameter").parameter,
  );
  const {
    "store.jms.connection.factory": factory,
    "store.jms.username": user,
    "store.jms.password": password,
  } = others;
  const naming = Object.entries({
    ...others,
    "transport.jms.ConnectionFactoryJNDIName": factory,
    "transport.jms.UserName": user,
    "transport.jms.Password": password,
  });
  const own = Object.fromEntries(
    naming.filter(([name, value]) => value !== undefined && !name.startsWith("store.")),
  ) as Record<string, string>;
  const name = attribute(definition, "name")!;
  if (/Jms/i.test(attribute(definition, "class") ?? ""))
    return jmsUri(resolveAddress(destination ?? name, own, definition, reading), options);
  return jmsUri({ destination: { kind: "queue", name }, login: { brokerURL: "vm://localhost" } }, options);
}

export function readStore(element: XmlElement, reading: Reading): Step {
  const { class: className = "" } = attributesOf(element, {
    name: requiredText("The store's name."),
    class: optionalText,
  });
  if (/Resequenc/i.test(className)) throw unsupported(element, undefined, `The store ${className}`);
  if (className !== "" && !/InMemory|Jms/i.test(className))
    reading.warn(element, `${className} is not used: the store is a queue of the embedded broker.`);
  const uri = queueUri(element, reading, { exchangePattern: "InOnly" });
  return step(element, attribute(element, "name"), {
    prepare: (site) => site.checkEndpoint(uri),
    async create(site) {
      const produce = await site.producer(uri);
      return async (x) => {
        const message = forQueue(x.copy());
        const state: State = {
          version: STATE_VERSION,
          properties: freeze(x.properties),
          axis2: freeze(axis2.all(x)),
          to: TO.get(x),
          action: ACTION.get(x),
        };
        message.headers.set(STATE, JSON.stringify(state));
        await produce(message);
        PENDING_FAILURE.set(x, undefined);
      };
    },
  });
}

export function store(element: XmlElement, reading: Reading): Step {
  const { messageStore, sequence } = attributesOf(element, {
    messageStore: requiredText("The store's name."),
    sequence: optionalText,
  });
  const steps = [
    ...(sequence === undefined ? [] : [reference("sequence", sequence, element, reading)]),
    reference("messageStore", messageStore, element, reading),
  ];
  return step(element, messageStore, { steps, create: (site) => compile(site, ...steps) });
}
