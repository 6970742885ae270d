// How `iterate` takes a message apart.
import type { XmlElement } from "caravanserai/internal";
import { stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import { bodyOf, isSoap } from "caravanserai/soap";
import { removeAll } from "caravanserai/xml";
import { formatOf, parseEnvelope, setBody, setEnvelope } from "../message/envelope.ts";
import { compileExpression, nodesOf, type SynapseExpression } from "../message/expressions.ts";
import { Fragment } from "../message/fragment.ts";
import { copyOf } from "../message/json-xml.ts";
import { invalid } from "../read/elements.ts";
import { changeJson, PLAIN_PATH } from "./enrich.ts";

/** Turns a copy of the whole message into one part, when that part's turn has come. */
export type Filler = (part: Exchange) => void;

export function listPathOf({ jsonPath = "" }: SynapseExpression): string {
  return jsonPath.replace(/\.?\[\*\]$|\.\*$/, "");
}

/** With an `attachPath`, each item stands there in what is left of the message without the list. */
function jsonParts(x: Exchange, expression: SynapseExpression, attachPath: string | undefined): Filler[] {
  const items = [expression.select(x) ?? []].flat().map((item) => stringifyJson(item));
  if (attachPath === undefined || items.length === 0) return items.map((item) => (part) => setBody(part, item, "json"));
  const rest = x.copy();
  const listPath = listPathOf(expression);
  if (PLAIN_PATH.test(listPath) && /\w/.test(listPath))
    changeJson(rest, listPath, listPath === attachPath ? "replace" : "remove", "");
  return items.map((item) => (part) => {
    part.body = rest.body;
    changeJson(part, attachPath, "replace", new Fragment("json", item));
  });
}

/** Each part has the message's SOAP headers. */
function xmlParts(x: Exchange, expression: SynapseExpression, attachPath: SynapseExpression | undefined): Filler[] {
  const wasSoap = isSoap(formatOf(x));
  const envelope = parseEnvelope(x);
  const selected = nodesOf(expression.select(x, envelope));
  if (selected.length === 0) return [];
  const items = selected.map((node) => copyOf(node));
  const spot = attachPath ? nodesOf(attachPath.select(x, envelope))[0] : bodyOf(envelope).replaceChildren();
  if (!spot) throw new Error("The attachPath of <iterate> selects nothing.");
  if (attachPath) removeAll(selected);
  return items.map((item) => (part) => {
    spot.append(item);
    setEnvelope(part, envelope, wasSoap);
    item.remove();
  });
}

interface Selection {
  readonly expression: string;
  readonly preservePayload: boolean;
  readonly attachPath: string | undefined;
}

export function readParts(element: XmlElement, written: Selection): (x: Exchange) => Filler[] {
  const expression = compileExpression(written.expression, element);
  const isJson = expression.jsonPath !== undefined;
  const parent = isJson ? `json-eval(${listPathOf(expression)})` : `(${written.expression})/..`;
  const attachPath = written.preservePayload ? compileExpression(written.attachPath ?? parent, element) : undefined;
  if (!isJson) return (x) => xmlParts(x, expression, attachPath);
  if (attachPath && !PLAIN_PATH.test(attachPath.jsonPath ?? "?"))
    throw invalid(element, "For JSON, attachPath must be a plain path, such as json-eval($.order.line).");
  return (x) => jsonParts(x, expression, attachPath?.jsonPath);
}
