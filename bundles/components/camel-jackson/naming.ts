// How Jackson and Gson name the fields of a class in JSON. Objects stand for such classes here, and a Map keeps its keys.
import { entriesInOrder, orderedObject } from "caravanserai/json";

export interface Naming {
  write(field: string): string;
  read(key: string): string;
}

const lowerFirst = (text: string): string => text.charAt(0).toLowerCase() + text.slice(1);
const upperFirst = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** Jackson keeps a run of capitals together, as in `user_id`. Gson parts them all, as in `user_i_d`. */
const JACKSON_WORD = /(?<=[^\p{Lu}_])(?=\p{Lu})/gu;
const GSON_WORD = /(?<=.)(?=\p{Lu})/gu;

function parted(words: RegExp, separator: string, inCase = (text: string): string => text.toLowerCase()): Naming {
  return {
    write: (field) => inCase(field.replaceAll(words, separator)),
    read: (key) => lowerFirst(key.toLowerCase().split(separator).map(upperFirst).join("")),
  };
}

const upper = (text: string): string => text.toUpperCase();

export const NAMINGS = {
  LOWER_CAMEL_CASE: undefined,
  IDENTITY: undefined,
  UPPER_CAMEL_CASE: { write: upperFirst, read: lowerFirst },
  SNAKE_CASE: parted(JACKSON_WORD, "_"),
  UPPER_SNAKE_CASE: parted(JACKSON_WORD, "_", upper),
  KEBAB_CASE: parted(JACKSON_WORD, "-"),
  LOWER_DOT_CASE: parted(JACKSON_WORD, "."),
  LOWER_CASE_WITH_UNDERSCORES: parted(GSON_WORD, "_"),
  UPPER_CASE_WITH_UNDERSCORES: parted(GSON_WORD, "_", upper),
  LOWER_CASE_WITH_DASHES: parted(GSON_WORD, "-"),
  LOWER_CASE_WITH_DOTS: parted(GSON_WORD, "."),
  UPPER_CAMEL_CASE_WITH_SPACES: parted(GSON_WORD, " ", upperFirst),
} satisfies Record<string, Naming | undefined>;

export function hasFields(value: unknown): value is object {
  return Object.prototype.toString.call(value) === "[object Object]" && !("toJSON" in (value as object));
}

/** Throws where two keys would become one. */
export function renamed(value: unknown, rename: (key: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => renamed(item, rename));
  if (value instanceof Map) return new Map(Array.from(value, ([key, item]) => [key, renamed(item, rename)]));
  if (!hasFields(value)) return value;
  const entries = entriesInOrder(value).map(([key, item]) => [rename(String(key)), renamed(item, rename)] as const);
  const names = new Set<string>();
  for (const [name] of entries) {
    if (names.has(name)) throw new Error(`Two fields of one object would both be named "${name}".`);
    names.add(name);
  }
  return orderedObject(entries);
}
