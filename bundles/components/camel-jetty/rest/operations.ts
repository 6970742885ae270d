import type { Values } from "caravanserai";
import { readOptions } from "caravanserai/internal";
import type { FieldError } from "caravanserai/camel-core";
import type { Exchange, RestConfigurationDefinition, RestVerbDefinition } from "caravanserai/routes";
import { serverOptions, type HttpDefaults } from "../options.ts";
import type { Binding, HttpService } from "../service.ts";
import { configurationOptions, paramOptions, readElement, verbOptions, type Param } from "./options.ts";

/** One verb of the REST DSL, with everything that it inherits. */
export interface Operation {
  readonly service: HttpService;
  readonly verb: RestVerbDefinition;
  readonly values: Values<typeof verbOptions>;
  readonly params: readonly Param[];
  /** Without the context path. */
  readonly path: string;
  readonly indent: number | undefined;
  /** A contract's checks of the request, and of the reply once it is bound. */
  readonly checkRequest?: Binding["before"];
  readonly checkReply?: (x: Exchange, type: string | undefined) => readonly FieldError[];
}

/** Pools and buffers of the Java servers. */
const TUNING = /thread|buffersize|^workerCount$/i;
/** As in `?view={view}`. It only describes, since each query parameter becomes the header of its name. */
const QUERY_TEMPLATE = /\?(?:([\w.-]+)=\{\1\}(?:&|$))+$/;

function joinSegments(...paths: string[]): string {
  return `/${paths
    .flatMap((path) => path.split("/"))
    .filter(Boolean)
    .join("/")}`;
}

export function operationOf(
  verb: RestVerbDefinition,
  base: string,
  around: RestConfigurationDefinition[],
  defaults: HttpDefaults,
): Operation {
  const [configuration = {}] = around;
  const {
    scheme,
    host = defaults.host,
    port,
    contextPath,
  } = readElement(configurationOptions, "restConfiguration", configuration);
  const values = readElement(verbOptions, verb.method, verb, around);
  const { componentProperty, endpointProperty, consumerProperty, corsHeaders, dataFormatProperty } =
    configuration.properties ?? {};
  const written = Object.entries({ ...componentProperty, ...endpointProperty, ...consumerProperty }).filter(
    ([name]) => !TUNING.test(name),
  );
  const given = readOptions(serverOptions, written, { subject: "The REST server", at: configuration.at });
  const options = {
    ...given,
    httpMethodRestrict: [verb.method],
    enableCORS: given.enableCORS || values.enableCORS,
    consumes: values.clientRequestValidation ? values.consumes : [],
    produces: values.produces,
  };
  const secure = scheme ? scheme === "https" : port === undefined && Boolean(defaults.certificate ?? defaults.keyStore);
  const path = joinSegments(base, values.path.replace(QUERY_TEMPLATE, ""));
  const service = {
    secure,
    host,
    port: port ?? defaults.port,
    path: joinSegments(contextPath, path),
    options,
    defaults,
    corsHeaders,
  };
  const params = (verb.params ?? []).map((param) => readElement(paramOptions, "param", param));
  const pretty = Object.entries(dataFormatProperty ?? {}).some(
    ([name, value]) => name.endsWith("prettyPrint") && value === "true",
  );
  return { service, verb, values, params, path, indent: pretty ? 2 : undefined };
}
