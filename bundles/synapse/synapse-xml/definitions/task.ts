import { choice, decimal, integer } from "caravanserai";
import { readOptions, type XmlElement } from "caravanserai/internal";
import type { RouteDefinition, Step } from "caravanserai/routes";
import { isSoap } from "caravanserai/soap";
import { reference } from "../flow/calls.ts";
import { flowStep } from "../flow/entry.ts";
import { step } from "../flow/steps.ts";
import { classStep } from "../mediators/classes.ts";
import { convert } from "../message/convert.ts";
import { formatOf, type Format } from "../message/envelope.ts";
import { inlineValue } from "../message/inline.ts";
import { ACTION, TO } from "../message/state.ts";
import { attribute, attributesOf, childrenOf, invalid, required } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalFlag, optionalText, requiredText } from "../read/values.ts";

const INJECTOR = "org.apache.synapse.startup.tasks.MessageInjector";
const MESSAGE_TYPES: Partial<Record<Format, string>> = { json: "application/json", text: "text/plain" };

function triggerUri(trigger: XmlElement, name: string, reading: Reading): string {
  const { interval, count, once, cron } = attributesOf(trigger, {
    interval: decimal({ doc: "", min: 0 }),
    count: integer({ doc: "" }),
    once: optionalFlag,
    cron: optionalText,
  });
  if (cron !== undefined) {
    for (const other of ["interval", "count", "once"]) reading.ignore(trigger, other, "the cron expression says when");
    return `quartz:${encodeURIComponent(name)}?cron=${encodeURIComponent(cron)}`;
  }
  const times = once ? 1 : Math.max(0, count ?? 0);
  if (!interval && times !== 1) throw invalid(trigger, '<trigger> needs "interval" in seconds, "cron" or once="true".');
  return `timer:${encodeURIComponent(name)}?delay=0&period=${Math.round((interval || 1) * 1000)}${times > 0 ? `&repeatCount=${times}` : ""}`;
}

function injectorSteps(task: XmlElement, properties: readonly XmlElement[], reading: Reading): Step[] {
  const written = properties.map(
    (child) => [attribute(child, "name") ?? "", attribute(child, "value") ?? String(inlineValue(child))] as const,
  );
  const {
    message,
    to,
    soapAction,
    format: writtenFormat,
    injectTo,
    sequenceName,
    proxyName,
  } = readOptions(
    {
      message: optionalText,
      to: optionalText,
      soapAction: optionalText,
      format: optionalText,
      injectTo: choice(["main", "sequence", "proxy"], { doc: "", default: "main" }),
      sequenceName: optionalText,
      proxyName: optionalText,
    },
    written,
    { subject: "MessageInjector", at: task.at },
  );
  const format = /^(soap1[12]|pox)$/i.exec(writtenFormat ?? "")?.[0].toLowerCase();
  if (writtenFormat && !format)
    reading.warn(
      task,
      `The format "${writtenFormat}" has no effect.`,
      "OPTION_IGNORED",
      "Write soap11, soap12 or pox.",
    );
  const compose = step(task, "message", (x) => {
    x.headers.clear();
    x.body = message ?? null;
    TO.set(x, to);
    ACTION.set(x, soapAction);
    x.headers.set("Content-Type", MESSAGE_TYPES[formatOf(x)] ?? "application/xml");
    if (isSoap(format) || (format === undefined && formatOf(x) === "pox")) convert(x, format ?? "soap11");
  });
  const name = { main: "main", sequence: sequenceName, proxy: proxyName }[injectTo];
  if (name === undefined) throw invalid(task, `The task needs the property "${injectTo}Name".`);
  if (injectTo === "proxy") return [compose, reference("proxy", name, task, reading)];
  const out = injectTo === "main" ? reference("sequence", name, task, reading) : undefined;
  return [compose, flowStep(task, undefined, { request: [reference("sequence", name, task, reading)], out })];
}

export function readTask(element: XmlElement, reading: Reading, id: string): RouteDefinition {
  const { name, class: className = INJECTOR } = attributesOf(element, {
    name: requiredText("The task's name."),
    class: optionalText,
  });
  const { trigger, property } = childrenOf(element, "trigger", "property");
  const uri = triggerUri(required(element, "trigger", trigger), name, reading);
  const steps =
    className === INJECTOR
      ? injectorSteps(element, property, reading)
      : [classStep(element, className, "execute", property, reading)];
  return { id, at: element.at, from: [{ uri, at: element.at }], steps };
}
