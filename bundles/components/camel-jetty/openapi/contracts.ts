// Contract first: the operations of a `rest` that names an OpenAPI file.
import { parse } from "node:path";
import { isProblem, Problem, type Values } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { Site } from "caravanserai/camel-core";
import type {
  ContextDefinition,
  RestConfigurationDefinition,
  RestDefinition,
  RestVerbDefinition,
} from "caravanserai/routes";
import type { HttpDefaults } from "../options.ts";
import { operationOf, type Operation } from "../rest/operations.ts";
import { openApiOptions, readElement, restOptions } from "../rest/options.ts";
import { readDocument, type ApiDocument, type ApiOperation, type Parameter } from "./document.ts";
import { mapValues } from "./embedding.ts";
import { directRoute } from "./known-schemas.ts";
import { replyCheck, requestCheck } from "./messages.ts";
import { ContractSchemas } from "./schemas.ts";
import { ContractSecurity, withoutSchemeLogins } from "./security.ts";

/** With its references resolved, and what it inherits from its path and the document. */
interface PlacedOperation extends ApiOperation {
  readonly method: string;
  readonly path: string;
}

export interface Contract {
  readonly rest: RestDefinition;
  readonly values: Values<typeof openApiOptions>;
  readonly document: ApiDocument;
  readonly operations: readonly PlacedOperation[];
  readonly security: ContractSecurity;
}

interface Surroundings {
  readonly context: ContextDefinition;
  readonly configuration: RestConfigurationDefinition;
  readonly defaults: HttpDefaults;
  readonly site: Site;
}

const METHODS = /^(get|put|post|delete|options|head|patch|trace)$/;
const PATH_FIELDS = /^(summary|description|servers|parameters|x-.*)$/;
const OPERATION_FIELDS =
  /^(tags|summary|description|externalDocs|operationId|parameters|requestBody|responses|callbacks|deprecated|security|servers|x-.*)$/;
const ROOT_FIELDS =
  /^(openapi|info|jsonSchemaDialect|servers|paths|webhooks|components|security|tags|externalDocs|\$schema|x-.*)$/;

/** A misspelt or misplaced `security` would leave an operation open. */
function checkFields(object: object, ...known: RegExp[]): void {
  const unknown = Object.keys(object).find((key) => !known.some((fields) => fields.test(key)));
  if (unknown !== undefined) throw new Error(`"${unknown}" is no field of OpenAPI at this level`);
}

/** Turns a failure in one part of the contract into a refusal that names the part. */
function within<T>(document: ApiDocument, part: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw isProblem(error) ? error : document.refusal(`${part} cannot be served: ${messageOf(error)}.`);
  }
}

function operationsAt(path: string, document: ApiDocument): PlacedOperation[] {
  const item = document.resolve(document.root.paths![path]!);
  checkFields(item, METHODS, PATH_FIELDS);
  if (/[^/]\{|\}[^/]/.test(path)) throw new Error("a parameter must be a whole segment of the path");
  const methods = Object.keys(item).filter((key) => METHODS.test(key));
  return methods.map((method) => {
    const operation = item[method] as ApiOperation;
    checkFields(operation, OPERATION_FIELDS);
    if (!operation.operationId) throw new Error(`${method} has no operationId to name its route`);
    const written = [...((item.parameters ?? []) as Parameter[]), ...(operation.parameters ?? [])];
    const parameters = new Map(
      written
        .map((entry) => document.resolve(entry))
        .map((parameter) => [`${parameter.in} ${parameter.name}`, parameter]),
    );
    const { security = document.root.security ?? [] } = operation;
    if (!Array.isArray(security) || security.some((entry) => typeof entry !== "object" || entry === null))
      throw new Error('"security" must be a list such as [{ "SCHEME": [] }]');
    const responses = mapValues(operation.responses ?? {}, (reply) => document.resolve(reply));
    return {
      ...operation,
      method,
      path,
      parameters: [...parameters.values()],
      requestBody: document.resolve(operation.requestBody),
      responses,
      security,
    };
  });
}

export async function readContracts(
  rests: readonly RestDefinition[],
  configuration: RestConfigurationDefinition,
  defaults: HttpDefaults,
  site: Site,
): Promise<Contract[]> {
  const contracts: Contract[] = [];
  for (const rest of rests) {
    if (!rest.openApi) continue;
    const values = readElement(openApiOptions, "openApi", rest.openApi, [
      { options: { disabled: rest.options?.disabled } },
    ]);
    if (values.disabled) continue;
    const document = await readDocument(site.resource(values.specification), rest.openApi.at);
    within(document, "it", () => checkFields(document.root, ROOT_FIELDS));
    const paths = Object.keys(document.root.paths ?? {}).filter((path) => !path.startsWith("x-"));
    const operations = paths.flatMap((path) => within(document, path, () => operationsAt(path, document)));
    contracts.push({ rest, values, document, operations, security: new ContractSecurity(document) });
  }
  const ofServer = withoutSchemeLogins(
    configuration,
    contracts.map(({ document }) => document),
  );
  for (const { operations, security } of contracts) {
    const { secure, options } = operationOf({ method: "get", steps: [] }, "", [ofServer], defaults).service;
    const hasOwnIdentity = Boolean(options.sslContextParameters ?? options.certificate ?? options.keyStore);
    const trust = hasOwnIdentity ? options.trust : (options.trust ?? defaults.trust);
    await security.load(
      operations.flatMap((operation) => operation.security!),
      configuration,
      secure && Boolean(trust),
      site,
    );
  }
  return contracts;
}

function verbOf(
  { method, path, operationId, summary, responses = {} }: PlacedOperation,
  { values, document }: Contract,
  isRouted: boolean,
): RestVerbDefinition {
  const successes = Object.entries(responses).filter(([status]) => status.startsWith("2"));
  const produces = new Set(successes.flatMap(([, { content = {} }]) => Object.keys(content)));
  const isDefinite = produces.size > 0 && ![...produces].some((type) => type.includes("*"));
  const { at } = document;
  return {
    method,
    id: `${values.routeId ?? parse(document.name).name}-${operationId}`,
    description: summary,
    options: { path, produces: isDefinite ? [...produces].join(",") : undefined },
    steps: [{ kind: "to", options: { uri: `direct:${operationId}${isRouted ? "" : "?block=false"}` }, at }],
    at,
  };
}

function warnOfXml({ operations, document }: Contract, site: Site): void {
  const takesXml = ({ requestBody }: PlacedOperation): boolean =>
    Object.entries(requestBody?.content ?? {}).some(([type, media]) => type.includes("xml") && media?.schema);
  const names = operations.filter(takesXml).map(({ operationId }) => operationId);
  const message = `${document.name}: an XML body is not checked against its schema, in ${names.join(", ")}.`;
  if (names.length > 0)
    site.report(
      new Problem("NO_EFFECT", {
        severity: "warning",
        at: document.at,
        message,
        hint: "Validate it with an XSD in the route.",
      }),
    );
}

export function contractOperations(
  contract: Contract,
  { context, configuration, defaults, site }: Surroundings,
): Operation[] {
  const { rest, values, document, operations, security } = contract;
  const unrouted = operations.filter(({ operationId }) => !directRoute(context, `direct:${operationId}`));
  if (unrouted.length > 0 && values.missingOperation === "fail") {
    const names = unrouted.map(({ operationId }) => `direct:${operationId}`).join(", ");
    throw document.refusal(
      `no route consumes ${names}.`,
      'Write them, or set missingOperation="ignore" if they are in another bundle or still to come.',
    );
  }
  warnOfXml(contract, site);
  const { contextPath = document.basePath, clientRequestValidation = true } = configuration.options ?? {};
  const outermost = { ...configuration, options: { ...configuration.options, contextPath, clientRequestValidation } };
  const { path: base } = readElement(restOptions, "rest", rest);
  const requests = new ContractSchemas(document, "request");
  const replies = new ContractSchemas(document, "reply");
  return operations.map((placed) =>
    within(document, placed.operationId!, () => {
      const operation = operationOf(
        verbOf(placed, contract, !unrouted.includes(placed)),
        base,
        [outermost, rest],
        defaults,
      );
      return {
        ...operation,
        service: { ...operation.service, guard: security.guardFor(placed.security!) },
        checkRequest: operation.values.clientRequestValidation ? requestCheck(placed, requests) : undefined,
        checkReply: operation.values.clientResponseValidation ? replyCheck(placed, document, replies) : undefined,
      };
    }),
  );
}
