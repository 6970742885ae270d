import { Properties } from "properties-file/parser";
import type { Place } from "./problem.ts";

export interface Property {
  readonly value: string;
  readonly at: Place;
}

// No-break spaces come along when lines are pasted from a web page. Around a key or a value they are padding.
const PASTED_PADDING = /^[ \t\u00a0]*[^\s=:]*[ \t\u00a0]*[=:]?[ \t\u00a0]*|\u00a0[ \t\u00a0]{0,80}$/gm;

/** Reads Java properties syntax. The last of two equal keys wins, and unescaped spaces at a line's end are dropped. */
export function parseProperties(source: string, file: string): Map<string, Property> {
  const entries = new Properties(source.replaceAll(PASTED_PADDING, (padding) => padding.replaceAll("\u00a0", " "))).getProperties().map(({ key, value, escapedValue, startingLineNumber }): [string, Property] => {
    const padding = /(?<!\\)[ \t]+$/.exec(escapedValue)?.[0].length ?? 0;
    return [key, { value: value.slice(0, value.length - padding), at: { file, line: startingLineNumber, column: 1 } }];
  });
  return new Map(entries);
}
