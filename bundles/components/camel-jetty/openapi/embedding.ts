import { parse } from "node:path";
import { neighbourOf } from "caravanserai/json-schema";

export type JsonObject = Readonly<Record<string, unknown>>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function mapValues<From, To>(
  object: Readonly<Record<string, From>>,
  convert: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, convert(value, key)]));
}

/** Gathers documents, and the files that they refer to, in one place of an OpenAPI document, with every `$ref` pointing there. */
export class Embedding {
  readonly contents = new Map<string, unknown>();
  readonly #pointers = new Map<string, string>();
  readonly #place: string;
  readonly #read: (path: string) => unknown;

  /** `place` is a reference such as `#/components/schemas`. */
  constructor(place: string, read: (path: string) => unknown) {
    this.#place = place;
    this.#read = read;
  }

  /** Returns the reference to the file. */
  addFile(path: string): string {
    return this.#pointers.get(path) ?? this.add(parse(path).name, this.#read(path), path);
  }

  /** Returns the reference to the document. */
  add(wanted: string, document: unknown, path?: string): string {
    const stem = wanted.replaceAll(/[^\w.-]+/g, "_");
    let name = stem;
    for (let count = 2; this.contents.has(name); count++) name = `${stem}${count}`;
    const pointer = `${this.#place}/${name}`;
    // The name is taken first, since a file may refer back to this one.
    this.contents.set(name, undefined);
    this.contents.set(name, this.relocated(document, pointer, path));
    return pointer;
  }

  /** A copy of the document for the place that `pointer` names. */
  relocated(document: unknown, pointer: string, path?: string): unknown {
    if (!isObject(document)) return document;
    if (path !== undefined) this.#pointers.set(path, pointer);
    const idKey = String(document.$schema).includes("draft-04") ? "id" : "$id";
    const { [idKey]: id, ...rest } = document;
    const redirect = (reference: string): string => {
      const [file = "", fragment = ""] = reference.split("#");
      const isOwn = file === "" || file === id || path === undefined;
      const target = isOwn ? pointer : this.addFile(neighbourOf(path, id as string | undefined, file));
      // An anchor is found wherever it stands.
      return fragment === "" || fragment.startsWith("/") ? target + fragment : `#${fragment}`;
    };
    const copy = (value: unknown, key = ""): unknown => {
      if (key === "$ref" && typeof value === "string") return redirect(value);
      if (Array.isArray(value)) return value.map((item) => copy(item));
      return isObject(value) ? mapValues(value, copy) : value;
    };
    return copy(rest);
  }
}
