import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Ajv, AnySchemaObject, ErrorObject, Options } from "ajv";
import { isProblem, Problem } from "caravanserai";
import { decodeDefinition, messageOf } from "caravanserai/internal";
import type { FieldError } from "caravanserai/camel-core";
import { ExactNumber, parseJson } from "caravanserai/json";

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

const readSchema = (path: string): AnySchemaObject =>
  withDoubles(parseJson(decodeDefinition(readFileSync(path), path), path)) as AnySchemaObject;

/**
 * Drafts 4 to 2020-12, by `$schema`; draft 7 without one. A `$ref` may name another local file, and nothing is fetched.
 */
export async function compileJsonSchema(path: string): Promise<(value: unknown) => FieldError[]> {
  const load = createRequire(import.meta.url);
  try {
    const schema = readSchema(path);
    const draft = DRAFTS.find(([pattern]) => pattern.test(schema.$schema ?? ""))?.[1] ?? "ajv";
    const idKey = draft === "ajv-draft-04" ? "id" : "$id";
    const location = pathToFileURL(path).href;
    const id = String(schema[idKey] ?? location);
    // A schema that calls itself by a web address still has its neighbours beside it on disk.
    const base = id.slice(0, id.lastIndexOf("/") + 1);
    const loadSchema = async (uri: string): Promise<AnySchemaObject> => {
      const url = new URL(uri.startsWith(base) ? uri.slice(base.length) : uri, location);
      if (url.protocol !== "file:") throw new Error(`it refers to ${uri}, and schemas are never fetched`);
      return { ...readSchema(fileURLToPath(url)), $schema: undefined };
    };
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
    const validate = await ajv.compileAsync({ ...schema, $schema: undefined, [idKey]: id });
    return (value) => (validate(withDoubles(value)) ? [] : validate.errors!.map(fieldOf));
  } catch (error) {
    if (isProblem(error)) throw error;
    throw new Problem("SCHEMA_INVALID", {
      at: { file: path },
      message: `The JSON Schema cannot be used: ${messageOf(error)}`,
      cause: error,
    });
  }
}
