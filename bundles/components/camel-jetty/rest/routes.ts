import type { ContextDefinition, RouteDefinition } from "caravanserai/routes";
import type { HttpDefaults } from "../options.ts";
import { openApiRoute } from "./open-api.ts";
import { operationOf, type Operation } from "./operations.ts";
import { configurationOptions, readElement, restOptions } from "./options.ts";

function routeOf(operation: Operation): RouteDefinition {
  const { verb, values, service } = operation;
  const from = { uri: `rest:${verb.method}:${service.path}`, at: verb.at, data: operation };
  return { id: values.routeId ?? verb.id, description: verb.description, at: verb.at, from: [from], steps: verb.steps };
}

export function restRoutes(context: ContextDefinition, defaults: HttpDefaults): RouteDefinition[] {
  const configuration = context.restConfiguration ?? {};
  const operations = (context.rests ?? []).flatMap((rest) => {
    const { path } = readElement(restOptions, "rest", rest);
    return rest.verbs
      .map((verb) => operationOf(verb, path, [configuration, rest], defaults))
      .filter(({ values }) => !values.disabled);
  });
  const { apiContextPath } = readElement(configurationOptions, "restConfiguration", configuration);
  const description =
    apiContextPath === undefined
      ? []
      : [operationOf(openApiRoute(apiContextPath, operations, configuration), "", [configuration], defaults)];
  return [...operations, ...description].map(routeOf);
}
