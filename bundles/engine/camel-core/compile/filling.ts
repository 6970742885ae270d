import type { Place } from "caravanserai";
import type { Configured } from "caravanserai/routes";
import { exchangeConstant } from "../exchange-constants.ts";
import type { StepKind } from "../spi/step.ts";
import type { Build } from "./build.ts";

const LEFT_ALONE = new Set(["at", "data", "namespaces"]);
const URI_KEY = /^uri$|Uri$/;
const NAME_KEY = /^(?:header|property|variable|to)?name$/i;

function fillText(build: Build, text: string, at: Place | undefined, key: string): string {
  try {
    const filled = text.includes(build.environment.placeholderPrefix ?? "{{")
      ? (build.environment.fill?.(text, at, URI_KEY.test(key)) ?? text)
      : text;
    return exchangeConstant(filled, NAME_KEY.test(key));
  } catch (error) {
    const repeated = build.unfilled.delete(at);
    build.report(error, at);
    if (repeated || at) build.unfilled.add(at);
    return text;
  }
}

function isText(value: unknown): boolean {
  return typeof value === "string" || (Array.isArray(value) && value.every(isText));
}

/** An option that is an object is a bean, which must keep its identity. */
function fillOptions(build: Build, options: object, at: Place | undefined): object {
  return Object.fromEntries(
    Object.entries(options).map(([name, value]) => [
      name,
      isText(value) ? fillDefinition(build, value, at, name) : value,
    ]),
  );
}

/** A copy of a definition with its `{{placeholders}}` filled. `key` is the name under which it stands. */
export function fillDefinition<T>(build: Build, definition: T, outer?: Place, key = ""): T {
  if (typeof definition === "string") return fillText(build, definition, outer, key) as T;
  if (Array.isArray(definition)) return definition.map((item: unknown) => fillDefinition(build, item, outer, key)) as T;
  if (typeof definition !== "object" || definition === null) return definition;
  const at = (definition as Configured).at ?? outer;
  const filled: Record<string, unknown> = { ...(definition as object) };
  const kind = build.builtIns.get(`step:${filled.kind}`) as StepKind | undefined;
  for (const [name, value] of Object.entries(filled)) {
    if (!value || LEFT_ALONE.has(name) || (name === "value" && "language" in definition)) continue;
    const isUri = (name === "expression" && kind?.shape?.givesEndpoints) || (name === "text" && key === "uri");
    filled[name] =
      name === "options" ? fillOptions(build, value, at) : fillDefinition(build, value, at, isUri ? "uri" : name);
  }
  return filled as T;
}
