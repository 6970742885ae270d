import { Problem, type Place } from "caravanserai";
import type { ContextDefinition } from "caravanserai/routes";
import type { Omitted } from "../spi/options.ts";
import type { CompilerSite } from "./frame.ts";

interface Mention {
  readonly at: Place | undefined;
  /** It is the name that a `setHeader` sets. */
  readonly sets: boolean;
}

const LEFT_OUT = new Set(["at", "data", "namespaces", "value"]);
const HEADER_NAME = /\b(?:Camel|JMS)\w+|\bwebsocket\.[\w.]+|\brabbitmq\.\w+/gi;

/** By name in lower case. */
const mentionsByContext = new WeakMap<ContextDefinition, Map<string, Mention>>();

function collect(definition: object, outer: Place | undefined, mentions: Map<string, Mention>): void {
  const { at = outer, kind, options = {} } = definition as { at?: Place; kind?: string; options?: object };
  if (kind === "removeHeader" || kind === "removeHeaders") return;
  const texts = [...Object.values(definition), ...Object.values(options)].filter((value) => typeof value === "string");
  for (const [name] of texts.join(" ").matchAll(HEADER_NAME)) {
    const sets = kind === "setHeader" && Object.values(options).includes(name);
    if (sets || !mentions.has(name.toLowerCase())) mentions.set(name.toLowerCase(), { at, sets });
  }
  for (const [key, value] of Object.entries(definition) as [string, unknown][])
    if (typeof value === "object" && value !== null && key !== "options" && !LEFT_OUT.has(key))
      collect(value, at, mentions);
}

/** Tells of each header that the context names although a component in it will neither set nor obey it. */
export function reportOmittedHeaders(site: CompilerSite, omitted: readonly Omitted[], scheme: string): void {
  let mentions = mentionsByContext.get(site.context);
  if (!mentions) {
    mentions = new Map();
    collect(site.context, undefined, mentions);
    mentionsByContext.set(site.context, mentions);
  }
  for (const { names, verdict, text } of omitted) {
    for (const name of names) {
      const { at, sets } = mentions.get(name.toLowerCase()) ?? {};
      if (sets === undefined) continue;
      const details = { at, message: `${scheme}: neither sets nor obeys the header ${name}.`, hint: text };
      const isRefused = sets && verdict === "refused";
      site.report(
        isRefused
          ? new Problem("OPTION_UNSUPPORTED", details)
          : new Problem("NO_EFFECT", { ...details, severity: "warning" }),
      );
    }
  }
}
