import { parseJson } from "caravanserai/json";

/**
 * A piece of a message that has structure. Unlike text, it is not escaped when it goes into a payload of its own kind.
 */
export class Fragment {
  readonly kind: "xml" | "json";
  readonly text: string;

  constructor(kind: "xml" | "json", text: string) {
    this.kind = kind;
    this.text = text;
  }

  toString(): string {
    return this.text;
  }
}

export type Value = string | Fragment;

/** A message is passed on, so its numbers keep their spelling. */
export function readJson(text: string, file = "body"): unknown {
  return parseJson(text, file, "asWritten");
}

/** Text that the configuration itself holds, unlike a message's, counts as JSON if it is an object or a list. */
export function literalValue(text: string): Value {
  if (!/^\s*[{[]/.test(text)) return text;
  try {
    JSON.parse(text);
    return new Fragment("json", text);
  } catch {
    return text;
  }
}
