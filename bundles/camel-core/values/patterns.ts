import { escapeRegExp, remembering } from "caravanserai";


const POSIX_CLASSES: Readonly<Record<string, string>> = {
  Alpha: "a-zA-Z", Digit: "0-9", Alnum: "a-zA-Z0-9", Upper: "A-Z", Lower: "a-z", Space: "\\s", Blank: " \\t", XDigit: "0-9a-fA-F",
  Punct: "!-\\/:-@\\[-`\\{-~", ASCII: "\\x00-\\x7f", Print: " -~", Graph: "!-~", Cntrl: "\\x00-\\x1f\\x7f",
};
const JAVA_ESCAPES: Readonly<Record<string, string>> = { A: "^", z: "$", Z: "(?=\\n?$)", R: "(?:\\r\\n|[\\n\\r])", h: "[ \\t]" };

/** A regular expression in Java's syntax: leading flags, POSIX classes, `\Q…\E`. Possessive quantifiers become greedy ones. */
export function javaRegExp(pattern: string, how: { readonly whole?: boolean; readonly flags?: string } = {}): RegExp {
  const [, anchor = "", inline = "", rest = ""] = /^(\^?)(?:\(\?([imsu]+)\))?([^]*)$/.exec(pattern)!;
  const flags = new Set(inline.replace("u", "") + (how.flags ?? ""));
  let inClass = false;
  const source = anchor + rest.replaceAll(/\\Q([^]*?)(?:\\E|$)|\\([pP])\{(\w+)\}|\\([^])|([*+?}])\+|[[\]]/g, (match, ...groups: (string | undefined)[]) => {
    const [quoted, sign, name, escaped, quantifier] = groups;
    if (quoted !== undefined) return escapeRegExp(quoted);
    if (quantifier !== undefined) return inClass ? match : quantifier;
    // Java lets any sign be escaped; JavaScript's Unicode mode does not.
    if (escaped !== undefined && /[ -/:-@[-`{-~]/.test(escaped)) return `\\x${escaped.charCodeAt(0).toString(16)}`;
    if (escaped !== undefined) return (!inClass && JAVA_ESCAPES[escaped]) || match;
    if (name === undefined) inClass = match === "[";
    else if (!POSIX_CLASSES[name]) flags.add("u");
    else return inClass ? POSIX_CLASSES[name] : `[${sign === "P" ? "^" : ""}${POSIX_CLASSES[name]}]`;
    return match;
  });
  // Compiled alone first, or the wrapper would close what the pattern left open.
  const expression = new RegExp(source, [...flags].join(""));
  return how.whole ? new RegExp(`(?<![^])(?:${source})(?![^])`, expression.flags) : expression;
}

/** For patterns that are given with each message. The expressions are shared, so their `lastIndex` must be left alone. */
export const sharedRegExp = {
  first: remembering((pattern) => javaRegExp(pattern)),
  every: remembering((pattern) => javaRegExp(pattern, { flags: "g" })),
  whole: remembering((pattern) => javaRegExp(pattern, { whole: true })),
};

/** Camel's matching of names and endpoints, in any letter case: exactly, by a trailing `*`, or as a regular expression. */
export function nameMatcher(pattern: string): (name: string) => boolean {
  const lower = pattern.toLowerCase();
  let expression: RegExp | undefined;
  try {
    expression = javaRegExp(pattern, { whole: true, flags: "i" });
  } catch {
    // A wildcard such as "*" is no regular expression.
  }
  return (name) => name.toLowerCase() === lower || (lower.endsWith("*") && name.toLowerCase().startsWith(lower.slice(0, -1))) || expression?.test(name) === true;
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
