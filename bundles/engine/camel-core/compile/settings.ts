import { Problem, type Options, type Place, type Values } from "caravanserai";
import { readOptions } from "caravanserai/internal";
import type { Configured } from "caravanserai/routes";
import type { Described, Omitted } from "../spi/options.ts";
import type { Build } from "./build.ts";

/** Attributes that any element may have, and that change nothing about what it does. */
const REMARKS = ["id", "customId", "description", "note"];

function textOf(value: unknown, build: Build): string {
  if (Array.isArray(value)) return value.map((item) => textOf(item, build)).join(",");
  return typeof value === "object" || typeof value === "function" ? build.nameObject(value) : String(value);
}

function omission(omitted: readonly Omitted[], name: string): Omitted | undefined {
  // Camel 2 wrote `executorServiceRef` for `executorService`.
  const spellings = [name.toLowerCase(), name.toLowerCase().replace(/ref$/, "")];
  return omitted.find(({ names }) => names.some((candidate) => spellings.includes(candidate.toLowerCase())));
}

/** Warns of an option that a description leaves out, or refuses it. False if it is not one of those. */
export function reportOmitted(
  build: Build,
  omitted: readonly Omitted[] | undefined,
  name: string,
  subject: string,
  at: Place | undefined,
): boolean {
  const found = omission(omitted ?? [], name);
  if (!found) return false;
  if (found.verdict === "refused")
    throw new Problem("OPTION_UNSUPPORTED", {
      at,
      message: `"${name}" of ${subject} is not supported.`,
      hint: found.text,
    });
  const message = `"${name}" of ${subject} has no effect here.`;
  build.report(
    new Problem("NO_EFFECT", { severity: "warning", message, hint: `${found.text} It can be removed.` }),
    at,
  );
  return true;
}

/** Checks an element's attributes against their description, apart from those that are read `elsewhere`. */
export function readSettings<O extends Options>(
  build: Build,
  source: Configured | undefined,
  { options, omitted }: Described<O>,
  subject: string,
  elsewhere: readonly string[] = [],
): Values<O> {
  const written: [string, string][] = [];
  for (const [name, value] of Object.entries(source?.options ?? {})) {
    const described = Object.hasOwn(options, name);
    if (value === undefined || value === null || elsewhere.includes(name)) continue;
    if (!described && (REMARKS.includes(name) || reportOmitted(build, omitted, name, subject, source?.at))) continue;
    written.push([name, textOf(value, build)]);
  }
  return readOptions(options, written, { subject, at: source?.at });
}

/** For the few attributes that are read before an element's kind is known. */
export function isSetTo(source: Configured, name: string, value: boolean): boolean {
  return String(source.options?.[name]).trim().toLowerCase() === String(value);
}

const LEFT_ALONE = new Set(["at", "data", "namespaces"]);

/** A copy of a definition with its `{{placeholders}}` filled. */
export function fillDefinition<T>(build: Build, definition: T, outer?: Configured["at"]): T {
  if (typeof definition === "string") {
    try {
      return (
        definition.includes("{{") ? (build.environment.fill?.(definition, outer) ?? definition) : definition
      ) as T;
    } catch (error) {
      const repeated = build.unfilled.delete(outer);
      build.report(error, outer);
      if (repeated || outer) build.unfilled.add(outer);
      return definition;
    }
  }
  if (Array.isArray(definition)) return definition.map((item: unknown) => fillDefinition(build, item, outer)) as T;
  if (typeof definition !== "object" || definition === null) return definition;
  const at = (definition as Configured).at ?? outer;
  const isText = (value: unknown): boolean =>
    typeof value === "string" || (Array.isArray(value) && value.every(isText));
  // An option that is an object is a bean, which must keep its identity.
  const fillOptions = (options: object): object =>
    Object.fromEntries(
      Object.entries(options).map(([name, value]) => [name, isText(value) ? fillDefinition(build, value, at) : value]),
    );
  const filled: Record<string, unknown> = { ...(definition as object) };
  for (const [key, value] of Object.entries(filled)) {
    if (!value || LEFT_ALONE.has(key) || (key === "value" && "language" in definition)) continue;
    filled[key] = key === "options" ? fillOptions(value) : fillDefinition(build, value, at);
  }
  return filled as T;
}
