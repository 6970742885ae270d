// Calls a SOAP service with a route's message.
import { Problem } from "caravanserai";
import { didYouMean, permanent } from "caravanserai/internal";
import type { Site } from "caravanserai/camel-core";
import { contentTypeOf, Source } from "caravanserai/camel-http";
import { documentOf } from "caravanserai/camel-xpath";
import type { Exchange } from "caravanserai/routes";
import { envelopeAround, isFault, soapActionOf, soapRequestHeaders, type SoapVersion } from "caravanserai/soap";
import { asParameters, isNothing, isValidationError, javaError, unsuitable } from "caravanserai/values";
import type { XmlNode } from "caravanserai/xml";
import { expandedName, keyOf, sameName } from "caravanserai/xml-binding";
import { operationHeader, takeReplyHeaders, type Caller } from "../calls.ts";
import { interceptorsOf, type Interceptors } from "../interceptors.ts";
import { requestBlocks } from "./addressing.ts";
import { isMultipart } from "./attachments.ts";
import type { Contract, Operation } from "./contract.ts";
import { failureFrom } from "./faults.ts";
import {
  blocksToSend,
  elementsIn,
  envelopeFrom,
  FROM_BACK_END,
  FROM_CALLER,
  HEADER_LIST,
  readEnvelope,
  readParameters,
  takeBlocks,
  withBlocks,
  writeParameters,
  writePayload,
  type Content,
  type Envelope,
} from "./messages.ts";
import type { SoapSettings } from "./options.ts";
import { payloadOf } from "./payload.ts";
import { rpcWrapped } from "./server.ts";
import { keyOfRequest, type Terms } from "./terms.ts";

/** A fault comes under 500, or in SOAP 1.2 under 400. */
export const SOAP_CALL = { httpMethod: "POST", okStatusCodeRange: "200-299,400,500" };
const TEXT_IN_MESSAGE = 200;

interface Outgoing {
  readonly operation: Operation | undefined;
  readonly version: SoapVersion;
  /** Absent where the body is the whole envelope. */
  readonly content?: Content;
}

export function namedOperation({ operations }: Contract, name: string, namespace: string | undefined): Operation {
  const inNamespace = operations.filter((one) => one.namespace === (namespace ?? one.namespace));
  // Java's method for the operation `GetPerson` is `getPerson`.
  const found = inNamespace.find((one) => one.name === name) ?? inNamespace.find((one) => keyOf(one.name) === name);
  if (found) return found;
  const names = operations.map((one) => (namespace === undefined ? one.name : expandedName(one)));
  const written = namespace === undefined ? name : expandedName({ name, namespace });
  const hint = didYouMean(written, names) ?? `It has: ${names.join(", ")}.`;
  throw new Problem("OPTION_INVALID", { message: `The service has no operation "${written}".`, hint });
}

export class SoapClient {
  readonly #settings: SoapSettings;
  readonly #terms: Terms;
  readonly #address: string;
  readonly #caller: Caller;
  readonly #interceptors: Interceptors;

  constructor(settings: SoapSettings, terms: Terms, address: string, caller: Caller, site: Site) {
    this.#settings = settings;
    this.#terms = terms;
    this.#address = address.replace(/\/\/[^/@]*@/, "//");
    this.#caller = caller;
    this.#interceptors = interceptorsOf(settings, site);
  }

  async call(x: Exchange): Promise<void> {
    const { outbound, logOut, logIn, inbound } = this.#interceptors;
    const request = this.#caller.request(x);
    await outbound?.(request);
    const outgoing = this.#outgoing(request, this.#namedOperation(x));
    await this.#write(request, outgoing);
    logOut?.(`REQ_OUT POST ${this.#address} (exchange ${x.id})`, request.body);
    await this.#caller.send(request);
    logIn?.(`RESP_IN ${request.headers.get("CamelHttpResponseCode")} (exchange ${x.id})`, request.body);
    await this.#read(request, x, outgoing.operation);
    await inbound?.(x);
  }

  #namedOperation(x: Exchange): Operation | undefined {
    const { contract, format } = this.#terms;
    const { defaultOperationName, defaultOperationNamespace } = this.#settings.values;
    if (!contract || format === "RAW") return undefined;
    // An endpoint with no contract calls every request "invoke".
    const named = operationHeader(x, "Name");
    const isGeneric = named === "invoke" && !contract.operations.some(({ name }) => name === named);
    if (named !== undefined && !isGeneric) {
      const isOwn = x.headers.sourceOf("operationNamespace") === undefined;
      return namedOperation(
        contract,
        named,
        (isOwn ? operationHeader(x, "Namespace") : undefined) ?? defaultOperationNamespace,
      );
    }
    if (defaultOperationName !== undefined)
      return namedOperation(contract, defaultOperationName, defaultOperationNamespace);
    if (contract.operations.length === 1) return contract.operations[0];
    if (format !== "POJO") return undefined;
    throw unsuitable(
      "Nothing says which operation to call.",
      `Set the header operationName, or the option defaultOperationName, to one of: ${contract.operations.map(({ name }) => name).join(", ")}.`,
    );
  }

  /** Where nothing names the operation, its element does. */
  #operationFor(first: XmlNode | undefined, named: Operation | undefined): Operation | undefined {
    const { contract, operations } = this.#terms;
    const operation = named ?? operations.get(keyOfRequest(first))?.[0];
    const wanted = operation?.input.parts[0];
    const fits = operation && (operation.isRpc || (first && wanted ? sameName(first, wanted) : first === wanted));
    if (!contract || fits || this.#settings.values.skipPayloadMessagePartCheck) return operation;
    const expected = (named ? [keyOfRequest(wanted)] : [...operations.keys()]).join(", ");
    throw unsuitable(
      `The payload is ${keyOfRequest(first) || "empty"}, and the service takes ${expected}.`,
      "Check its name and its namespace.",
    );
  }

  #outgoing(request: Exchange, named: Operation | undefined): Outgoing {
    const { format, unwraps, checkLeaving, version = "soap11" } = this.#terms;
    if (format === "RAW") {
      if (checkLeaving) checkLeaving(envelopeFrom(documentOf(request)).content, "The request");
      const head =
        typeof request.body === "string" || Buffer.isBuffer(request.body) ? request.body.slice(0, 2048).toString() : "";
      const isSoap12 = head.includes("/2003/05/soap-envelope") && !head.includes("/soap/envelope/");
      return { operation: undefined, version: isSoap12 || (head === "" && version === "soap12") ? "soap12" : "soap11" };
    }
    if (format === "CXF_MESSAGE") {
      const envelope = envelopeFrom(documentOf(request));
      checkLeaving?.(envelope.content, "The request");
      return { operation: this.#operationFor(envelope.content[0], named), version: envelope.version };
    }
    const written =
      format === "POJO"
        ? { xml: writeParameters(request.body, named!.input, unwraps) }
        : writePayload(request, named?.input);
    const operation = written.elements ? this.#operationFor(written.elements[0], named) : named;
    const content = format === "PAYLOAD" && named?.isRpc ? rpcWrapped(written, named.input) : written;
    checkLeaving?.(elementsIn(content), "The request");
    return { operation, version, content };
  }

  async #write(request: Exchange, { operation, version, content }: Outgoing): Promise<void> {
    const { headers } = request;
    const { addressing, security } = this.#terms;
    const stated = soapActionOf(
      contentTypeOf(headers),
      headers.has("SOAPAction") ? String(headers.get("SOAPAction")) : undefined,
    );
    const isRoutes = headers.has("SOAPAction") && headers.sourceOf("SOAPAction") === undefined;
    const action = isRoutes ? String(headers.get("SOAPAction")).replaceAll('"', "") : (operation?.soapAction ?? stated);
    const to = String(headers.get("CamelHttpUri") ?? this.#address);
    const own =
      (addressing ? requestBlocks(operation?.input.action ?? action ?? "", to) : "") +
      ((await security.header?.(version)) ?? "");
    const relayed = content ? blocksToSend(request, this.#settings.values.relayHeaders ? FROM_CALLER : undefined) : "";
    if (content) request.body = envelopeAround(version, own + relayed, content.xml);
    else if (own !== "") request.body = withBlocks(request, own);
    headers.delete(HEADER_LIST);
    if (headers.sourceOf("Accept") === Source.caller) headers.delete("Accept");
    if (this.#terms.format === "RAW" && isMultipart(request)) return;
    headers.delete("SOAPAction");
    for (const [name, value] of Object.entries(soapRequestHeaders(version, action))) headers.set(name, value);
  }

  /** The service has done its work if it says so, and then another try would do that twice. */
  #unreadable(reply: Exchange, error: unknown): unknown {
    if (!isValidationError(error)) return error;
    const status = Number(reply.headers.get("CamelHttpResponseCode"));
    const start = isMultipart(reply) || isNothing(reply.body) ? "" : reply.bytes().toString("utf8", 0, TEXT_IN_MESSAGE);
    const message = `${this.#address} has answered ${status} with a reply that cannot be used: ${error.message}`;
    const described = Object.assign(javaError("java.io.IOException", message, error), {
      statusCode: status,
      responseBody: start,
    });
    return status < 300 ? permanent(described) : described;
  }

  async #read(reply: Exchange, x: Exchange, operation: Operation | undefined): Promise<void> {
    const { format, security, checkArriving } = this.#terms;
    const status = Number(reply.headers.get("CamelHttpResponseCode"));
    const isEmpty = isNothing(reply.body) || reply.body === "";
    const hasNoReply = status < 300 && (operation ? !operation.output : isEmpty);
    if (hasNoReply && format !== "RAW") return takeReplyHeaders(reply, x);
    if (hasNoReply || (format === "RAW" && !security.check && !checkArriving)) {
      x.body = reply.body;
      return takeReplyHeaders(reply, x);
    }
    try {
      const envelope = readEnvelope(format === "RAW" ? reply.copy() : reply, x);
      const [first] = envelope.content;
      const isFaulty = first !== undefined && isFault(first);
      if (isFaulty && format !== "RAW") await this.#fail(x, failureFrom(first, operation, status));
      if (status >= 300 && !isFaulty)
        throw javaError("java.io.IOException", `${this.#address} has answered ${status} without a fault.`);
      if (!isFaulty) await security.check?.(envelope.blocks, "");
      if (!isFaulty) checkArriving?.(envelope.content, "The reply");
      x.body = this.#bodyOf(reply, envelope, operation);
      takeReplyHeaders(reply, x);
      if (this.#settings.values.relayHeaders) takeBlocks(x, envelope.blocks, FROM_BACK_END);
    } catch (error) {
      throw this.#unreadable(reply, error);
    }
  }

  #bodyOf(reply: Exchange, { root, content }: Envelope, operation: Operation | undefined): unknown {
    const { format, unwraps, reading } = this.#terms;
    if (format === "RAW") return reply.body;
    if (format === "CXF_MESSAGE") return root.toString();
    if (format === "PAYLOAD") return payloadOf(operation?.isRpc ? (content[0]?.elements ?? []) : content, reply.body);
    return operation?.output ? readParameters(content, operation.output, unwraps, reading) : asParameters([]);
  }

  async #fail(x: Exchange, failure: Error): Promise<never> {
    const { inboundFault } = this.#interceptors;
    if (!inboundFault) throw failure;
    const seen = x.copy();
    seen.exception = failure;
    await inboundFault(seen);
    throw seen.exception ?? failure;
  }
}
