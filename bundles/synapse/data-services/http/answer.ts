// Answers a caller in its own form, with a result or with WSO2's fault.
import { isProblem } from "caravanserai";
import { isOutage } from "caravanserai/internal";
import { HttpRefusal, replyText } from "caravanserai/http-server";
import type { SqlError } from "caravanserai/jdbc";
import { stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { envelopeAround, faultElement, isSoap, type Fault, type SoapVersion } from "caravanserai/soap";
import { axis2, CALL, formatOf, replyOverHttp, setBody, xmlToJson } from "caravanserai/synapse-xml";
import { isValidationError } from "caravanserai/values";
import { XmlNode } from "caravanserai/xml";
import { NAMESPACE, type Service } from "../model.ts";
import { toJson, toXml, type Output } from "../run/output.ts";
import type { Runner } from "../run/runner.ts";
import { inputOf } from "./requests.ts";

type Form = SoapVersion | "pox" | "json";

/** The SQLSTATE of rows that do not fit in memory. */
const LIMIT_EXCEEDED = "54000";

function formOf(x: Exchange): Form {
  const format = formatOf(x);
  if (isSoap(format)) return format;
  const accepted = CALL.get(x)!.request.headers.accept ?? "";
  if (accepted.includes("application/json")) return "json";
  return format === "json" && !accepted.includes("xml") ? "json" : "pox";
}

function textOf(result: Output, form: Form): string {
  if (form === "json") return toJson(result);
  return form === "pox" ? toXml(result) : envelopeAround(form, "", toXml(result));
}

/** What a database says may quote other people's data, so that goes to the log alone. */
function describe(error: unknown, x: Exchange): [code: string, message: string] {
  if (isOutage(error)) {
    const trouble = error.target === "memoryBudget" ? "The server is busy" : "The database is unavailable";
    return ["CONNECTION_UNAVAILABLE_ERROR", `${trouble} (exchange ${x.id}).`];
  }
  const { sqlState } = Object(error) as Partial<SqlError>;
  if (sqlState === LIMIT_EXCEEDED || (isProblem(error) && error.code === "LIMIT_EXCEEDED"))
    return ["UNKNOWN_ERROR", `The request or its result is too large (exchange ${x.id}).`];
  if (sqlState !== undefined)
    return ["DATABASE_ERROR", `The statement failed with SQLSTATE ${sqlState} (exchange ${x.id}).`];
  if (!isValidationError(error)) return ["UNKNOWN_ERROR", `The request failed (exchange ${x.id}).`];
  return [(error as { faultCode?: string }).faultCode ?? "INCOMPATIBLE_PARAMETERS_ERROR", error.message];
}

function faultOf(error: unknown, x: Exchange, service: Service, requestName: string): Fault {
  const [code, message] = describe(error, x);
  const element = (name: string, ...content: (XmlNode | string)[]): XmlNode =>
    XmlNode.element(name, NAMESPACE, ...content);
  const detail = element(
    "DataServiceFault",
    element("current_request_name", requestName),
    element("nested_exception", message),
    element(
      "source_data_service",
      element("default_namespace", service.defaultNamespace),
      element("data_service_name", service.name),
    ),
    element("ds_code", code),
  );
  return {
    code: { name: code, namespace: NAMESPACE, prefix: "ds" },
    reason: `DS Fault Message: ${message}\nCurrent Request Name: ${requestName}\nDS Code: ${code}\n`,
    detail: [detail],
  };
}

function faultText(fault: Fault, form: Form): string {
  if (isSoap(form)) return envelopeAround(form, "", faultElement(form, fault).toString());
  const element = faultElement("soap11", fault);
  return form === "json" ? stringifyJson(xmlToJson(element)) : element.toString();
}

function reply(x: Exchange, status: number, text: string, form: Form): void {
  setBody(x, text, form);
  axis2.set(x, "HTTP_SC", status);
  replyOverHttp(x);
}

/** A request without a result is left unanswered, and gets 202 when the route ends. */
export async function answer(x: Exchange, service: Service, runner: Runner): Promise<void> {
  const form = formOf(x);
  let requestName = "";
  try {
    const input = inputOf(x, service);
    if (service.requests.has(input.name)) requestName = input.name;
    const text = await runner.run(x, input, (result) => result && textOf(result, form));
    if (text !== undefined) reply(x, 200, text, form);
  } catch (error) {
    if (error instanceof HttpRefusal) return replyText(CALL.get(x)!.response, error.status, error.message);
    reply(x, isOutage(error) ? 503 : 500, faultText(faultOf(error, x, service, requestName), form), form);
    throw error;
  }
}
