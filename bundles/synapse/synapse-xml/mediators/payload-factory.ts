import { choice, type Place } from "caravanserai";
import { messageOf, type XmlElement } from "caravanserai/internal";
import { parseJson, stringifyJson } from "caravanserai/json";
import type { Exchange, Step } from "caravanserai/routes";
import { bodyOf, isSoap, SOAP } from "caravanserai/soap";
import { permanent } from "caravanserai/values";
import { escapeAttribute, escapeText, parseDocument } from "caravanserai/xml";
import { step } from "../flow/steps.ts";
import { libraryOf } from "../libraries/library.ts";
import { changeEnvelope, formatOf, formatOfType, isXml, setBody, setEnvelope } from "../message/envelope.ts";
import { compileExpression, jsonExpression, type SynapseExpression } from "../message/expressions.ts";
import { Fragment, literalValue, readJson, type Value } from "../message/fragment.ts";
import { inlineValue } from "../message/inline.ts";
import { JSON_NUMBER, jsonToXml, xmlToJson } from "../message/json-xml.ts";
import { INLINE_EXPRESSION, INLINE_SHORTHAND } from "../message/shorthand.ts";
import { axis2 } from "../message/state.ts";
import { attributesOf, childrenOf, invalid, required, single } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalFlag, optionalText, valueAttributes, valueSource } from "../read/values.ts";
import { freeMarkerFormat } from "./freemarker.ts";

type MediaType = "xml" | "json" | "text";
type Warn = (message: string, hint: string | undefined) => void;

interface Argument {
  readonly value: (x: Exchange) => Value;
  readonly isJsonPath: boolean;
  /** It goes in as text, whatever it is. */
  readonly literal: boolean;
}

const PLACEHOLDER = new RegExp(String.raw`(\$\d+|\$ctx:[\w.-]*\w|${INLINE_SHORTHAND.source})`);
const FREEMARKER_MARKUP = /<#--[^]*?-->|<#(?:"[^"]*"|[^">])*>|\$\{[^{}]*\}/g;
const JSON_START = /[{["tnf\d-]/;
const COMPLETE_MARKUP = /<!--[^]*?-->|<!\[CDATA\[[^]*?\]\]>|<\?[^]*?\?>|<(?![!?])(?:[^>"']|"[^"]*"|'[^']*')*>/g;

/** Outside quotes a value is one JSON value. Text may stand for a number or a truth value, and never for more. */
function asJsonValue(value: Value): string {
  if (value instanceof Fragment)
    return value.kind === "json"
      ? value.text
      : stringifyJson(xmlToJson(parseDocument(`<jsonObject>${value.text}</jsonObject>`).elements[0]!));
  if (value === "") return "null";
  return JSON_NUMBER.test(value.trim()) || /^(true|false|null)$/.test(value.trim()) ? value : JSON.stringify(value);
}

/** As in WSO2's Synapse, JSON becomes elements only where a JSON path has selected it. */
function asXmlContent(value: Value, { isJsonPath }: Argument): string {
  if (value instanceof Fragment && value.kind === "xml") return value.text;
  if (value instanceof Fragment && isJsonPath) return jsonToXml(readJson(value.text)).elements.join("");
  return escapeText(String(value));
}

function endsInString(json: string): boolean {
  return (json.replaceAll(/\\./g, "").match(/"/g)?.length ?? 0) % 2 === 1;
}

/** How a value is written at the end of `before`, which is the format up to its place. */
function writerAt(before: string, type: MediaType, element: XmlElement): (value: Value, argument: Argument) => string {
  if (type === "text") return (value) => String(value);
  if (type === "json") {
    if (endsInString(before)) return (value) => JSON.stringify(String(value)).slice(1, -1);
    // A connector builds its JSON as text, and takes it so in its parameters.
    return libraryOf(element)
      ? (value) => asJsonValue(typeof value === "string" ? literalValue(value) : value)
      : asJsonValue;
  }
  const [open] = /<[^]*/.exec(before.replaceAll(COMPLETE_MARKUP, "")) ?? [];
  if (open === undefined) return asXmlContent;
  if (open.startsWith("<![CDATA[")) return (value) => `]]>${escapeText(String(value))}<![CDATA[`;
  if (open.startsWith("<!--")) return () => "";
  if (/^<[^!?]/.test(open) && /["']/.test(open.replaceAll(/"[^"]*"|'[^']*'/g, "")))
    return (value) => escapeAttribute(String(value)).replaceAll("'", "&apos;");
  throw invalid(element, "A value can go into an element's text or an attribute, not into a name or other markup.");
}

function argumentOf({ value, jsonPath }: SynapseExpression, literal = false): Argument {
  return { value, isJsonPath: jsonPath !== undefined, literal };
}

/** For a format that is nothing but a value. */
function oneElement(xml: string): string {
  if (parseDocument(`<all>${xml}</all>`).elements[0]!.elements.length === 1) return xml;
  throw new Error('The payload is not one XML element. To read text as XML, set it as a property of type "OM".');
}

/** WSO2 does not read a JSON payload. It goes by the first character that could start a value, and a few patterns. */
function passesForJson(text: string): boolean {
  const [start] = JSON_START.exec(text) ?? [];
  if (start === undefined) return text === "";
  return start === "{" || start === "[" || /^(?:"[^]*"|true|false|null|-?\d+(?:\.\d+)?)$/.test(text);
}

/** WSO2 deploys any JSON format, so flows there depend on formats with slips. */
function checkFormat(sample: string, type: MediaType, element: XmlElement, warn: Warn): void {
  try {
    if (type === "json" && sample !== "") parseJson(sample);
    if (type === "xml" && sample !== "1") parseDocument(sample);
  } catch (error) {
    if (type === "xml")
      throw invalid(element, `The format is not valid. ${messageOf(error)}`, 'For JSON or text, set "media-type".');
    if (passesForJson(sample.trim()))
      warn(`The format is sent as it is written, and is not JSON. ${messageOf(error)}`, invisibleIn(sample));
    else
      warn(
        `The format is not JSON, so a message that reaches it fails, as in WSO2. ${messageOf(error)}`,
        invisibleIn(sample) ?? 'Put braces around the members of an object, or set media-type="text".',
      );
  }
}

/** As in WSO2, a GET or a DELETE gets past words in which no value starts. Only a JSON body is replaced by them. */
function failUnlessJson(text: string, x: Exchange, { at }: XmlElement): string {
  if (passesForJson(text)) return text;
  const isBodiless = /^(GET|DELETE)$/.test(String(axis2.get(x, "HTTP_METHOD")));
  if (isBodiless && !JSON_START.test(text)) return formatOf(x) === "json" ? text : "";
  throw permanent(new Error(`The format at ${at.file}:${at.line} does not give JSON.`));
}

/** Such characters come along when a format is pasted from a web page. */
function invisibleIn(json: string): string | undefined {
  const [found] = /[^\S \t\r\n]|\p{Cf}/u.exec(json.replaceAll(/"(?:[^"\\]|\\.)*"/g, "")) ?? [];
  const code = found?.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0");
  return code && `Remove the invisible character U+${code}.`;
}

/** Fills `$1`, `$2` and so on, `$ctx:NAME` and `${…}`. */
function compileFormat(
  format: string,
  type: MediaType,
  listed: readonly Argument[],
  element: XmlElement,
  warn: Warn,
  placeholder = PLACEHOLDER,
): (x: Exchange) => string {
  const pieces = format.split(placeholder);
  const properties = [...new Set(pieces.filter((piece, position) => position % 2 === 1 && !/^\$\d/.test(piece)))];
  const args = [...listed, ...properties.map((name) => argumentOf(compileExpression(name, element)))];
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
      element,
    );
    const argument = args[index]!;
    return (values) => write(argument.literal ? String(values[index]) : values[index]!, argument);
  });
  const fill = (values: readonly Value[]): string => writers.map((write) => write(values)).join("");
  const sample = fill(args.map(() => "1"));
  checkFormat(sample, type, element, warn);
  const filled = (x: Exchange): string => fill(args.map(({ value }) => value(x)));
  if (type === "json" && !passesForJson(sample.trim())) return (x) => failUnlessJson(filled(x).trim(), x, element);
  return type === "xml" && !format.startsWith("<") ? (x) => oneElement(filled(x)) : filled;
}

/** An argument has one text for the whole template, so text is escaped as for a string or an element. */
function argumentText(argument: Argument, type: MediaType): (x: Exchange) => string {
  return (x) => {
    const given = argument.value(x);
    const value = argument.literal ? String(given) : given;
    if (type === "text") return String(value);
    if (type === "xml") return asXmlContent(value, argument);
    const json = typeof value === "string" && !argument.literal ? literalValue(value) : value;
    return json instanceof Fragment ? asJsonValue(json) : JSON.stringify(json).slice(1, -1);
  };
}

/** Whether the template puts the argument only between quotes, where JSON must be escaped like any other text. */
function isQuotedIn(template: string, index: number): boolean {
  const pieces = template.split(new RegExp(String.raw`\$\{\s*args\.arg${index + 1}\s*\}`));
  const before = (place: number): string => pieces.slice(0, place).join("").replaceAll(FREEMARKER_MARKUP, "");
  const isRead = new RegExp(String.raw`\barg${index + 1}\)?\?eval`).test(template);
  return !isRead && pieces.length > 1 && pieces.every((_piece, place) => place === 0 || endsInString(before(place)));
}

function startOfText({ at, text }: XmlElement): Place {
  const skipped = text.slice(0, text.search(/\S/)).split("\n").length - 1;
  return { file: at.file, line: (at.line ?? 1) + skipped };
}

function compileTemplate(
  template: string,
  at: Place,
  type: MediaType,
  args: readonly Argument[],
  element: XmlElement,
  reading: Reading,
): (x: Exchange) => string {
  const texts = args.map((argument, index) =>
    argumentText(type === "json" && isQuotedIn(template, index) ? { ...argument, literal: true } : argument, type),
  );
  const fill = freeMarkerFormat(template, at, type, texts, reading);
  if (type === "json") return (x) => failUnlessJson(fill(x), x, element);
  return type === "xml" ? (x) => String(parseDocument(fill(x), "The filled template").elements[0]) : fill;
}

function setXml(x: Exchange, xml: string): void {
  const isEnvelope = /^<([\w.-]+:)?Envelope\b/.test(xml) && (xml.includes(SOAP.soap11) || xml.includes(SOAP.soap12));
  if (isEnvelope) setEnvelope(x, parseDocument(xml).elements[0]!, true);
  else if (isSoap(formatOf(x))) changeEnvelope(x, (envelope) => bodyOf(envelope).replaceChildren(parseDocument(xml)));
  else setBody(x, xml, "pox");
}

/**
 * What was set for the payload before does not hold for the new one. A kind of XML stays the kind that XML is sent as.
 */
function forgetOldType(x: Exchange, type: MediaType): void {
  const keeps = type === "xml" && isXml(formatOfType(String(axis2.get(x, "messageType") ?? "application/xml")));
  for (const name of keeps ? ["NO_ENTITY_BODY"] : ["NO_ENTITY_BODY", "messageType", "ContentType"])
    if (axis2.get(x, name) !== undefined) axis2.set(x, name, undefined);
}

export function replacePayload(x: Exchange, body: string, type: MediaType): void {
  if (type === "xml") setXml(x, body);
  else setBody(x, body, type);
  forgetOldType(x, type);
}

function warnerAt(element: XmlElement, reading: Reading): Warn {
  return (message, hint) => reading.warn(element, message, "SYNAPSE_INVALID", hint);
}

/** For a connector's body, in which only `${…}` is filled. */
export function inlinePayload(
  format: string,
  type: MediaType,
  element: XmlElement,
  reading: Reading,
): (x: Exchange) => void {
  const fill = compileFormat(format, type, [], element, warnerAt(element, reading), INLINE_EXPRESSION);
  return (x) => replacePayload(x, fill(x), type);
}

function readArgument(element: XmlElement): Argument {
  const written = attributesOf(element, {
    ...valueAttributes,
    evaluator: choice(["xml", "json"], { doc: "" }),
    literal: optionalFlag,
  });
  const { expression, evaluator, literal } = written;
  if (expression === undefined || written.value)
    return { value: valueSource(element, written), isJsonPath: false, literal };
  const isBarePath = evaluator === "json" && !/json-eval\(|^\s*\$\{/.test(expression);
  return argumentOf((isBarePath ? jsonExpression : compileExpression)(expression, element), literal);
}

export function payloadFactory(element: XmlElement, reading: Reading): Step {
  const { "media-type": type, "template-type": language } = attributesOf(element, {
    "media-type": choice(["xml", "json", "text"], { doc: "", default: "xml" }),
    "template-type": choice(["default", "freemarker"], { doc: "" }),
  });
  const children = childrenOf(element, "format", "args");
  const format = required(element, "format", children.format);
  const holder = single(children.args);
  const args = holder ? childrenOf(holder, "arg").arg.map(readArgument) : [];
  const { key } = attributesOf(format, { key: optionalText });
  const stored = key === undefined ? undefined : reading.resource(key, format);
  const report = warnerAt(format, reading);
  const compile = (text: string, warn: Warn): ((x: Exchange) => string) =>
    language === "freemarker"
      ? compileTemplate(text, key === undefined ? startOfText(format) : { file: key }, type, args, format, reading)
      : compileFormat(text, type, args, format, warn);
  const inline = stored ? undefined : compile(String(inlineValue(format)), report);
  if (language === "freemarker" && key !== undefined && reading.holds(key)) compile(stored!().text, report);
  return step(element, type, {
    create(site) {
      const log: Warn = (message, hint = "") => site.log.warn("%s: %s %s", key, message, hint);
      const fill = inline ?? compile(stored!().text.trim(), log);
      return (x) => replacePayload(x, fill(x), type);
    },
  });
}
