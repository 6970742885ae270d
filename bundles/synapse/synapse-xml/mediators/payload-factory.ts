import { choice } from "caravanserai";
import { messageOf, type XmlElement } from "caravanserai/internal";
import { parseJson, stringifyJson } from "caravanserai/json";
import type { Exchange, Step } from "caravanserai/routes";
import { escapeAttribute, escapeText, parseDocument } from "caravanserai/xml";
import { step } from "../flow/steps.ts";
import { bodyOf, changeEnvelope, formatOf, isSoap, setBody, setEnvelope, SOAP } from "../message/envelope.ts";
import { compileExpression, Fragment, jsonExpression, type Value } from "../message/expressions.ts";
import { inlineValue } from "../message/inline.ts";
import { xmlToJson } from "../message/json-xml.ts";
import { INLINE_SHORTHAND } from "../message/shorthand.ts";
import { axis2 } from "../message/state.ts";
import { attributesOf, childrenOf, invalid, required, single, type Reading } from "../read/reading.ts";
import { optionalFlag, optionalText, valueAttributes, valueSource } from "../read/values.ts";

type MediaType = "xml" | "json" | "text";
type Argument = { readonly value: (x: Exchange) => Value; readonly literal: boolean };

const PLACEHOLDER = new RegExp(String.raw`(\$\d+|\$ctx:[\w.-]*\w|${INLINE_SHORTHAND.source})`);

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Outside quotes a value is one JSON value, so it can never add members beside itself. */
function asJsonValue(value: Value): string {
  if (value instanceof Fragment)
    return value.kind === "json"
      ? value.text
      : stringifyJson(xmlToJson(parseDocument(`<jsonObject>${value.text}</jsonObject>`).elements[0]!));
  if (value === "") return "null";
  return isJson(value) ? value : JSON.stringify(value);
}

/** How a value is written at the end of `before`, which is the format up to its place. */
function writerAt(before: string, type: MediaType): (value: Value) => string {
  if (type === "text") return String;
  if (type === "json") {
    const inString = (before.replaceAll(/\\./g, "").match(/"/g)?.length ?? 0) % 2 === 1;
    return inString ? (value) => JSON.stringify(String(value)).slice(1, -1) : asJsonValue;
  }
  if (before.lastIndexOf("<![CDATA[") > before.lastIndexOf("]]>"))
    return (value) => String(value).replaceAll("]]>", "]]]]><![CDATA[>");
  if (before.lastIndexOf("<") > before.lastIndexOf(">"))
    return (value) => escapeAttribute(String(value)).replaceAll("'", "&apos;");
  return (value) => (value instanceof Fragment && value.kind === "xml" ? value.text : escapeText(String(value)));
}

/** Fills `$1`, `$2` and so on, `$ctx:NAME` and `${…}`. */
function compileFormat(
  format: string,
  type: MediaType,
  listed: readonly Argument[],
  element: XmlElement,
): (x: Exchange) => string {
  const pieces = format.split(PLACEHOLDER);
  const properties = [...new Set(pieces.filter((piece, position) => position % 2 === 1 && !/^\$\d/.test(piece)))];
  const args = [
    ...listed,
    ...properties.map((name) => ({ literal: false, value: compileExpression(name, element).value })),
  ];
  const writers = pieces.map((piece, position): ((values: readonly Value[]) => string) => {
    if (position % 2 === 0) return () => piece;
    const isProperty = properties.includes(piece);
    const index = isProperty ? listed.length + properties.indexOf(piece) : Number(piece.slice(1)) - 1;
    if (!isProperty && !listed[index])
      throw invalid(
        element,
        `The format has ${piece}, but there ${listed.length === 1 ? "is 1 argument" : `are ${listed.length} arguments`}.`,
      );
    const write = writerAt(
      pieces
        .slice(0, position)
        .filter((_piece, at) => at % 2 === 0)
        .join("1"),
      type,
    );
    return args[index]!.literal ? (values) => write(String(values[index]!)) : (values) => write(values[index]!);
  });
  const fill = (values: readonly Value[]): string => writers.map((write) => write(values)).join("");
  try {
    const sample = fill(args.map(() => "1"));
    if (type === "json") parseJson(sample);
    if (type === "xml" && sample !== "1") parseDocument(sample);
  } catch (error) {
    throw invalid(
      element,
      `The format is not valid. ${messageOf(error)}`,
      type === "xml" ? 'For JSON or text, set "media-type".' : undefined,
    );
  }
  return (x) => fill(args.map(({ value }) => value(x)));
}

function setXml(x: Exchange, xml: string): void {
  const isEnvelope = /^<([\w.-]+:)?Envelope\b/.test(xml) && (xml.includes(SOAP.soap11) || xml.includes(SOAP.soap12));
  if (isEnvelope) setEnvelope(x, parseDocument(xml).elements[0]!, true);
  else if (isSoap(formatOf(x))) changeEnvelope(x, (envelope) => bodyOf(envelope).replaceChildren(parseDocument(xml)));
  else setBody(x, xml, "pox");
}

function readArgument(element: XmlElement): Argument {
  const written = attributesOf(element, {
    ...valueAttributes,
    evaluator: choice(["xml", "json"], { doc: "" }),
    literal: optionalFlag,
    deepCheck: optionalFlag,
  });
  const isBarePath =
    written.evaluator === "json" &&
    written.expression !== undefined &&
    !/json-eval\(|^\s*\$\{/.test(written.expression);
  return {
    literal: written.literal,
    value: isBarePath ? jsonExpression(written.expression!, element).value : valueSource(element, written),
  };
}

export function payloadFactory(element: XmlElement, reading: Reading): Step {
  const { "media-type": type } = attributesOf(element, {
    "media-type": choice(["xml", "json", "text"], { doc: "", default: "xml" }),
    "template-type": choice(["default"], { doc: "" }),
    escapeXmlChars: optionalFlag,
  });
  const children = childrenOf(element, "format", "args");
  const format = required(element, "format", children.format);
  const holder = single(children.args);
  const args = holder ? childrenOf(holder, "arg").arg.map(readArgument) : [];
  const { key } = attributesOf(format, { key: optionalText });
  const stored = key === undefined ? undefined : reading.resource(key, format);
  const inline = stored ? undefined : compileFormat(String(inlineValue(format)), type, args, format);
  return step(element, type, {
    create() {
      const fill = inline ?? compileFormat(stored!().text.trim(), type, args, format);
      return (x) => {
        const body = fill(x);
        if (type === "xml") return setXml(x, body);
        setBody(x, body, type);
        if (type === "json") axis2.set(x, "messageType", undefined);
      };
    },
  });
}
