// Messages repeat a few names without end, so each is cut out of its text and taken apart only once.

export interface QualifiedName {
  readonly written: string;
  readonly prefix: string;
  readonly local: string;
}

const SLOTS = 1024;
const MAX_REMEMBERED_LENGTH = 100;
const PLAIN_NAME = /^(?:([A-Za-z_][\w.-]*):)?([A-Za-z_][\w.-]*)$/;
const remembered = Array.from<QualifiedName | undefined>({ length: SLOTS });

/** V8 keeps one copy of each property key, and compares two of those by their address. */
export function interned(text: string): string {
  return Object.keys({ [text]: true })[0]!;
}

/** Undefined for a name that is not of plain ASCII, or is none. `hash` is any sum of its characters. */
export function nameAt(text: string, start: number, end: number, hash: number): QualifiedName | undefined {
  const slot = hash & (SLOTS - 1);
  const known = remembered[slot];
  if (known?.written.length === end - start && standsAt(text, start, known.written)) return known;
  const [written, prefix = "", local] = PLAIN_NAME.exec(text.slice(start, end)) ?? [];
  if (written === undefined || written.length > MAX_REMEMBERED_LENGTH) return undefined;
  remembered[slot] = { written: interned(written), prefix: interned(prefix), local: interned(local!) };
  return remembered[slot];
}

/** For short words this is quicker than `startsWith`. */
export function standsAt(text: string, start: number, word: string): boolean {
  for (let index = 0; index < word.length; index++)
    if (text.charCodeAt(start + index) !== word.charCodeAt(index)) return false;
  return true;
}
