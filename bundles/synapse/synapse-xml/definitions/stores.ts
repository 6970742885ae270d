// Message stores are queues of the broker.
import type { XmlElement } from "caravanserai/internal";
import type { Step } from "caravanserai/routes";
import { reference } from "../flow/calls.ts";
import { PENDING_FAILURE, takeOver } from "../flow/flow.ts";
import { block, compile, step } from "../flow/steps.ts";
import { forQueue } from "../jms/sender.ts";
import { jmsUri, resolveAddress, type UriOptions } from "../jms/uris.ts";
import { saveState } from "../message/stored.ts";
import { attribute, attributesOf, childrenOf, unsupported } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalText, requiredText } from "../read/values.ts";
import { parametersOf } from "./proxy.ts";

const UNUSED_BY_JMS = /^store\.(?!jms\.(destination|connection\.factory|username|password)$)/;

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
  const isJms = /Jms/i.test(className);
  const names = Object.keys(parametersOf(childrenOf(element, "parameter").parameter));
  reading.unusedParameters(element, isJms ? names.filter((name) => UNUSED_BY_JMS.test(name)) : names);
  const uri = queueUri(element, reading, { exchangePattern: "InOnly" });
  return step(element, attribute(element, "name"), {
    prepare: (site) => site.checkEndpoint(uri),
    async create(site) {
      const produce = await site.producer(uri);
      return async (x) => {
        const message = forQueue(x.copy());
        saveState(message);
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
  const put = reference("messageStore", messageStore, element, reading);
  if (sequence === undefined) return put;
  const before = reference("sequence", sequence, element, reading);
  // The message is stored even if that sequence halts.
  const mediate = step(element, sequence, {
    steps: [before],
    async create(site) {
      const run = await compile(site, before);
      return async (x) => {
        const copy = x.copy();
        await run(copy);
        if (copy.exception !== undefined) throw copy.exception;
        takeOver(x, copy);
      };
    },
  });
  return block(element, [mediate, put]);
}
