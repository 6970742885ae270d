// Holds an operation's requests and replies to its contract.
import { messageOf } from "caravanserai/internal";
import type { Awaitable, FieldError } from "caravanserai/camel-core";
import { FORM, isData, isStreamed, readForm, readMultipart, type Field } from "caravanserai/camel-http";
import { HttpRefusal, type HttpCall } from "caravanserai/http-server";
import { parseJson, stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { declaredFor, isJson, JSON_DOCUMENT } from "../media-types.ts";
import { MULTIPART } from "../request.ts";
import { sendInvalid, statusOf } from "../response.ts";
import type { Operation } from "../rest/operations.ts";
import type { ApiDocument, ApiOperation, Content, Reply, Schema } from "./document.ts";
import { mapValues } from "./embedding.ts";
import { objectReader, textsOf } from "./fields.ts";
import { headerOf, parameterCheck, replaceHeaders } from "./parameters.ts";
import type { ContractSchemas } from "./schemas.ts";

type BodyCheck = (x: Exchange, type: string) => FieldError[];
type RequestBodyCheck = (x: Exchange, bytes: Buffer, type: string) => Awaitable<FieldError[]>;

const MAX_FIELDS = 100;

function bodyCheck(schema: Schema | undefined, schemas: ContractSchemas): BodyCheck {
  if (schema === undefined) return () => [];
  const check = schemas.compile(schema);
  const types = schemas.typesOf(schema);
  const isStructured = types.includes("object") || types.includes("array") || schemas.propertiesOf(schema).size > 0;
  return (x, type) => {
    try {
      if (isData(x.body) && !(x.body instanceof Uint8Array)) return check(parseJson(stringifyJson(x.body)));
      if (isJson(type)) return check(x.json());
      if (!isStructured) return types.includes("string") && typeof x.body === "string" ? check(x.body) : [];
      // A route reads JSON whatever it is labelled as, so another label must not get it past the schema.
      const text = Buffer.from(x.bytes()).toString().trim();
      if (JSON_DOCUMENT.test(text)) return check(x.json());
      return type.includes("xml") && !x.text().trimStart().startsWith("<") ? [{ path: "", message: "is not XML" }] : [];
    } catch (error) {
      return [{ path: "", message: `cannot be read: ${messageOf(error)}` }];
    }
  };
}

function requestBodyCheck(schema: Schema | undefined, schemas: ContractSchemas): RequestBodyCheck {
  const checkBody = bodyCheck(schema, schemas);
  const names = [...schemas.propertiesOf(schema).keys()];
  if (names.length === 0) return (x, _bytes, type) => checkBody(x, type);
  const check = schemas.compile(schema);
  const read = objectReader(schemas, schema);
  const checkForm = (x: Exchange, fields: readonly Field[], files: readonly Field[] = []): FieldError[] => {
    replaceHeaders(
      x.headers,
      names.map((name) => [name, headerOf(textsOf(fields, name))]),
    );
    return check(read([...fields, ...files]));
  };
  const checkMultipart = (x: Exchange, bytes: Buffer, type: string): FieldError[] => {
    const { fields, attachments } = readMultipart(bytes, type);
    return checkForm(
      x,
      fields,
      attachments.map(({ field, fileName }) => [field, fileName ?? ""]),
    );
  };
  return (x, bytes, type) => {
    if (MULTIPART.test(type)) return checkMultipart(x, bytes, type);
    return FORM.test(type) && !JSON_DOCUMENT.test(bytes.toString())
      ? checkForm(x, readForm(bytes, type))
      : checkBody(x, type);
  };
}

export function requestCheck(
  { parameters = [], requestBody }: ApiOperation,
  schemas: ContractSchemas,
): Operation["checkRequest"] {
  const checkParameters = parameterCheck(parameters, schemas);
  const bodies = mapValues(requestBody?.content ?? {}, (media) => requestBodyCheck(media?.schema, schemas));
  const types = Object.keys(bodies);
  const checkBody = (x: Exchange, { body, request }: HttpCall): Awaitable<FieldError[]> => {
    if (!body?.length) return requestBody?.required ? [{ path: "", message: "is required" }] : [];
    if (types.length === 0) return [];
    const type = request.headers["content-type"] ?? "application/octet-stream";
    const declared = declaredFor(types, type);
    if (declared === undefined) throw new HttpRefusal(415, `The content type must be ${types.join(" or ")}.`);
    return bodies[declared]!(x, body, type);
  };
  return (x, call) => {
    const conclude = (ofBody: readonly FieldError[]): boolean => {
      // The parameters come last, so that no form field replaces one.
      const faults = [
        ...checkParameters(x.headers, call),
        ...ofBody.map(({ path, message }) => ({ path: path || "body", message })),
      ];
      if (faults.length > 0)
        sendInvalid(call.response, "The request does not fit the contract.", faults.slice(0, MAX_FIELDS));
      return faults.length === 0;
    };
    const ofBody = checkBody(x, call);
    return Array.isArray(ofBody) ? conclude(ofBody) : ofBody.then(conclude);
  };
}

function contentCheck(
  content: Content,
  schemas: ContractSchemas,
): (x: Exchange, type: string | undefined) => FieldError[] {
  const bodies = mapValues(content, (media) => bodyCheck(media?.schema, schemas));
  const types = Object.keys(bodies);
  return (x, chosen) => {
    if (types.length === 0) return [];
    if (x.body === null || x.body === undefined) return [{ path: "", message: "is required" }];
    const type = chosen ?? (isData(x.body) ? "application/json" : "text/plain");
    const declared = declaredFor(types, type);
    if (declared === undefined) return [{ path: "Content-Type", message: `must be ${types.join(" or ")}` }];
    return isStreamed(x.body) ? [] : bodies[declared]!(x, type);
  };
}

export function replyCheck(
  { responses = {} }: ApiOperation,
  document: ApiDocument,
  schemas: ContractSchemas,
): Operation["checkReply"] {
  const checkOf = ({ content = {}, headers = {} }: Reply): ReturnType<typeof contentCheck> => {
    const checkContent = contentCheck(content, schemas);
    const required = Object.keys(headers).filter((name) => document.resolve(headers[name])?.required);
    return (x, type) => {
      const missing = required.filter((name) => !x.headers.has(name));
      return [...missing.map((path) => ({ path, message: "is required" })), ...checkContent(x, type)];
    };
  };
  const checks = mapValues(responses, checkOf);
  return (x, type) => {
    const status = String(statusOf(x));
    const check = checks[status] ?? checks[`${status[0]}XX`] ?? checks.default;
    return check ? check(x, type) : [{ path: "status", message: `${status} is not in the contract` }];
  };
}
