// Calls a REST service with a route's message: by method and path, or by one of the declared operations.
import { didYouMean, permanent } from "caravanserai/internal";
import type { Site } from "caravanserai/camel-core";
import { contentTypeOf, isData, Source } from "caravanserai/camel-http";
import { HttpRefusal } from "caravanserai/http-server";
import { entriesInOrder } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import {
  fieldText,
  isNothing,
  isParameters,
  isRow,
  isTrue,
  isValidationError,
  javaError,
  toText,
  unsuitable,
} from "caravanserai/values";
import { operationHeader, takeReplyHeaders, type Caller } from "../calls.ts";
import { interceptorsOf, type Interceptors } from "../interceptors.ts";
import { readEntity, rootOf, writeEntity, type Entity } from "./entities.ts";
import type { RestSettings } from "./options.ts";
import { firstAnswer, providersOf, type Providers } from "./providers.ts";
import type { Place, RestOperation } from "./resources.ts";
import { PathTemplate } from "./templates.ts";

const OPERATION_FAILED = "org.apache.camel.component.cxf.CxfOperationException";

type Pairs = (readonly [name: string, value: unknown])[];

function encodePairs(pairs: Pairs, separator: string): string {
  const encode = (name: string, value: unknown): string[] =>
    [value ?? []].flat().map((item) => `${encodeURIComponent(name)}=${encodeURIComponent(fieldText(item))}`);
  return pairs.flatMap(([name, value]) => encode(name, value)).join(separator);
}

export class RestClient {
  readonly #settings: RestSettings;
  readonly #operations: readonly RestOperation[];
  readonly #caller: Caller;
  readonly #providers: Providers;
  readonly #interceptors: Interceptors;
  readonly #headers: Pairs;
  readonly #address: string;

  constructor(settings: RestSettings, operations: readonly RestOperation[], caller: Caller, site: Site) {
    this.#settings = settings;
    this.#operations = operations;
    this.#caller = caller;
    this.#providers = providersOf(settings.own.providers);
    this.#interceptors = interceptorsOf(settings, site);
    this.#headers = Object.entries(settings.held.headers ?? {}).map(([name, value]) => [
      name,
      site.fill(String(value)),
    ]);
    this.#address = site.mask(settings.address!.split("?")[0]!);
  }

  async call(x: Exchange): Promise<void> {
    const { outbound, inbound, logOut, logIn } = this.#interceptors;
    const request = this.#caller.request(x);
    for (const [name, value] of this.#headers) request.headers.set(name, value);
    const byHttp = isTrue(x.headers.get("CamelCxfRsUsingHttpAPI") ?? this.#settings.values.httpClientAPI);
    const operation = byHttp ? undefined : this.#operationOf(x);
    if (operation) this.#shapeByOperation(request, operation);
    else this.#shapeByHeaders(request, x);
    for (const filter of this.#providers.filters) await filter(request);
    await outbound?.(request);
    await this.#writeBody(request, operation);
    const { headers } = request;
    logOut?.(
      `REQ_OUT ${headers.get("CamelHttpMethod")} ${this.#address}${toText(headers.get("CamelHttpPath"))} (exchange ${x.id})`,
      request.body,
    );
    await this.#send(request, x);
    logIn?.(`RESP_IN ${headers.get("CamelHttpResponseCode")} (exchange ${x.id})`, request.body);
    // As in Camel, a message that waits for no reply stays as it is.
    if (x.pattern !== "InOut") return;
    x.body = await this.#resultOf(request, operation?.returns);
    takeReplyHeaders(request, x);
    await inbound?.(x);
  }

  #operationOf(x: Exchange): RestOperation {
    const name = operationHeader(x, "Name") ?? "";
    const found = this.#operations.find((operation) => operation.name === name);
    if (found) return found;
    const names = this.#operations.map((operation) => operation.name);
    const hint =
      didYouMean(name, names) ??
      `Set operationName to one of those that resourceClasses declares: ${names.join(", ")}.`;
    throw unsuitable(`The service has no operation "${name}".`, hint);
  }

  /** A caller's method, path and query count too, so that a route between two endpoints is a proxy. */
  #shapeByHeaders(request: Exchange, { headers, body }: Exchange): void {
    const values = [headers.get("CamelCxfRsVarValues") ?? []].flat();
    const path = toText(headers.get("CamelHttpPath"));
    const map = headers.get("CamelCxfRsQueryMap");
    request.body = isParameters(body) ? (body[0] ?? null) : body;
    const method = toText(headers.get("CamelHttpMethod")) || (isNothing(request.body) ? "GET" : "POST");
    request.headers.set("CamelHttpMethod", method);
    if (path !== "/")
      request.headers.set(
        "CamelHttpPath",
        values.length > 0 ? new PathTemplate(path).fill((_name, index) => values[index]) : path,
      );
    const query = isRow(map) ? encodePairs(entriesInOrder(map) as Pairs, "&") : toText(headers.get("CamelHttpQuery"));
    request.headers.set("CamelHttpQuery", query);
  }

  #shapeByOperation(
    request: Exchange,
    { name, method, template, parameters, consumes, produces }: RestOperation,
  ): void {
    const isOnlyList =
      parameters.length === 1 &&
      !isParameters(request.body) &&
      parameters[0]!.place === "body" &&
      parameters[0]!.entity.isList;
    const values = isOnlyList || !Array.isArray(request.body) ? [request.body] : (request.body as unknown[]);
    if (parameters.length > 0 && values.length > parameters.length)
      throw unsuitable(
        `The body is a list of ${values.length} values, and ${name} takes ${parameters.length}.`,
        "Give one for each parameter.",
      );
    const at = (place: Place): Pairs =>
      parameters.flatMap((parameter, index) =>
        parameter.place === place ? [[parameter.name, values[index]] as const] : [],
      );
    const { headers } = request;
    const matrix = encodePairs(at("matrix"), ";");
    const cookies = encodePairs(at("cookie"), "; ");
    const form = at("form");
    const variables = new Map(at("path"));
    headers.set("CamelHttpMethod", method);
    headers.set("CamelHttpPath", template.fill((variable) => variables.get(variable)) + (matrix && `;${matrix}`));
    headers.set("CamelHttpQuery", encodePairs(at("query"), "&"));
    for (const [header, value] of at("header")) if (!isNothing(value)) headers.set(header, value);
    if (cookies) headers.set("Cookie", cookies);
    const hasOwn = (header: string): boolean => headers.has(header) && headers.sourceOf(header) === undefined;
    if (produces.length > 0 && !hasOwn("Accept")) headers.set("Accept", produces.join(", "));
    const type = form.length > 0 ? "application/x-www-form-urlencoded" : consumes.find((one) => !one.includes("*"));
    if (type && !hasOwn("Content-Type")) headers.set("Content-Type", type);
    request.body =
      form.length > 0
        ? encodePairs(form, "&")
        : (values[parameters.findIndex(({ place }) => place === "body")] ?? null);
  }

  async #writeBody(request: Exchange, operation: RestOperation | undefined): Promise<void> {
    const { body, headers } = request;
    if (isNothing(body)) return;
    const declared = operation?.parameters.find((parameter) => parameter.place === "body")?.entity;
    const stated = contentTypeOf(headers);
    const isLeftOver = headers.sourceOf("Content-Type") === Source.backEnd && !rootOf(body, declared);
    const type = isData(body) && (stated === undefined || isLeftOver) ? "application/json" : stated;
    if (type !== undefined) headers.set("Content-Type", type);
    request.body =
      (await firstAnswer(this.#providers.writers, body, type)) ??
      writeEntity(body, type ?? "", declared, this.#settings.abilities);
  }

  async #send(request: Exchange, x: Exchange): Promise<void> {
    try {
      await this.#caller.send(request);
    } catch (error) {
      if (!("statusCode" in Object(error))) throw error;
      const seen = x.copy();
      seen.exception = Object.assign(error as Error, { javaClass: OPERATION_FAILED });
      await this.#interceptors.inboundFault?.(seen);
      throw seen.exception ?? error;
    }
  }

  async #resultOf(reply: Exchange, declared: Entity | undefined): Promise<unknown> {
    if (isNothing(reply.body) || Number(reply.headers.get("CamelHttpResponseCode")) >= 300) return reply.body;
    const { readers } = this.#providers;
    try {
      const own =
        readers.length > 0 ? await firstAnswer(readers, reply.bytes(), contentTypeOf(reply.headers)) : undefined;
      return own ?? (declared ? readEntity(reply, declared, this.#settings.abilities) : reply.body);
    } catch (error) {
      if (!(error instanceof HttpRefusal) && !isValidationError(error)) throw error;
      // The service has done its work, and another try would do that twice.
      throw permanent(
        javaError("java.io.IOException", `The reply of ${this.#address} cannot be read: ${error.message}`, error),
      );
    }
  }
}
