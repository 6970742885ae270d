// The OpenAPI description of operations that are written as verbs.
import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { Site } from "caravanserai/camel-core";
import { readSchema } from "caravanserai/json-schema";
import type { ContextDefinition } from "caravanserai/routes";
import { isJson } from "../media-types.ts";
import type { ServerValues } from "../options.ts";
import type { Operation } from "../rest/operations.ts";
import { Embedding } from "./embedding.ts";
import { knownSchemas, type KnownSchema } from "./known-schemas.ts";

type Side = "input" | "output";

/** Standard JSON Schema, by which a validator such as zod describes itself. */
interface Describable {
  readonly "~standard": { readonly jsonSchema?: Record<Side, (options: object) => object> };
}

const FIELD = { type: "object", properties: { path: { type: "string" }, message: { type: "string" } } };
const REFUSAL = { type: "object", properties: { error: { type: "string" }, fields: { type: "array", items: FIELD } } };
const INVALID = { description: "The request is not valid", content: { "application/json": { schema: REFUSAL } } };

function contentOf(types: readonly string[], reference: string | undefined): object | undefined {
  const named = types.length === 0 && reference !== undefined ? ["application/json"] : types;
  const mediaOf = (type: string): object =>
    reference !== undefined && isJson(type) ? { schema: { $ref: reference } } : {};
  return named.length === 0 ? undefined : Object.fromEntries(named.map((type) => [type, mediaOf(type)]));
}

function parametersOf({ params, path }: Operation): object[] {
  const declared = params.filter(({ type }) => type !== "body" && type !== "formData");
  const inPath = [...path.matchAll(/\{(.+?)\}/g)]
    .map(([, name]) => name)
    .filter((name) => !declared.some((param) => param.name === name));
  return [
    ...inPath.map((name) => ({ name, in: "path", required: true, schema: { type: "string" } })),
    ...declared.map(({ name, type, required, description, dataType, defaultValue, allowableValues }) => {
      const schema = {
        type: dataType.replace(/^(int|long)$/, "integer"),
        default: defaultValue,
        enum: allowableValues.length > 0 ? allowableValues : undefined,
      };
      return { name, in: type, required, description, schema };
    }),
  ];
}

function securitySchemesOf({
  apiKey,
  apiKeyHeader,
  authUsername,
  jwtSecret,
  jwtPublicKey,
  jwksUri,
}: ServerValues): Record<string, object> {
  return {
    ...(apiKey && { apiKey: { type: "apiKey", in: "header", name: apiKeyHeader } }),
    ...(authUsername && { basic: { type: "http", scheme: "basic" } }),
    ...((jwtSecret ?? jwtPublicKey ?? jwksUri) && { bearer: { type: "http", scheme: "bearer", bearerFormat: "JWT" } }),
  };
}

/** Returns the reference to the schema. One that cannot be described costs a warning, and not the service. */
function embed(
  schemas: Embedding,
  schema: KnownSchema,
  side: Side,
  { verb, path }: Operation,
  site: Site,
): string | undefined {
  try {
    if (typeof schema === "string") return schemas.addFile(site.resource(schema));
    const { jsonSchema } = (schema as Describable)["~standard"];
    if (!jsonSchema) throw new Error("its library gives no JSON Schema");
    // What zod cannot say, such as a Date, is then any value.
    const described = jsonSchema[side]({ target: "draft-2020-12", libraryOptions: { unrepresentable: "any" } });
    return schemas.add(`${verb.id ?? verb.method + path}${side === "input" ? "Request" : "Reply"}`, described);
  } catch (error) {
    const message = `The OpenAPI description lacks a schema of ${verb.method} ${path}: ${messageOf(error)}`;
    site.report(new Problem("SCHEMA_INVALID", { severity: "warning", at: verb.at, message }));
    return undefined;
  }
}

function describe(operation: Operation, context: ContextDefinition, schemas: Embedding, site: Site): object {
  const { verb, values } = operation;
  const known = knownSchemas(verb.steps, context);
  const hasBody = /^(post|put|patch)$/.test(verb.method);
  const request = hasBody && known.request ? embed(schemas, known.request, "input", operation, site) : undefined;
  const reply = known.reply ? embed(schemas, known.reply, "output", operation, site) : undefined;
  const requestBody = { required: request && true, content: contentOf(values.consumes, request) ?? { "*/*": {} } };
  return {
    operationId: verb.id,
    summary: verb.description,
    parameters: parametersOf(operation),
    requestBody: hasBody ? requestBody : undefined,
    responses: { 200: { description: "OK", content: contentOf(values.produces, reply) }, 400: request && INVALID },
  };
}

export function describeApi(operations: readonly Operation[], context: ContextDefinition, site: Site): object {
  const schemas = new Embedding("#/components/schemas", readSchema);
  const paths: Record<string, Record<string, object>> = {};
  for (const operation of operations) {
    const { service, verb } = operation;
    paths[service.path] = { ...paths[service.path], [verb.method]: describe(operation, context, schemas, site) };
  }
  const {
    "api.title": title = "REST API",
    "api.version": version = "1",
    "api.description": description,
  } = context.restConfiguration?.properties?.apiProperty ?? {};
  // All operations of a context have the same logins.
  const securitySchemes = operations[0] ? securitySchemesOf(operations[0].service.options) : {};
  return {
    openapi: "3.1.0",
    info: { title, version, description },
    security: Object.keys(securitySchemes).map((name) => ({ [name]: [] })),
    paths,
    components: { schemas: Object.fromEntries(schemas.contents), securitySchemes },
  };
}
