import type { Message } from "../message.ts";
import { SelectorParser } from "./parser.ts";
import { selectorProblem } from "./tokens.ts";

const CONVERTING = "convert_string_expressions:";
const MAX_LENGTH = 1 << 20;

export interface Selector {
  /** Compiles to the same selector again, with or without `convertStrings`. */
  readonly text: string;
  matches(message: Message, failures?: number): boolean;
}

/** Throws `SELECTOR_INVALID`. A blank selector is none. */
export function compileSelector(written: string | undefined, convertStrings = false): Selector | undefined {
  if (written === undefined) return undefined;
  if (written.length > MAX_LENGTH)
    throw selectorProblem(written, MAX_LENGTH, `it is longer than ${MAX_LENGTH} characters`);
  const start = written.startsWith(CONVERTING) ? CONVERTING.length : 0;
  if (written.slice(start).trim() === "") return undefined;
  const evaluate = new SelectorParser(written, start, convertStrings || start > 0).parse();
  return {
    text: convertStrings && start === 0 ? CONVERTING + written : written,
    matches: (message, failures = 0) => evaluate(message, failures) === true,
  };
}
