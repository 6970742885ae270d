import { Problem } from "caravanserai";
import type { LibraryBean } from "caravanserai/camel-core";
import { didYouMean } from "caravanserai/internal";

/** `allowed` has spaces between its names. */
export function allowProperties({ id, at, properties }: LibraryBean, allowed: string): void {
  const names = allowed.split(/\s+/);
  const other = Object.keys(properties).find((name) => !names.includes(name));
  if (other === undefined) return;
  const hint = didYouMean(other, names) ?? `It has ${names.join(", ")}.`;
  throw new Problem("OPTION_UNKNOWN", { at, message: `The bean ${id} has no property "${other}".`, hint });
}
