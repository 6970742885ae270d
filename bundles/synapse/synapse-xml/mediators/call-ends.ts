// The `source` and `target` of `call`: what is sent in place of the body, and where the reply goes.
import { choice } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import { toText } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { bodyOf, detached } from "caravanserai/soap";
import { copyBody } from "../message/copying.ts";
import { formatOf, formatOfBody, isXml, parseEnvelope, setBody, textOf } from "../message/envelope.ts";
import { compileExpression } from "../message/expressions.ts";
import { Fragment } from "../message/fragment.ts";
import { inlineValue } from "../message/inline.ts";
import { axis2 } from "../message/state.ts";
import { attributesOf, invalid, textIn } from "../read/elements.ts";
import { optionalText } from "../read/values.ts";

function contentOf(element: XmlElement): string {
  const content = textIn(element);
  if (content === "") throw invalid(element, `<${element.name}> needs a property's name or an expression as its text.`);
  return content;
}

function payloadReader(element: XmlElement, type: "property" | "inline" | "custom"): (x: Exchange) => unknown {
  if (type === "inline") {
    const inline = String(inlineValue(element));
    return () => inline;
  }
  const written = contentOf(element);
  return type === "custom" ? compileExpression(written, element).value : (x) => x.properties.get(written);
}

export function readCallSource(element: XmlElement | undefined): ((x: Exchange) => void) | undefined {
  if (!element) return undefined;
  const { type, contentType } = attributesOf(element, {
    type: choice(["body", "property", "inline", "custom"], { doc: "", default: "custom" }),
    contentType: optionalText,
  });
  if (type === "body") return undefined;
  const read = payloadReader(element, type);
  return (x) => {
    const payload = toText(read(x));
    if (payload === "") throw new Error("The source of <call> selects nothing.");
    setBody(x, payload, formatOfBody(payload, contentType));
    axis2.set(x, "messageType", undefined);
    if (contentType !== undefined) x.headers.set("Content-Type", contentType);
  };
}

export function payloadOf(reply: Exchange): unknown {
  const format = formatOf(reply);
  if (format === "json") return new Fragment("json", textOf(reply));
  if (!isXml(format)) return format === "none" ? "" : textOf(reply);
  const [payload] = bodyOf(parseEnvelope(reply)).elements;
  return payload ? detached(payload) : "";
}

/** Given the message before the call, it puts the reply's payload into a property and the body back. */
export function readCallTarget(element: XmlElement | undefined): ((x: Exchange, before: Exchange) => void) | undefined {
  if (
    !element ||
    attributesOf(element, { type: choice(["body", "property"], { doc: "", default: "body" }) }).type === "body"
  )
    return undefined;
  const name = contentOf(element);
  return (x, before) => {
    x.properties.set(name, payloadOf(x));
    copyBody(x, before);
  };
}
