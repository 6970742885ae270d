import { Properties } from "properties-file/parser";
import { Problem, type Place } from "../api/problem.ts";

export interface Property {
  readonly value: string;
  readonly at: Place;
  /** The line of an earlier entry with the same key, which this one replaces. */
  readonly replaces?: number;
}

// No-break spaces come along when lines are pasted from a web page. Around a key or a value they are padding.
const PASTED_PADDING = /^[ \t\u00a0]*[^\s=:]*[ \t\u00a0]*[=:]?[ \t\u00a0]*|\u00a0[ \t\u00a0]{0,80}$/gm;

const BROKEN_ESCAPE = /^(?![ \t]*[#!])(?:[^\\]|\\[^u]|\\u[\da-fA-F]{4})*\\u(?![\da-fA-F]{4})/;

/** A backslash before "u" is all that the syntax can refuse, and the library does not say where. */
function readEntries(source: string, file: string): ReturnType<Properties["getProperties"]> {
  try {
    return new Properties(source).getProperties();
  } catch (cause) {
    const line = source.split(/\r\n?|\n/).findIndex((text) => BROKEN_ESCAPE.test(text)) + 1;
    const hint = String.raw`Write \\ for a backslash, or use / in a path.`;
    throw new Problem("CONFIG_INVALID", {
      at: line > 0 ? { file, line, column: 1 } : { file },
      message: String.raw`Four hexadecimal digits must follow \u.`,
      hint,
      cause,
    });
  }
}

/** Reads Java properties syntax. The last of two equal keys wins, and unescaped spaces at a line's end are dropped. */
export function parseProperties(source: string, file: string): Map<string, Property> {
  const plain = source.replaceAll(PASTED_PADDING, (padding) => padding.replaceAll("\u00a0", " "));
  const entries = new Map<string, Property>();
  for (const { key, value, escapedValue, startingLineNumber } of readEntries(plain, file)) {
    const padding = /(?<![ \t])(?:(?<=\\)[ \t]|(?<!\\))([ \t]*)$/.exec(escapedValue)?.[1]!.length ?? 0;
    const earlier = entries.get(key);
    entries.set(key, {
      value: value.slice(0, value.length - padding),
      at: { file, line: startingLineNumber, column: 1 },
      ...(earlier && { replaces: earlier.at.line }),
    });
  }
  return entries;
}
