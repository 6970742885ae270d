import { invalidFrame, quote, type Frame } from "./codec.ts";

export function requiredHeader({ command, headers }: Frame, name: string): string {
  const value = headers.get(name);
  if (value) return value;
  throw invalidFrame(`${command} needs the header "${name}".`);
}

export function wholeHeader(
  { headers }: Frame,
  name: string,
  min = 0,
  max = Number.MAX_SAFE_INTEGER,
): number | undefined {
  const written = headers.get(name);
  if (written === undefined) return undefined;
  const value = /^\s*-?\d+\s*$/.test(written) ? Number(written) : NaN;
  if (value >= min && value <= max) return value;
  throw invalidFrame(
    `The header "${name}" must be a whole number from ${min}${max < Number.MAX_SAFE_INTEGER ? ` to ${max}` : ""}, not ${quote(written)}.`,
  );
}

export function flagHeader({ headers }: Frame, name: string): boolean | undefined {
  const written = headers.get(name);
  if (written === undefined) return undefined;
  const word = written.trim().toLowerCase();
  if (word === "true" || word === "false") return word === "true";
  throw invalidFrame(`The header "${name}" must be true or false, not ${quote(written)}.`);
}
