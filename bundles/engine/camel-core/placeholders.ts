import { Problem, Unmet, type Place, type PrepareContext, type RawConfig } from "caravanserai";
import { markValue, protectValues, withoutMarks } from "./uri-values.ts";

export type PropertyLookup = (key: string) => string | undefined;

const INNERMOST = /\{\{(?!\{)((?:(?!\{\{|\}\})[^])+)\}\}/g;
const MAX_DEPTH = 50;
const MAX_FILLED = 100_000;
const SYSTEM_NAMES: Readonly<Record<string, "root" | "etc" | "data">> = {
  home: "root",
  base: "root",
  etc: "etc",
  data: "data",
};

/** The PID of `etc/BUNDLE.cfg`, which fills the placeholders of a bundle's routes. */
function bundlePid(ctx: PrepareContext): string {
  return ctx.bundle.name.replace(/^@|\.(xml|ya?ml)$/gi, "").replaceAll("/", ".");
}

export function bundleProperties(ctx: PrepareContext): RawConfig {
  return ctx.config.get(bundlePid(ctx));
}

/** As in OSGi, the keys of a configuration match in any letter case. */
export function configuredValue(config: RawConfig, key: string): string | undefined {
  const written = Object.hasOwn(config, key)
    ? key
    : Object.keys(config).find((other) => other.toLowerCase() === key.toLowerCase());
  return written === undefined ? undefined : config[written];
}

/** What Java would find among the system properties: `serai.home`, `karaf.etc` and the like. */
function systemProperty(key: string, ctx: PrepareContext): string | undefined {
  if (key === "user.dir") return ctx.home.base;
  const folder = SYSTEM_NAMES[/^(?:serai|karaf|servicemix)\.(\w+)$/.exec(key)?.[1] ?? ""];
  return typeof folder === "string" ? ctx.home[folder] : undefined;
}

export function missingProperty(
  key: string,
  written: string,
  ctx: PrepareContext,
  at: Place | undefined,
  pid = bundlePid(ctx),
): Unmet {
  const variable = /^env[:.](.+)/.exec(key)?.[1];
  const hint = variable
    ? `Set the environment variable ${variable}, or give a default.`
    : `Set "${key}" in etc/${pid}.cfg, or give a default.`;
  return new Unmet("REFERENCE_MISSING", { at, message: `The placeholder ${written} has no value.`, hint });
}

/** Splits `key:default`, where the key may start with a function such as `env:`. */
export function splitPlaceholder(content: string): [key: string, fallback: string | undefined] {
  const [, key, fallback] = /^((?:(?:env|sys|secret):)?[^:]*)(?::([^]*))?$/.exec(content)!;
  return [key!.trim(), fallback];
}

/** A missing secret is refused here, with the place to put it, unless the caller can do without it. */
export function placeholderValue(
  key: string,
  lookup: PropertyLookup,
  ctx: PrepareContext,
  mayBeUnset = false,
): string | undefined {
  if (key.startsWith("secret:")) {
    return mayBeUnset ? ctx.config.expand(`\${${key}:-}`) || undefined : ctx.config.expand(`\${${key}}`);
  }
  if (/^env[:.]/.test(key)) {
    const name = key.slice(4);
    return lookup(key) ?? process.env[name] ?? process.env[name.toUpperCase().replaceAll(/[.-]/g, "_")];
  }
  const name = key.replace(/^sys:/, "");
  return lookup(name) ?? systemProperty(name, ctx);
}

/** Keeps `fillPlaceholders` from taking the braces in a value for placeholders. */
export function asPlainText(value: string): string {
  return value.replaceAll("{{", "{\u0001{");
}

/**
 * Fills `{{key}}`, `{{key:default}}`, `{{?optional}}`, `{{!negated}}`, `{{env:NAME}}` and `{{secret:NAME}}`, also
 * nested and within values.
 */
export function fillPlaceholders(
  text: string,
  lookup: PropertyLookup,
  ctx: PrepareContext,
  at: Place | undefined,
  { pid, isUri = false }: { readonly pid?: string; readonly isUri?: boolean } = {},
): string {
  let count = 0;
  const fill = (template: string, through: readonly string[], depth: number): string => {
    if (depth > MAX_DEPTH)
      throw new Problem("DEFINITION_INVALID", { at, message: `Placeholders are nested more than ${MAX_DEPTH} deep.` });
    const filled = template.replaceAll(INNERMOST, (written, marked: string) => {
      const content = withoutMarks(marked);
      // Braces before a quote are data.
      if (/^\s*["']/.test(content)) return written;
      if (++count > MAX_FILLED)
        throw new Problem("DEFINITION_INVALID", {
          at,
          message: `A value needs more than ${MAX_FILLED} placeholders filled.`,
        });
      const mark = /^[?!]/.exec(content)?.[0] ?? "";
      const [key, fallback] = splitPlaceholder(content.slice(mark.length));
      if (through.includes(key)) {
        throw new Problem("DEFINITION_INVALID", {
          at,
          message: `The placeholder ${written} refers to itself.`,
          chain: [[...through, key].join(" -> ")],
        });
      }
      const value = placeholderValue(key, lookup, ctx, fallback !== undefined || mark === "?") ?? fallback;
      if (value === undefined && mark === "?") return "\0";
      if (value === undefined) throw missingProperty(key, written, ctx, at, pid);
      const whole = /^(env|secret):/.test(key) ? asPlainText(value) : fill(value, [...through, key], depth + 1);
      if (mark === "!") return String(withoutMarks(whole).trim().toLowerCase() !== "true");
      return isUri ? markValue(whole) : whole;
    });
    return filled === template ? filled : fill(filled, through, depth + 1);
  };
  const filled = fill(text, [], 0).replaceAll("{\u0001", "{");
  const whole = isUri ? protectValues(filled) : filled;
  return whole.includes("\0") ? withoutUnsetOptions(whole) : whole;
}

/** An optional placeholder with no value takes its URI option with it. */
function withoutUnsetOptions(uri: string): string {
  return uri
    .replaceAll(/(?<=[?&])[^?&=]+=\0(?:&|$)/g, "")
    .replace(/[?&]$/, "")
    .replaceAll("\0", "");
}

/** Rewrites placeholders that have other delimiters for `fillPlaceholders`. Double braces are then plain text. */
export function withUsualDelimiters(text: string, prefix: string, suffix: string): string {
  const pieces = text.split(prefix);
  const protect = (piece: string): string => (prefix === "{{" ? piece : piece.replaceAll(/\{(?=\{)/g, "{\u0001"));
  // From the last opening backwards, so that an inner placeholder takes the nearer suffix.
  let rest = "";
  for (const piece of pieces.slice(1).reverse()) {
    const inside = protect(piece) + rest;
    rest = inside.includes(suffix) ? `{{${inside.replace(suffix, "\u0002")}` : prefix + inside;
  }
  return protect(pieces[0]!) + rest.replaceAll("\u0002", "}}");
}
