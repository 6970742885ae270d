import { choice, text } from "caravanserai";
import { didYouMean, type XmlElement } from "caravanserai/internal";
import { isQuery } from "caravanserai/jdbc";
import {
  attributesOf,
  childrenOf,
  invalid,
  matcherOf,
  optionalFlag,
  optionalText,
  rankOf,
  required,
  requiredText,
  textIn,
  unsupported,
  type Reading,
} from "caravanserai/synapse-xml";
import { BATCH, NAMESPACE } from "../model.ts";
import type { Call, Config, Content, Query, Request, Resource, Service } from "../model.ts";
import { propertiesOf, readConfig } from "./config.ts";
import { checkedName, readCall, readMapping } from "./mapping.ts";
import { readParameters } from "./parameters.ts";
import { readStatement } from "./statement.ts";

/** They tune JDBC, and change no result. */
const TUNING = new Set(["fetchDirection", "fetchSize", "forceStoredProc", "forceJDBCBatchRequests", "autoCommit"]);
const NO_EVENTS = "Call the service from a proxy with <dataServiceCall>, and send the event from there.";
const COMMON = { returnRequestStatus: optionalFlag, disableStreaming: optionalFlag };

/** In JDBC, 0 means no limit. */
function limitsOf(element: XmlElement | undefined): Pick<Query, "maxRows" | "queryTimeout"> {
  const limits = new Map<string, number | undefined>();
  for (const [name, property] of element ? propertiesOf(element) : []) {
    const value = textIn(property);
    if (/^(?:maxRows|queryTimeout)$/.test(name) && /^\d+$/.test(value)) limits.set(name, Number(value) || undefined);
    else if (!TUNING.has(name)) throw unsupported(property, undefined, `The property ${name} = ${value}`);
  }
  return { maxRows: limits.get("maxRows"), queryTimeout: limits.get("queryTimeout") };
}

function readQuery(element: XmlElement, configs: readonly Config[], namespace: string): Query {
  const written = attributesOf(element, {
    id: requiredText("What operations call it."),
    useConfig: text({ doc: "", default: "default" }),
    returnGeneratedKeys: optionalFlag,
    returnUpdatedRowCount: optionalFlag,
    keyColumns: optionalText,
    inputNamespace: optionalText,
    "input-event-trigger": optionalText,
    "output-event-trigger": optionalText,
  });
  if (written["input-event-trigger"] ?? written["output-event-trigger"])
    throw unsupported(element, NO_EVENTS, "An event trigger");
  const { id, useConfig } = written;
  const config = configs.find((each) => each.id === useConfig);
  if (!config) throw invalid(element, `There is no <config id="${useConfig}">.`);
  const children = childrenOf(element, "sql", "param", "result", "properties");
  const sql = required(element, "sql", children.sql);
  attributesOf(sql, {});
  const parameters = readParameters(children.param);
  const mapping = children.result[0] && readMapping(children.result[0], id, namespace);
  const counts = written.returnUpdatedRowCount ? "count" : "rows";
  return {
    id,
    config,
    parameters,
    statement: readStatement(textIn(sql), parameters, sql),
    writes: !isQuery(textIn(sql)),
    gives: written.returnGeneratedKeys ? "keys" : counts,
    keyColumns: written.keyColumns,
    ...limitsOf(children.properties[0]),
    inputNamespace: written.inputNamespace ?? mapping?.namespace ?? namespace,
    mapping,
  };
}

function calledBy({ element, queryId, arguments: given }: Call, queries: ReadonlyMap<string, Query>): Query {
  const query = queries.get(queryId);
  if (!query) throw invalid(element, `There is no <query id="${queryId}">.`, didYouMean(queryId, queries.keys()));
  const unknown = given.find(({ name }) => !query.parameters.some((parameter) => parameter.name === name));
  if (unknown) throw invalid(element, `The query ${queryId} has no parameter "${unknown.name}".`);
  return query;
}

function callsIn(content: readonly Content[]): Call[] {
  return content.flatMap((each) => {
    if (each.kind === "group") return callsIn(each.content);
    return each.kind === "call" ? [each] : [];
  });
}

function requestOf(element: XmlElement, name: string, returnsStatus: boolean, queries: Service["queries"]): Request {
  const call = readCall(required(element, "call-query", childrenOf(element, "call-query")["call-query"]));
  const query = calledBy(call, queries);
  if (query.mapping && query.mapping.wrapper === undefined)
    throw invalid(element, `The result of the query ${query.id} needs "element", since ${name} gives it to callers.`);
  for (const { spelling } of call.arguments) checkedName(spelling, call.element);
  return { name, call, query, returnsStatus };
}

/** Only what takes parameters, and gives nothing or keys, can be a batch. */
function batchOf(request: Request, name = request.name + BATCH): Request[] {
  const { call, query } = request;
  const fits = call.arguments.length > 0 && (!query.mapping || query.gives === "keys");
  return fits ? [{ ...request, name, batchOf: request.name }] : [];
}

function readOperation(element: XmlElement, queries: Service["queries"], takesBatches: boolean): Request[] {
  const { name, returnRequestStatus } = attributesOf(element, {
    name: requiredText("What callers ask for."),
    ...COMMON,
  });
  const request = requestOf(element, checkedName(name, element), returnRequestStatus === true, queries);
  return [request, ...(takesBatches ? batchOf(request) : [])];
}

function readResource(element: XmlElement, queries: Service["queries"], takesBatches: boolean): Resource[] {
  const { method, path, returnRequestStatus } = attributesOf(element, {
    method: choice(["GET", "POST", "PUT", "DELETE", "PATCH"], { doc: "", required: true }),
    path: text({ doc: "", default: "" }),
    ...COMMON,
  });
  const nameOf = (template: string): string =>
    `_${method}${template.replaceAll(/[{}]/g, "").replaceAll(/[^\p{L}\p{N}.-]/gu, "_")}`.toLowerCase();
  const at = (template: string, request: Request): Resource => ({
    method,
    rank: rankOf(template),
    match: matcherOf(template),
    request,
  });
  const request = requestOf(element, nameOf(path), returnRequestStatus === true, queries);
  const batchPath = path.replace(/\/?$/, `${BATCH}$&`);
  const batches = takesBatches ? batchOf(request, nameOf(batchPath)) : [];
  return [at(path, request), ...batches.map((batch) => at(batchPath, batch))];
}

function transportsOf(written: string | undefined, element: XmlElement): string[] | undefined {
  const listed = written?.toLowerCase().match(/[^\s,]+/g);
  const other = listed?.find((name) => !/^(?:https?|local)$/.test(name));
  if (other !== undefined)
    throw unsupported(element, `Put a proxy on ${other}, with a <dataServiceCall>.`, `A data service on ${other}`);
  return listed?.filter((name) => name !== "local");
}

function refuseLeftOut(element: XmlElement): void {
  for (const child of element.children) {
    if (child.name === "event-trigger") throw unsupported(child, NO_EVENTS);
    if (/^(?:enableSec|policy|authorization_provider)$/i.test(child.name))
      throw unsupported(
        child,
        'Callers cannot be signed in here. Set transports="local", and call it from an API that checks them.',
      );
  }
}

export function readService(element: XmlElement, reading: Reading): Service {
  const written = attributesOf(element, {
    name: requiredText("The service's name."),
    serviceNamespace: text({ doc: "", default: NAMESPACE }),
    baseURI: optionalText,
    transports: optionalText,
    serviceStatus: choice(["active", "inactive"], { doc: "" }),
    enableBatchRequests: optionalFlag,
    enableBoxcarring: optionalFlag,
    disableLegacyBoxcarringMode: optionalFlag,
    enableDTP: optionalFlag,
    disableStreaming: optionalFlag,
    serviceGroup: optionalText,
    publishSwagger: optionalText,
    txManagerJNDIName: optionalText,
  });
  refuseLeftOut(element);
  if (written.enableDTP || written.txManagerJNDIName !== undefined)
    throw unsupported(element, "Keep the tables of one request in one database.", "A distributed transaction");
  reading.ignore(element, "publishSwagger", "only a WSDL is served");
  const takesBoxes = written.enableBoxcarring === true;
  if (takesBoxes && !written.disableLegacyBoxcarringMode)
    reading.warn(
      element,
      "begin_boxcar, end_boxcar and abort_boxcar answer with a fault.",
      undefined,
      "Send a request_box.",
    );
  const children = childrenOf(element, "config", "query", "operation", "resource");
  const defaultNamespace = written.baseURI ?? written.serviceNamespace;
  const configs = children.config.map((child) => readConfig(child, reading));
  const queries = new Map(
    children.query.map((child) => readQuery(child, configs, defaultNamespace)).map((query) => [query.id, query]),
  );
  const calls = [...queries.values()].flatMap(({ mapping }) => callsIn(mapping?.content ?? []));
  const takesBatches = written.enableBatchRequests === true;
  const operations = children.operation.flatMap((child) => readOperation(child, queries, takesBatches));
  const resources = children.resource.flatMap((child) => readResource(child, queries, takesBatches));
  const requests = [...resources.map(({ request }) => request), ...operations];
  return {
    name: written.name,
    namespace: written.serviceNamespace,
    defaultNamespace,
    transports: transportsOf(written.transports, element),
    isActive: written.serviceStatus !== "inactive",
    takesBoxes,
    configs,
    queries,
    nested: calls.map((call) => calledBy(call, queries)),
    requests: new Map(requests.map((request) => [request.name, request])),
    resources: resources.toSorted((a, b) => a.rank - b.rank),
  };
}
