import type { Site } from "caravanserai/camel-core";
import type { ContextDefinition, RestConfigurationDefinition, RouteDefinition } from "caravanserai/routes";
import type { Guard } from "../auth.ts";
import { contractOperations, readContracts } from "../openapi/contracts.ts";
import { describeApi } from "../openapi/describe.ts";
import { withoutSchemeLogins } from "../openapi/security.ts";
import type { HttpDefaults } from "../options.ts";
import { servletPath } from "../servlets.ts";
import { operationOf, type Operation } from "./operations.ts";
import { configurationOptions, readElement, restOptions } from "./options.ts";

function routeOf(operation: Operation): RouteDefinition {
  const { verb, values, service } = operation;
  const from = { uri: `rest:${verb.method}:${service.path}`, at: verb.at, data: operation };
  return { id: values.routeId ?? verb.id, description: verb.description, at: verb.at, from: [from], steps: verb.steps };
}

function documentOperation(
  path: string,
  document: object,
  configuration: RestConfigurationDefinition,
  defaults: HttpDefaults,
  guard?: Guard,
): Operation {
  const value = Buffer.from(JSON.stringify(document, undefined, 2));
  const steps = [{ kind: "setBody", expression: { language: "function", run: () => value } }];
  const options = { path, bindingMode: "off", produces: "application/json" };
  const operation = operationOf({ method: "get", at: configuration.at, options, steps }, "", [configuration], defaults);
  return { ...operation, service: { ...operation.service, guard } };
}

/** On a servlet, the path that it is registered at counts, and `contextPath` only describes that. */
function belowServlet(configuration: RestConfigurationDefinition, site: Site): RestConfigurationDefinition {
  const { options, properties } = configuration;
  const isServlet = (options?.component ?? "servlet") === "servlet";
  const { servletName, ...endpointProperty } = properties?.endpointProperty ?? {};
  const contextPath = isServlet ? servletPath(site, "camel", servletName) : undefined;
  if (contextPath === undefined) return configuration;
  return { ...configuration, options: { ...options, contextPath }, properties: { ...properties, endpointProperty } };
}

export async function restRoutes(
  context: ContextDefinition,
  defaults: HttpDefaults,
  site: Site,
): Promise<RouteDefinition[]> {
  const written = belowServlet(context.restConfiguration ?? {}, site);
  const contracts = await readContracts(context.rests ?? [], written, defaults, site);
  const configuration = withoutSchemeLogins(
    written,
    contracts.map(({ document }) => document),
  );
  const ownOperations = (context.rests ?? []).flatMap((rest) => {
    const { path } = readElement(restOptions, "rest", rest);
    return rest.verbs
      .map((verb) => operationOf(verb, path, [configuration, rest], defaults))
      .filter(({ values }) => !values.disabled);
  });
  const { apiContextPath } = readElement(configurationOptions, "restConfiguration", configuration);
  const isOneContract = contracts.length === 1 && ownOperations.length === 0;
  const operations = [...ownOperations];
  const documents: Operation[] = [];
  for (const contract of contracts) {
    operations.push(...contractOperations(contract, { context, configuration, defaults, site }));
    const path = contract.values.apiContextPath ?? (isOneContract ? apiContextPath : undefined);
    if (path !== undefined)
      documents.push(
        documentOperation(path, contract.document.root, configuration, defaults, contract.security.anyLogin()),
      );
  }
  if (apiContextPath !== undefined && !isOneContract)
    documents.push(
      documentOperation(apiContextPath, describeApi(ownOperations, context, site), configuration, defaults),
    );
  return [...operations, ...documents].map(routeOf);
}
