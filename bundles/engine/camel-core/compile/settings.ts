import { Problem, type Options, type Place, type Values } from "caravanserai";
import { readOptions } from "caravanserai/internal";
import type { Configured } from "caravanserai/routes";
import { findOmitted, type Described, type Omitted } from "../spi/options.ts";
import type { Build } from "./build.ts";

/** Attributes that any element may have, and that change nothing about what it does. */
const REMARKS = ["id", "customId", "description", "note"];

function textOf(value: unknown, build: Build): string {
  if (Array.isArray(value)) return value.map((item) => textOf(item, build)).join(",");
  return typeof value === "object" || typeof value === "function" ? build.nameObject(value) : String(value);
}

/** Warns of an option that a description leaves out, or refuses it. False if it is not one of those. */
export function reportOmitted(
  build: Build,
  omitted: readonly Omitted[] | undefined,
  name: string,
  subject: string,
  at: Place | undefined,
): boolean {
  const found = findOmitted(omitted ?? [], name);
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
