import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Ajv, AnySchemaObject, ErrorObject, Options, ValidateFunction } from "ajv";
import { isProblem, Problem } from "caravanserai";
import { decodeDefinition, messageOf } from "caravanserai/internal";
import type { FieldError } from "caravanserai/values";
import { ExactNumber, parseJson } from "caravanserai/json";

/** Gives the fields of a value that do not fit. */
export type SchemaCheck = (value: unknown) => FieldError[];

const DRAFTS: readonly (readonly [RegExp, string])[] = [
  [/2020-12/, "ajv/dist/2020"],
  [/2019-09/, "ajv/dist/2019"],
  [/draft-04/, "ajv-draft-04"],
];

/** Ajv knows only doubles. The body itself keeps its digits. */
function withDoubles(value: unknown): unknown {
  if (typeof value === "bigint" || value instanceof ExactNumber) return Number(value);
  if (typeof value !== "object" || value === null) return value;
  let copy: Record<string, unknown> | undefined;
  for (const key in value) {
    const item = (value as Record<string, unknown>)[key];
    const converted = withDoubles(item);
    if (Object.is(converted, item)) continue;
    copy ??= (Array.isArray(value) ? value.slice() : { ...value }) as Record<string, unknown>;
    copy[key] = converted;
  }
  return copy ?? value;
}

function fieldOf({ instancePath, keyword, params, message = "is not valid" }: ErrorObject): FieldError {
  const { missingProperty, additionalProperty, unevaluatedProperty, allowedValues } = params as Record<
    string,
    string | undefined
  >;
  const named = missingProperty ?? additionalProperty ?? unevaluatedProperty;
  const steps = instancePath
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  const path = [...steps, ...(named === undefined ? [] : [named])].join(".");
  if (named !== undefined) return { path, message: missingProperty === undefined ? "is not allowed" : "is required" };
  return { path, message: keyword === "enum" ? `must be one of ${JSON.stringify(allowedValues)}` : message };
}

export function readSchema(path: string): AnySchemaObject {
  return withDoubles(parseJson(decodeDefinition(readFileSync(path), path), path)) as AnySchemaObject;
}

/** The file that `uri` names. A schema that calls itself by a web address, `id`, still has its neighbours beside it on disk. */
export function neighbourOf(path: string, id: string | undefined, uri: string): string {
  const base = id?.slice(0, id.lastIndexOf("/") + 1) ?? "";
  const url = new URL(uri.startsWith(base) ? uri.slice(base.length) : uri, pathToFileURL(path));
  if (url.protocol !== "file:") throw new Error(`it refers to ${uri}, and schemas are never fetched`);
  return fileURLToPath(url);
}

function validatorOf(draft: string, loadSchema?: Options["loadSchema"]): Ajv {
  const load = createRequire(import.meta.url);
  const Validator = (load(draft) as { default: new (options: Options) => Ajv }).default;
  // Without a precision, 19.99 is no multiple of 0.01.
  const ajv = new Validator({
    allErrors: true,
    strict: false,
    logger: false,
    ownProperties: true,
    multipleOfPrecision: 6,
    loadSchema,
  });
  (load("ajv-formats") as (ajv: Ajv) => void)(ajv);
  return ajv;
}

function checkOf(validate: ValidateFunction): SchemaCheck {
  return (value) => (validate(withDoubles(value)) ? [] : validate.errors!.map(fieldOf));
}

/** Schemas of draft 2020-12 that refer to each other by the keys under which they were added. */
export class SchemaSet {
  readonly #ajv = validatorOf("ajv/dist/2020");

  add(key: string, schema: object | boolean): void {
    this.#ajv.addSchema(schema, key);
  }

  compile(schema: object | boolean): SchemaCheck {
    return checkOf(this.#ajv.compile(schema));
  }
}

/** Drafts 4 to 2020-12, by `$schema`; draft 7 without one. A `$ref` may name another local file, and nothing is fetched. */
export async function compileJsonSchema(path: string): Promise<SchemaCheck> {
  try {
    const schema = readSchema(path);
    const draft = DRAFTS.find(([pattern]) => pattern.test(schema.$schema ?? ""))?.[1] ?? "ajv";
    const idKey = draft === "ajv-draft-04" ? "id" : "$id";
    const id = String(schema[idKey] ?? pathToFileURL(path).href);
    const loadSchema = async (uri: string): Promise<AnySchemaObject> => ({
      ...readSchema(neighbourOf(path, id, uri)),
      $schema: undefined,
    });
    return checkOf(await validatorOf(draft, loadSchema).compileAsync({ ...schema, $schema: undefined, [idKey]: id }));
  } catch (error) {
    if (isProblem(error)) throw error;
    throw new Problem("SCHEMA_INVALID", {
      at: { file: path },
      message: `The JSON Schema cannot be used: ${messageOf(error)}`,
      cause: error,
    });
  }
}
