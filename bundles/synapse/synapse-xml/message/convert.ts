import type { Exchange } from "caravanserai/routes";
import { bodyOf, faultElement, headerOf, isSoap, makeHeader, newEnvelope, readFault, SOAP } from "caravanserai/soap";
import { appendAll, XmlNode } from "caravanserai/xml";
import {
  formatOf,
  formatOfType,
  isMultipartForm,
  parseEnvelope,
  setBody,
  setMultipartForm,
  setPayload,
  type Format,
} from "./envelope.ts";
import { MULTIPART_FORM } from "./multipart.ts";
import { axis2 } from "./state.ts";

function isFault(node: XmlNode, envelope: XmlNode): boolean {
  return node.name === "Fault" && node.namespace === envelope.namespace;
}

/** Gives the message another form. One that has it already is not touched. */
export function convert(x: Exchange, wanted: Format): void {
  const present = formatOf(x);
  if (present === wanted || wanted === "none" || (present === "none" && !isSoap(wanted))) return;
  const old = parseEnvelope(x);
  const payloads = bodyOf(old).elements;
  if (isSoap(wanted)) {
    const envelope = newEnvelope(
      wanted,
      payloads.map((node) => (isFault(node, old) ? faultElement(wanted, readFault(node)) : node)),
    );
    const blocks = headerOf(old)?.elements ?? [];
    for (const attribute of blocks.flatMap((block) => block.attributes))
      if (attribute.namespace === old.namespace) attribute.namespace = SOAP[wanted];
    if (blocks.length > 0) appendAll(makeHeader(envelope), blocks);
    return setBody(x, envelope.toString(), wanted);
  }
  // Synapse would send the first payload and drop the others.
  const payload =
    payloads.length > 1 ? appendAll(XmlNode.element(wanted === "json" ? "jsonObject" : "Body"), payloads) : payloads[0];
  setPayload(x, payload, wanted);
}

/** False for text and bytes, which a mediator may have written as a form by itself. */
function makeMultipartForm(x: Exchange, type: string): boolean {
  const present = formatOf(x);
  if (present === "text" || present === "binary" || present === "none")
    return isMultipartForm(x) && !type.includes("boundary");
  const [payload] = bodyOf(parseEnvelope(x)).elements;
  if (payload) setMultipartForm(x, payload);
  return payload !== undefined;
}

/** Applies the control `messageType`, and says whether there was one. */
export function applyMessageType(x: Exchange): boolean {
  const written = axis2.get(x, "messageType");
  if (written === undefined) return false;
  const type = String(written);
  if (MULTIPART_FORM.test(type) && makeMultipartForm(x, type)) return true;
  const wanted = formatOfType(type);
  const present = formatOf(x);
  // Text that a mediator has made is often just labelled in this way.
  if (wanted !== "binary" && (present !== "text" || isSoap(wanted))) convert(x, wanted);
  if (present !== "none" && !isSoap(wanted)) x.headers.set("Content-Type", type);
  return true;
}
