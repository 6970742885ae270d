import { isOutage, isTooLargeToHold, messageOf, readOptions } from "caravanserai/internal";
import {
  DataFormat,
  simpleName,
  toText,
  type Codec,
  type FieldError,
  type RunningSite,
  type Site,
} from "caravanserai/camel-core";
import { contentTypeOf, FORM, isData, isStreamed, Source } from "caravanserai/camel-http";
import { HttpRefusal, type HttpCall } from "caravanserai/http-server";
import { parseJson, stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { parseWithinBudget, sizeOfJson } from "caravanserai/values";
import { firstFitting, JSON_DOCUMENT } from "../media-types.ts";
import { sendInvalid, statusOf } from "../response.ts";
import type { Binding } from "../service.ts";
import { withChecks } from "./checks.ts";
import type { Operation } from "./operations.ts";
import type { Param } from "./options.ts";

const XML_FORMAT = "jacksonxml";
const SHAPES = new Map([
  ["integer", /^-?\d+$/],
  ["int", /^-?\d+$/],
  ["long", /^-?\d+$/],
  ["number", /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i],
  ["boolean", /^(true|false)$/i],
]);

function faultOf({ name, type, required, allowableValues, dataType }: Param, x: Exchange): FieldError[] {
  const value = type === "body" ? x.body : x.headers.get(name);
  if (value === undefined || value === null) return required ? [{ path: name, message: "is required" }] : [];
  const items = type === "body" ? [] : [value].flat().map((item) => toText(item));
  if (allowableValues.length > 0 && items.some((item) => !allowableValues.includes(item)))
    return [{ path: name, message: `must be one of ${allowableValues.join(", ")}` }];
  return items.some((item) => SHAPES.get(dataType)?.test(item) === false)
    ? [{ path: name, message: `must be of type ${dataType}` }]
    : [];
}

/** Asks for the XML data format where the mode may need it. */
export async function xmlFormatOf({ values }: Operation, site: Site): Promise<(() => DataFormat) | undefined> {
  if (values.bindingMode === undefined || values.bindingMode === "off" || values.bindingMode === "json")
    return undefined;
  await site.provide(`dataformat:${XML_FORMAT}`);
  return site.need({ service: DataFormat, filter: `(name=${XML_FORMAT})` });
}

async function xmlCodecOf(operation: Operation, site: RunningSite): Promise<Codec | undefined> {
  const format = (await xmlFormatOf(operation, site))?.();
  const { outType } = operation.values;
  const root =
    outType && "rootName" in (format?.options ?? {})
      ? [["rootName", simpleName(outType).replace("[]", "")] as const]
      : [];
  return format?.create(readOptions(format.options, root, { subject: XML_FORMAT }), site, "marshal");
}

function isEmpty(body: unknown): boolean {
  return isData(body) && (body instanceof Map ? body.size : Object.keys(body).length) === 0;
}

/** Parameters, validation and the conversion of bodies for one operation. */
export async function bindingOf(operation: Operation, site: RunningSite): Promise<Binding> {
  const { values, params, service, path, indent } = operation;
  const { bindingMode = "off", produces, clientRequestValidation } = values;
  const xml = await xmlCodecOf(operation, site);
  const offered =
    produces.length > 0
      ? produces
      : [...(bindingMode === "xml" ? [] : ["application/json"]), ...(xml ? ["application/xml", "text/xml"] : [])];
  const refuseBody = ({ response }: HttpCall, error: unknown): false => {
    if (isTooLargeToHold(error)) throw new HttpRefusal(413, messageOf(error));
    if (isOutage(error)) throw new HttpRefusal(503, "Service Unavailable: memoryBudget is used up.");
    sendInvalid(response, `The body cannot be read: ${messageOf(error)}`, []);
    return false;
  };
  const readXml = async (x: Exchange): Promise<true> => {
    x.body = await xml!.unmarshal!(x);
    return true;
  };
  const binding: Binding = {
    contextLength: service.path.length - (path === "/" && service.path !== "/" ? 0 : path.length),
    before(x, call) {
      const { accept, "content-type": type = "" } = call.request.headers;
      for (const { name, defaultValue } of params)
        if (defaultValue !== undefined && !x.headers.has(name)) x.headers.setFrom(Source.parameter, name, defaultValue);
      if (clientRequestValidation) {
        if (accept && produces.length > 0 && !firstFitting(produces, accept))
          throw new HttpRefusal(406, `The reply can only be ${produces.join(" or ")}.`);
        const faults = params.flatMap((param) => faultOf(param, x));
        if (faults.length > 0) {
          sendInvalid(call.response, "The request's parameters are not valid.", faults);
          return false;
        }
      }
      if (bindingMode === "off" || !call.body || type.startsWith("multipart/")) return true;
      if (xml && (bindingMode === "xml" || type.includes("xml")))
        return readXml(x).catch((error: unknown) => refuseBody(call, error));
      try {
        const isOther = FORM.test(type)
          ? !JSON_DOCUMENT.test(x.text())
          : bindingMode === "auto" && !type.includes("json");
        if (isOther) return true;
        const text = x.text();
        x.body = parseWithinBudget(x, sizeOfJson(text), () => parseJson(text));
        return true;
      } catch (error) {
        return refuseBody(call, error);
      }
    },
    after(x, call) {
      if (values.enableNoContentResponse && isEmpty(x.body)) x.body = null;
      const { body } = x;
      if (
        bindingMode === "off" ||
        body === null ||
        body === undefined ||
        body instanceof Uint8Array ||
        isStreamed(body)
      )
        return;
      if (values.skipBindingOnErrorCode && statusOf(x) >= 300) return;
      const chosen = x.headers.sourceOf("Content-Type") === undefined ? contentTypeOf(x.headers) : undefined;
      const type = chosen ?? firstFitting(offered, call.request.headers.accept ?? "*/*") ?? offered[0]!;
      x.headers.set("Content-Type", type);
      if (type.includes("json") && !(typeof body === "string" && JSON_DOCUMENT.test(body)))
        x.body = stringifyJson(body, indent);
      else if (xml && type.includes("xml") && isData(body))
        return Promise.resolve(xml.marshal!(x)).then((written) => {
          x.body = written;
        });
    },
  };
  return withChecks(binding, operation);
}
