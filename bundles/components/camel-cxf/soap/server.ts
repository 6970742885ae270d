// Serves SOAP around a route.
import { isProblem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { andThen, type Awaitable, type Inlet } from "caravanserai/camel-core";
import { sendMessage, type ReplyingBinding } from "caravanserai/camel-jetty";
import { documentOf } from "caravanserai/camel-xpath";
import { HttpRefusal, type HttpCall } from "caravanserai/http-server";
import type { Exchange } from "caravanserai/routes";
import { envelopeAround, faultElement, isFault, readFault, soapContentType, SoapFault } from "caravanserai/soap";
import { asParameters, isNothing, isValidationError } from "caravanserai/values";
import { escapeAttribute } from "caravanserai/xml";
import { keyOf } from "caravanserai/xml-binding";
import { invocations } from "../classes.ts";
import { attempting, interceptorsOf, type Interceptors } from "../interceptors.ts";
import { methodOf, requiredMethod, type Method, type Own } from "../own.ts";
import { replyBlocks } from "./addressing.ts";
import type { Message, Operation } from "./contract.ts";
import { faultFor } from "./faults.ts";
import {
  blocksToSend,
  elementsIn,
  envelopeFrom,
  FROM_BACK_END,
  HEADER_LIST,
  withBlocks,
  writeParameters,
  writePayload,
  type Content,
} from "./messages.ts";
import type { SoapSettings } from "./options.ts";
import { publish } from "./publish.ts";
import { takeRequest, type Request } from "./requests.ts";
import type { Terms } from "./terms.ts";

const ACCEPTED = 202;

/** In the RPC style a payload is the parts, and the wrapper is added around them. */
export function rpcWrapped({ xml }: Content, { parts: [wrapper] }: Message): Content {
  const { name, namespace } = wrapper!;
  return { xml: `<rpc:${name} xmlns:rpc="${escapeAttribute(namespace)}">${xml}</rpc:${name}>` };
}

export function implementationOf(implementor: Own, { name }: Operation): Method {
  return methodOf(implementor, name) ?? requiredMethod(implementor, keyOf(name), "…its parameters, exchange");
}

export class SoapServer implements ReplyingBinding {
  readonly contextLength: number;
  readonly #requests = new WeakMap<HttpCall, Request>();
  readonly #settings: SoapSettings;
  readonly #terms: () => Awaitable<Terms>;
  readonly #implementor: Own | undefined;
  readonly #interceptors: Interceptors;
  readonly #inlet: Inlet;

  constructor(
    settings: SoapSettings,
    terms: () => Awaitable<Terms>,
    implementor: Own | undefined,
    path: string,
    inlet: Inlet,
  ) {
    this.contextLength = path.length;
    this.#settings = settings;
    this.#terms = terms;
    this.#implementor = implementor;
    this.#interceptors = interceptorsOf(settings, inlet);
    this.#inlet = inlet;
  }

  before(x: Exchange, call: HttpCall): Awaitable<boolean> {
    const { method, headers } = call.request;
    if (method !== "POST") return this.#publish(call);
    const request: Request = { version: headers["content-type"]?.includes("soap+xml") ? "soap12" : "soap11" };
    this.#requests.set(call, request);
    this.#interceptors.logIn?.(`REQ_IN POST ${call.path} (exchange ${x.id})`, x.body);
    const take = (terms: Terms): Awaitable<void> => {
      request.terms = terms;
      if (terms.version === "soap11") request.version = "soap11";
      return andThen(takeRequest(x, call, request, this.#settings), () => this.#admit(x, request));
    };
    return attempting(
      () => andThen(andThen(this.#terms(), take), () => true),
      (error) => andThen(this.#refuse(x, call, error), () => false),
    );
  }

  reply(x: Exchange, call: HttpCall, received: unknown): Awaitable<void> {
    if (x.body instanceof Error) x.exception ??= x.body;
    if (x.exception) return this.#fail(x, call, x.body === received);
    const request = this.#requests.get(call)!;
    const write = (): Awaitable<void> =>
      andThen(request.terms!.security.header?.(request.version), (security) =>
        this.#answer(x, call, request, security ?? ""),
      );
    return attempting(
      () => andThen(this.#interceptors.outbound?.(x), write),
      (error) => {
        this.#inlet.log.error("The reply to exchange %s cannot be written: %s", x.id, describe(error));
        // Whatever is wrong with the reply is no fault of the caller's.
        x.exception = error instanceof SoapFault ? error : new Error(messageOf(error), { cause: error });
        return this.#fail(x, call, false);
      },
    );
  }

  async #publish(call: HttpCall): Promise<boolean> {
    const { contract } = await attempting(this.#terms, (error) => {
      this.#inlet.log.warn("The WSDL cannot be had: %s", describe(error));
      throw new HttpRefusal(502, "The WSDL cannot be had now.");
    });
    publish(call, contract, this.#settings.values.publishedEndpointUrl);
    return false;
  }

  #admit(x: Exchange, { operation }: Request): Awaitable<void> {
    const implementor = this.#implementor;
    if (implementor && operation) {
      const parameters = [x.body].flat();
      invocations.set(x, async () => {
        const result = await implementationOf(implementor, operation)(...parameters, x);
        const isOnly = (operation.output?.wrapped ?? operation.output?.parts)?.length === 1;
        x.body = isOnly ? asParameters([result]) : result;
      });
    }
    return this.#interceptors.inbound?.(x);
  }

  #refuse(x: Exchange, call: HttpCall, error: unknown): Awaitable<void> {
    x.exception = error instanceof HttpRefusal ? new SoapFault(error.message, { faultCode: "Client" }) : error;
    const isCallers = x.exception instanceof SoapFault || isValidationError(error);
    this.#inlet.log[isCallers ? "debug" : "error"]("Refused exchange %s: %s", x.id, describe(error));
    return this.#fail(x, call, true);
  }

  #contentOf(x: Exchange, { terms, operation, payload }: Request): Content {
    const output = operation?.output;
    if (terms!.format === "POJO") return { xml: writeParameters(x.body, output!, terms!.unwraps) };
    const content = typeof x.body === "string" && x.body === payload ? { xml: x.body } : writePayload(x, output);
    const isFaulty = content.elements?.[0] !== undefined && isFault(content.elements[0]);
    return operation?.isRpc && !isFaulty ? rpcWrapped(content, output!) : content;
  }

  #answer(x: Exchange, call: HttpCall, request: Request, security: string): Awaitable<void> {
    const { version, operation, addressing } = request;
    const { format, checkLeaving } = request.terms!;
    const isWhole = format === "RAW" || format === "CXF_MESSAGE";
    if (operation ? !operation.output : isNothing(x.body)) return this.#send(x, call, ACCEPTED, null);
    const action = operation?.output!.action ?? `${addressing?.action}Response`;
    const own = (addressing ? replyBlocks(addressing, action) : "") + security;
    if (format === "RAW" && own === "" && !checkLeaving) return this.#send(x, call, undefined, x.body);
    if (isWhole) {
      const { content, version: written } = envelopeFrom(documentOf(x));
      const isFaulty = content[0] !== undefined && isFault(content[0]);
      if (!isFaulty) checkLeaving?.(content, "The reply");
      return this.#send(x, call, isFaulty ? 500 : 200, withBlocks(x, own), soapContentType(written));
    }
    const content = this.#contentOf(x, request);
    const [first] = content.elements ?? [];
    const headers = own + blocksToSend(x, this.#settings.values.relayHeaders ? FROM_BACK_END : undefined);
    if (first && isFault(first)) {
      const fault = faultElement(version, readFault(first)).toString();
      return this.#send(x, call, 500, envelopeAround(version, headers, fault), soapContentType(version));
    }
    checkLeaving?.(elementsIn(content), "The reply");
    return this.#send(x, call, 200, envelopeAround(version, headers, content.xml), soapContentType(version));
  }

  async #fail(x: Exchange, call: HttpCall, bodyIsCallers: boolean): Promise<void> {
    const { version, operation, addressing } = this.#requests.get(call)!;
    await this.#interceptors.outboundFault?.(x);
    const { fault, status, headers } = faultFor(x, operation, bodyIsCallers, this.#settings.values.muteException);
    // What the route had gathered for a reply does not go out with a failure.
    x.headers.clear();
    for (const [name, value] of Object.entries(headers ?? {})) x.headers.set(name, value);
    const blocks = addressing ? replyBlocks(addressing, undefined) : "";
    const envelope = envelopeAround(version, blocks, faultElement(version, fault).toString());
    return this.#send(x, call, status, envelope, soapContentType(version));
  }

  /** A status that the route has set stands over ours. Without one of ours, so does a back end's, as does its type. */
  #send(x: Exchange, call: HttpCall, status: number | undefined, body: unknown, contentType?: string): Awaitable<void> {
    const { headers } = x;
    const isRoutes = headers.has("CamelHttpResponseCode") && headers.sourceOf("CamelHttpResponseCode") === undefined;
    if (status !== undefined && !isRoutes) headers.set("CamelHttpResponseCode", status);
    if (contentType !== undefined) headers.set("Content-Type", contentType);
    headers.delete(HEADER_LIST);
    x.body = body;
    this.#interceptors.logOut?.(`RESP_OUT ${headers.get("CamelHttpResponseCode") ?? 200} (exchange ${x.id})`, body);
    return sendMessage(call.response, x, soapContentType(this.#requests.get(call)!.version));
  }
}

function describe(error: unknown): string {
  return isProblem(error) && error.hint ? `${error.message} ${error.hint}` : messageOf(error);
}
