// An OpenAPI contract as it is read: the parts of it that are used, and its references.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { isProblem, Problem, type Place } from "caravanserai";
import { decodeDefinition, messageOf } from "caravanserai/internal";
import { readSchema } from "caravanserai/json-schema";
import { Embedding, isObject, type JsonObject } from "./embedding.ts";

export type Schema = JsonObject | boolean;
export type Content = Readonly<Record<string, { readonly schema?: Schema } | null>>;
/** The scopes by scheme. All of the schemes must be satisfied. */
export type SecurityRequirement = Readonly<Record<string, readonly string[] | null>>;

export interface Parameter {
  readonly name: string;
  readonly in: string;
  readonly required?: boolean;
  readonly style?: string;
  readonly explode?: boolean;
  readonly schema?: Schema;
  readonly content?: Content;
}

export interface Reply {
  readonly content?: Content;
  readonly headers?: Readonly<Record<string, { readonly required?: boolean }>>;
}

export interface ApiOperation {
  readonly operationId?: string;
  readonly summary?: string;
  readonly parameters?: readonly Parameter[];
  readonly requestBody?: { readonly required?: boolean; readonly content?: Content };
  readonly responses?: Readonly<Record<string, Reply>>;
  readonly security?: readonly SecurityRequirement[];
}

export interface SecurityScheme {
  readonly type?: string;
  readonly scheme?: string;
  readonly in?: string;
  readonly name?: string;
}

interface Root {
  readonly openapi: string;
  readonly servers?: readonly {
    readonly url: string;
    readonly variables?: Readonly<Record<string, { readonly default: string }>>;
  }[];
  readonly paths?: Readonly<Record<string, JsonObject>>;
  readonly security?: readonly SecurityRequirement[];
  readonly components?: { readonly securitySchemes?: Readonly<Record<string, SecurityScheme>> };
}

const OTHER_FILES = "x-files";

export class ApiDocument {
  /** With the files that it refers to inside it. */
  readonly root: Root;
  readonly name: string;
  /** Of the element that names it. */
  readonly at: Place | undefined;

  constructor(root: Root, name: string, at: Place | undefined) {
    this.root = root;
    this.name = name;
    this.at = at;
  }

  /** The path of its first server. */
  get basePath(): string {
    const { url, variables = {} } = this.root.servers?.[0] ?? { url: "/" };
    const filled = url.replaceAll(/\{(.+?)\}/g, (written, name: string) => variables[name]?.default ?? written);
    return filled.replace(/^([^/]*:)?\/\/[^/]*/, "");
  }

  target(reference: string): unknown {
    const [anchor, ...steps] = reference.slice(1).split("/");
    let value: unknown = anchor === "" ? this.root : undefined;
    for (const step of steps) {
      const key = decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~");
      value = Object.hasOwn(Object(value) as object, key) ? (value as JsonObject)[key] : undefined;
    }
    if (value === undefined) throw this.refusal(`the reference ${reference} leads nowhere.`);
    return value;
  }

  /** The value itself, or what it refers to. */
  resolve<T>(value: T, passed: readonly string[] = []): T {
    if (!isObject(value) || typeof value.$ref !== "string") return value;
    if (passed.includes(value.$ref)) throw this.refusal(`the reference ${value.$ref} leads to itself.`);
    return this.resolve(this.target(value.$ref) as T, [...passed, value.$ref]);
  }

  refusal(message: string, hint?: string): Problem {
    return new Problem("CONTRACT_INVALID", { at: this.at, message: `${this.name}: ${message}`, hint });
  }
}

export async function readDocument(path: string, at: Place | undefined): Promise<ApiDocument> {
  const yaml = await import("yaml");
  const read = (file: string): unknown =>
    /\.json$/i.test(file) ? readSchema(file) : yaml.parse(decodeDefinition(readFileSync(file), file), { merge: true });
  const name = basename(path);
  try {
    const written = read(path);
    if (!isObject(written) || !/^3(\.[01](\.|$)|$)/.test(String(written.openapi)))
      throw new Error('it does not say "openapi: 3.0.x" or "3.1.x". Convert a Swagger 2 file first.');
    const files = new Embedding(`#/${OTHER_FILES}`, read);
    const root = files.relocated(written, "#", path) as Root;
    const others = files.contents.size > 0 && { [OTHER_FILES]: Object.fromEntries(files.contents) };
    return new ApiDocument({ ...root, ...others }, name, at);
  } catch (error) {
    if (isProblem(error)) throw error;
    throw new Problem("CONTRACT_INVALID", { at, message: `${name} cannot be used: ${messageOf(error)}` });
  }
}
