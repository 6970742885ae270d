// Serves a JAX-RS service around a route.
import { messageOf } from "caravanserai/internal";
import { andThen, type Awaitable, type Inlet } from "caravanserai/camel-core";
import { contentTypeOf, INTERNAL_NAME, isData, Source } from "caravanserai/camel-http";
import type { Validator } from "caravanserai/camel-jaxb";
import { firstFitting, sendFailure, sendMessage, type ReplyingBinding } from "caravanserai/camel-jetty";
import { HttpRefusal, replyText, type HttpCall } from "caravanserai/http-server";
import type { Exchange } from "caravanserai/routes";
import {
  asBody,
  asParameters,
  classesOf,
  isNothing,
  isParameters,
  isValidationError,
  loneParameter,
} from "caravanserai/values";
import { nameOperation } from "../calls.ts";
import { CLASS, invocations } from "../classes.ts";
import { attempting, interceptorsOf, type Interceptors } from "../interceptors.ts";
import { requiredMethod, type Method } from "../own.ts";
import { isXml, readEntity, rootOf, writeEntity, type Entity } from "./entities.ts";
import { matchOperation, valueOf, type Match } from "./matching.ts";
import type { RestSettings } from "./options.ts";
import { firstAnswer, providersOf, type Providers } from "./providers.ts";
import type { RestOperation } from "./resources.ts";

/** JAX-RS's own exceptions. */
const STATUS_BY_CLASS = new Map(
  Object.entries({
    BadRequestException: 400,
    NotAuthorizedException: 401,
    ForbiddenException: 403,
    NotFoundException: 404,
    NotAllowedException: 405,
    NotAcceptableException: 406,
    NotSupportedException: 415,
    ServiceUnavailableException: 503,
  }),
);

function statusOfFailure(error: unknown): number | undefined {
  const classes = classesOf(error);
  if (!classes.includes("WebApplicationException"))
    return classes.map((name) => STATUS_BY_CLASS.get(name)).find(Boolean);
  // As a bean, its one argument is the status.
  const status = Number((error as { status?: unknown }).status ?? messageOf(error));
  return status >= 300 && status <= 599 ? status : undefined;
}

export class RestServer implements ReplyingBinding {
  readonly contextLength = 0;
  readonly #matches = new WeakMap<HttpCall, Match>();
  readonly #settings: RestSettings;
  readonly #operations: readonly RestOperation[];
  readonly #methods = new Map<RestOperation, Method>();
  readonly #extensions: ReadonlyMap<string, unknown>;
  readonly #validate: Validator | undefined;
  readonly #providers: Providers;
  readonly #interceptors: Interceptors;
  readonly #inlet: Inlet;

  constructor(
    settings: RestSettings,
    operations: readonly RestOperation[],
    validate: Validator | undefined,
    inlet: Inlet,
  ) {
    this.#settings = settings;
    this.#operations = operations;
    this.#extensions = new Map(Object.entries(settings.held.extensionMappings ?? {}));
    this.#validate = validate;
    this.#providers = providersOf(settings.own.providers);
    this.#interceptors = interceptorsOf(settings, inlet, this.#providers.filters);
    this.#inlet = inlet;
    if (!settings.values.performInvocation && settings.bean?.className !== CLASS.restServer) return;
    for (const operation of operations)
      if (operation.implementor)
        this.#methods.set(
          operation,
          requiredMethod(operation.implementor, operation.name, "…its parameters, exchange"),
        );
  }

  before(x: Exchange, call: HttpCall): Awaitable<boolean> {
    const { request, response, rest } = call;
    this.#interceptors.logIn?.(`REQ_IN ${request.method} ${call.path} (exchange ${x.id})`, x.body);
    const [, stem, extension = ""] = (this.#extensions.size > 0 && /^(.*)\.(\w+)$/.exec(rest)) || [];
    const mapped = this.#extensions.get(extension) as string | undefined;
    const match = matchOperation(this.#operations, mapped ? stem! : rest, call, mapped ?? request.headers.accept);
    if (Array.isArray(match)) {
      const allowed = [...match, ...(match.includes("GET") ? ["HEAD"] : []), "OPTIONS"];
      const headers = { Allow: [...new Set(allowed)].join(",") };
      if (request.method === "OPTIONS") response.writeHead(200, { ...headers, "Content-Length": 0 }).end();
      else replyText(response, 405, "Method Not Allowed", headers);
      return false;
    }
    this.#matches.set(call, match);
    x.headers.setFrom(Source.caller, "CamelHttpPath", rest || "/");
    nameOperation(x, match.operation.name);
    if (match.operation.oneWay) x.pattern = "InOnly";
    return attempting(
      () =>
        andThen(
          andThen(this.#interceptors.inbound?.(x), () => this.#bind(x, call, match)),
          () => true,
        ),
      (error) => {
        if (error instanceof HttpRefusal) throw error;
        x.exception = error;
        const isCallers = isValidationError(error) || statusOfFailure(error) !== undefined;
        this.#inlet.log[isCallers ? "debug" : "error"]("Refused exchange %s: %s", x.id, messageOf(error));
        return this.#fail(x, call, true).then(() => false);
      },
    );
  }

  reply(x: Exchange, call: HttpCall, received: unknown): Awaitable<void> {
    if (x.exception) return this.#fail(x, call, x.body === received);
    return attempting(
      () => andThen(this.#interceptors.outbound?.(x), () => this.#answer(x, call)),
      (error) => {
        this.#inlet.log.error("The reply to exchange %s cannot be written: %s", x.id, messageOf(error));
        x.exception = statusOfFailure(error) ? error : new Error(messageOf(error), { cause: error });
        sendFailure(call.response, x, false, this.#settings.values.muteException);
      },
    );
  }

  #entity(x: Exchange, entity: Entity): Awaitable<unknown> {
    const type = contentTypeOf(x.headers) ?? "";
    const { readers } = this.#providers;
    if (isXml(type) && !isNothing(x.body)) this.#validate?.(x.text(), "The request");
    const read = (): unknown => readEntity(x, entity, this.#settings.abilities);
    return readers.length === 0 ? read() : firstAnswer(readers, x.bytes(), type).then((value) => value ?? read());
  }

  #bind(x: Exchange, call: HttpCall, match: Match): Awaitable<void> {
    const { operation, variables } = match;
    const body = operation.parameters.find((parameter) => parameter.place === "body");
    return andThen(body && this.#entity(x, body.entity), (entity) => {
      const values = operation.parameters.map((parameter) =>
        parameter.place === "body" ? entity : valueOf(parameter, match, call, x),
      );
      x.body = asParameters(values);
      if (this.#settings.values.bindingStyle === "SimpleConsumer") {
        const named = operation.parameters.flatMap((parameter, index) =>
          parameter.place === "body" ? [] : [[parameter, values[index]] as const],
        );
        for (const [name, value] of variables) x.headers.setFrom(Source.path, name, value);
        for (const [{ name, place }, value] of named) {
          // A header keeps the source that tells whether it may be passed on.
          const source = place === "header" ? (x.headers.sourceOf(name) ?? Source.parameter) : Source.parameter;
          if (!INTERNAL_NAME.test(name)) x.headers.setFrom(source, name, value);
        }
        if (body) x.body = entity;
      }
      const method = this.#methods.get(operation);
      if (!method) return undefined;
      const invoke = async (): Promise<void> => {
        x.body = (await asBody(await method(...values, x), x)) ?? null;
      };
      if (this.#settings.values.performInvocation) return invoke();
      invocations.set(x, invoke);
      return undefined;
    });
  }

  /** The route's own type, else the best that the operation produces. Where it declares none, the body decides. */
  #typeOf(x: Exchange, body: unknown, { operation, accepted }: Match): string | undefined {
    const source = x.headers.sourceOf("Content-Type");
    const stated = source === Source.caller ? undefined : contentTypeOf(x.headers);
    if (stated !== undefined && (source === undefined || !isData(body))) return stated;
    const concrete = operation.produces.filter((type) => !type.includes("*"));
    if (concrete.length > 0) return firstFitting(concrete, accepted) ?? concrete[0];
    if (!isData(body)) return undefined;
    const offered = rootOf(body, operation.returns) ? ["application/json", "application/xml", "text/xml"] : [];
    return firstFitting(offered, accepted) ?? "application/json";
  }

  #answer(x: Exchange, call: HttpCall): Awaitable<void> {
    const match = this.#matches.get(call)!;
    const { operation } = match;
    const isSimple = this.#settings.values.bindingStyle === "SimpleConsumer";
    const body = operation.oneWay || (isSimple && isParameters(x.body)) ? null : loneParameter(x.body);
    const usual = operation.oneWay ? 202 : isSimple && 200;
    if (usual && !x.headers.has("CamelHttpResponseCode")) x.headers.set("CamelHttpResponseCode", usual);
    const type = this.#typeOf(x, body, match);
    const { writers } = this.#providers;
    const written = writers.length > 0 && !isNothing(body) ? firstAnswer(writers, body, type) : undefined;
    return andThen(written, (own) => {
      x.body =
        own ?? (type === undefined ? body : writeEntity(body, type, operation.returns, this.#settings.abilities));
      if (type !== undefined) x.headers.set("Content-Type", type);
      this.#interceptors.logOut?.(
        `RESP_OUT ${x.headers.get("CamelHttpResponseCode") ?? 200} (exchange ${x.id})`,
        x.body,
      );
      return sendMessage(call.response, x, undefined);
    });
  }

  async #fail(x: Exchange, call: HttpCall, bodyIsCallers: boolean): Promise<void> {
    await this.#interceptors.outboundFault?.(x);
    const mapped = await firstAnswer(this.#providers.mappers, x.exception, x);
    if (mapped !== undefined) {
      // What the route had gathered for a reply does not go out with a failure.
      x.headers.clear();
      x.headers.set("CamelHttpResponseCode", 500);
      x.body = await asBody(mapped, x);
      return this.#answer(x, call);
    }
    const status = statusOfFailure(x.exception);
    this.#interceptors.logOut?.(`FAULT_OUT (exchange ${x.id})`, messageOf(x.exception));
    if (status === undefined) sendFailure(call.response, x, bodyIsCallers, this.#settings.values.muteException);
    else replyText(call.response, status, messageOf(x.exception));
  }
}
