import type { XmlElement } from "caravanserai/internal";
import type { Processor, RunningSite } from "caravanserai/camel-core";
import type { Exchange, Step } from "caravanserai/routes";
import { directory, uriOf, type Kind } from "../directory.ts";
import { dynamicPart } from "../message/expressions.ts";
import type { Reading } from "../read/reading.ts";
import { block, step } from "./steps.ts";

/** Calls whichever definition a message names. */
export function callerOf(site: RunningSite, kind: Kind): (x: Exchange, name: string) => Promise<unknown> {
  const producers = new Map<string, Promise<Processor>>();
  return async (x, name) => {
    if (!directory.isRunning(kind, name)) throw new Error(`There is no ${kind} "${name}".`);
    if (!producers.has(name)) producers.set(name, site.producer(uriOf(kind, name)));
    return (await producers.get(name)!)(x);
  };
}

/** The step that runs a named definition. In braces, the name is an expression. */
export function reference(kind: Kind, written: string, element: XmlElement, reading: Reading): Step {
  const computed = dynamicPart(written, element);
  if (!computed) {
    const kept = reading.fromRegistry(kind, written, element);
    if (kept) return block(element, kept);
    reading.want(kind, written, element);
    return { kind: "to", at: element.at, options: { uri: uriOf(kind, written) } };
  }
  return step(element, written, {
    create(site) {
      const call = callerOf(site, kind);
      return (x) => call(x, String(computed.value(x)));
    },
  });
}
