import { memoize } from "caravanserai/internal";
import { javaRegExp } from "./java-regexp.ts";

/**
 * For patterns that are given with each message. The expressions are shared, so their `lastIndex` must be left alone.
 */
export const sharedRegExp = {
  first: memoize((pattern) => javaRegExp(pattern)),
  every: memoize((pattern) => javaRegExp(pattern, { flags: "g" })),
  whole: memoize((pattern) => javaRegExp(pattern, { whole: true })),
};

/**
 * Camel's matching of names and endpoints, in any letter case: exactly, by a trailing `*`, or as a regular expression.
 */
export function nameMatcher(pattern: string): (name: string) => boolean {
  const lower = pattern.toLowerCase();
  let expression: RegExp | undefined;
  try {
    expression = javaRegExp(pattern, { whole: true, flags: "i" });
  } catch {
    // A wildcard such as "*" is no regular expression.
  }
  return (name) =>
    name.toLowerCase() === lower ||
    (lower.endsWith("*") && name.toLowerCase().startsWith(lower.slice(0, -1))) ||
    expression?.test(name) === true;
}

/** An endpoint as Camel's headers and properties spell it: `mock://out`. */
export function canonicalUri(uri: string): string {
  const colon = uri.indexOf(":");
  return colon < 0 || uri.startsWith("//", colon + 1) ? uri : `${uri.slice(0, colon)}://${uri.slice(colon + 1)}`;
}

/** `direct:a` and `direct://a?x=1` are one endpoint. */
export function endpointMatcher(pattern: string): (uri: string) => boolean {
  const plain = (uri: string): string => uri.replace(/^([\w+.-]+):\/\//, "$1:");
  const matches = nameMatcher(plain(pattern));
  return (uri) => matches(plain(uri)) || matches(plain(uri).split("?")[0]!);
}
