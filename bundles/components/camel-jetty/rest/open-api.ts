import type { RestConfigurationDefinition, RestVerbDefinition } from "caravanserai/routes";
import type { Operation } from "./operations.ts";

function contentOf(types: readonly string[]): object | undefined {
  return types.length === 0 ? undefined : Object.fromEntries(types.map((type) => [type, {}]));
}

function describe({ verb, values, params, path }: Operation): object {
  const declared = params.filter(({ type }) => type !== "body" && type !== "formData");
  const inPath = [...path.matchAll(/\{(.+?)\}/g)]
    .map(([, name]) => name)
    .filter((name) => !declared.some((param) => param.name === name));
  const parameters = [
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
  const requestBody = /^(post|put|patch)$/.test(verb.method)
    ? { content: contentOf(values.consumes) ?? { "*/*": {} } }
    : undefined;
  return {
    operationId: verb.id,
    summary: verb.description,
    parameters,
    requestBody,
    responses: { 200: { description: "OK", content: contentOf(values.produces) } },
  };
}

/** The verb that serves an OpenAPI 3 description of the operations. */
export function openApiRoute(
  path: string,
  operations: readonly Operation[],
  configuration: RestConfigurationDefinition,
): RestVerbDefinition {
  const paths: Record<string, Record<string, object>> = {};
  for (const operation of operations) {
    const { service, verb } = operation;
    paths[service.path] = { ...paths[service.path], [verb.method]: describe(operation) };
  }
  const {
    "api.title": title = "REST API",
    "api.version": version = "1",
    "api.description": description,
  } = configuration.properties?.apiProperty ?? {};
  const value = Buffer.from(
    JSON.stringify({ openapi: "3.0.3", info: { title, version, description }, paths }, undefined, 2),
  );
  const steps = [{ kind: "setBody", expression: { language: "function", run: () => value } }];
  return {
    method: "get",
    at: configuration.at,
    options: { path, bindingMode: "off", produces: "application/json" },
    steps,
  };
}
