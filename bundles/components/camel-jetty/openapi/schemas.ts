// A contract's Schema Objects as JSON Schema 2020-12.
import { SchemaSet, type SchemaCheck } from "caravanserai/json-schema";
import type { ApiDocument, Schema } from "./document.ts";
import { isObject, mapValues, type JsonObject } from "./embedding.ts";

const ONE_SCHEMA =
  /^(items|not|if|then|else|contains|propertyNames|additionalProperties|unevaluated(Items|Properties))$/;
const LIST_OF_SCHEMAS = /^(allOf|anyOf|oneOf|prefixItems)$/;
const SCHEMAS_BY_NAME = /^(properties|patternProperties|dependentSchemas)$/;
/** What checks nothing, and may hold keys that a validator would take for its own. */
const LEFT_OUT = /^(\$schema|\$id|id|\$defs|definitions|nullable|discriminator|examples?|xml|x-.*)$/;

/** OpenAPI 3.0's `nullable`, and its bounds that a flag makes exclusive. */
function modernised(schema: JsonObject): JsonObject {
  const copy = { ...schema };
  if (copy.nullable === true && typeof copy.type === "string") copy.type = [copy.type, "null"];
  for (const [flag, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    if (copy[flag] === false) copy[flag] = undefined;
    if (copy[flag] === true) Object.assign(copy, { [flag]: copy[bound], [bound]: undefined });
  }
  return copy;
}

/** The schemas of one direction: a request need not hold what is `readOnly`, nor a reply what is `writeOnly`. */
export class ContractSchemas {
  readonly #document: ApiDocument;
  readonly #exempt: "readOnly" | "writeOnly";
  readonly #keys = new Map<string, string>();
  #set: SchemaSet | undefined;

  constructor(document: ApiDocument, direction: "request" | "reply") {
    this.#document = document;
    this.#exempt = direction === "request" ? "readOnly" : "writeOnly";
  }

  compile(schema: Schema = true): SchemaCheck {
    this.#set ??= new SchemaSet();
    return this.#set.compile(this.#convert(schema, []));
  }

  /** The types that a value may have. Empty where the schema names none. */
  typesOf(schema: Schema | undefined): string[] {
    return this.#partsOf(schema).flatMap(({ type }) => (type ?? []) as string[]);
  }

  itemsOf(schema: Schema | undefined): Schema | undefined {
    return this.#partsOf(schema).find(({ items }) => items !== undefined)?.items as Schema | undefined;
  }

  defaultOf(schema: Schema | undefined): unknown {
    return this.#partsOf(schema).find((part) => part.default !== undefined)?.default;
  }

  propertiesOf(schema: Schema | undefined): Map<string, Schema> {
    return new Map(
      this.#partsOf(schema).flatMap(({ properties = {} }) => Object.entries(properties as Record<string, Schema>)),
    );
  }

  /** The schema and those that it is composed of. */
  #partsOf(schema: unknown, seen = new Set<unknown>()): JsonObject[] {
    if (!isObject(schema) || seen.has(schema)) return [];
    seen.add(schema);
    const target = typeof schema.$ref === "string" ? this.#document.target(schema.$ref) : undefined;
    const parts = [target, schema.allOf, schema.anyOf, schema.oneOf].flat();
    return [schema, ...parts.flatMap((part) => this.#partsOf(part, seen))];
  }

  #keyOf(reference: string): string {
    const known = this.#keys.get(reference);
    if (known !== undefined) return known;
    const key = `schema${this.#keys.size}`;
    this.#keys.set(reference, key);
    this.#set!.add(key, this.#convert(this.#document.target(reference) as Schema, []));
    return key;
  }

  /** `around` holds the schemas that describe the same value, where a required property may be declared. */
  #convert(schema: Schema, around: readonly Schema[]): Schema {
    if (!isObject(schema)) return schema;
    const same = [...around, schema];
    const kept = Object.entries(modernised(schema)).filter(([key]) => !LEFT_OUT.test(key));
    return mapValues(Object.fromEntries(kept), (value, key) => {
      if (key === "$ref") return this.#keyOf(value as string);
      if (key === "required" && Array.isArray(value))
        return value.filter((name: string) => !this.#isExempt(same, name));
      if (ONE_SCHEMA.test(key)) return this.#convert(value as Schema, []);
      if (LIST_OF_SCHEMAS.test(key) && Array.isArray(value))
        return value.map((part: Schema) => this.#convert(part, key === "allOf" ? same : []));
      return SCHEMAS_BY_NAME.test(key) && isObject(value)
        ? mapValues(value, (part) => this.#convert(part as Schema, []))
        : value;
    });
  }

  #isExempt(schemas: readonly Schema[], name: string): boolean {
    const declarations = schemas.flatMap((schema) => this.#partsOf(this.propertiesOf(schema).get(name)));
    return declarations.some((declaration) => declaration[this.#exempt] === true);
  }
}
