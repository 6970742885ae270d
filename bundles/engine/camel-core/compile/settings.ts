import { choice, Problem, type Options, type OptionSettings, type Values } from "caravanserai";
import { readOptions } from "caravanserai/internal";
import type { Configured } from "caravanserai/routes";
import type { Build } from "./build.ts";

/** Attributes that any element may have, and that change nothing about what it does. */
const REMARKS = ["id", "customId", "description", "note"];

export interface SettingsRules {
  /** Names the owner in messages. */
  readonly subject: string;
  /** Read by the caller itself. */
  readonly elsewhere?: readonly string[];
  /** Camel's options that mean nothing here, such as thread pools. Each gets a warning. */
  readonly inert?: readonly string[];
}

function textOf(value: unknown, build: Build): string {
  if (Array.isArray(value)) return value.map((item) => textOf(item, build)).join(",");
  return typeof value === "object" || typeof value === "function" ? build.nameObject(value) : String(value);
}

export function warnInert(build: Build, { at }: Configured, subject: string, name: string): void {
  build.report(
    new Problem("NO_EFFECT", {
      severity: "warning",
      message: `"${name}" of ${subject} has no effect here.`,
      hint: "It can be removed.",
    }),
    at,
  );
}

/** Checks an element's attributes against their description. */
export function readSettings<O extends Options>(
  build: Build,
  source: Configured | undefined,
  options: O,
  rules: SettingsRules,
): Values<O> {
  const written: [string, string][] = [];
  for (const [name, value] of Object.entries(source?.options ?? {})) {
    if (
      value === undefined ||
      value === null ||
      rules.elsewhere?.includes(name) ||
      (REMARKS.includes(name) && !(name in options))
    )
      continue;
    if (rules.inert?.includes(name.replace(/Ref$/, ""))) warnInert(build, source!, rules.subject, name);
    else written.push([name, textOf(value, build)]);
  }
  return readOptions(options, written, { subject: rules.subject, at: source?.at });
}

/** For the few attributes that are read before an element's kind is known. */
export function isSetTo(source: Configured, name: string, value: boolean): boolean {
  return String(source.options?.[name]).trim().toLowerCase() === String(value);
}

/** `InOnly` or `InOut`, which Camel 2's other patterns come down to. */
export function exchangePattern<const S extends OptionSettings>(
  settings: S,
): ReturnType<typeof choice<"InOnly" | "InOut", S>> {
  const option = choice(["InOnly", "InOut"], settings);
  return { ...option, parse: (written) => option.parse(written.replace(/^Robust|Optional/i, "")) };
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
