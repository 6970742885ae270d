import { stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import type { XmlNode } from "caravanserai/xml";
import { replacePayload } from "../mediators/payload-factory.ts";
import { formatOf } from "../message/envelope.ts";
import { Fragment } from "../message/fragment.ts";
import { axis2, REWRITTEN } from "../message/state.ts";
import type { Result } from "./connector.ts";

export function jsonResult(content: unknown): Result {
  return { payload: new Fragment("json", stringifyJson(content)) };
}

/** The older connectors put XML into the message and leave its type alone, so a caller who has sent JSON gets JSON. */
export function setXmlResult(x: Exchange, result: XmlNode): void {
  const type = axis2.get(x, "messageType") ?? (formatOf(x) === "json" ? "application/json" : undefined);
  replacePayload(x, result.toString(), "xml");
  if (type !== undefined) axis2.set(x, "messageType", type);
}

/** Makes a file or an attachment the body. */
export function setContent(x: Exchange, content: unknown, contentType: string): void {
  x.body = content;
  x.headers.set("Content-Type", contentType);
  for (const name of ["NO_ENTITY_BODY", "messageType", "ContentType"]) axis2.set(x, name, undefined);
  REWRITTEN.set(x, true);
}
