import { choice } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { Processor } from "caravanserai/camel-core";
import { parseJson } from "caravanserai/json";
import type { Exchange, Step } from "caravanserai/routes";
import { bodyOf, isEnvelope, isSoap } from "caravanserai/soap";
import { parseWithinBudget, sizeOfJson, validationError } from "caravanserai/values";
import { XmlNode } from "caravanserai/xml";
import { directory } from "../directory.ts";
import { step } from "../flow/steps.ts";
import {
  envelopeOf,
  formatOf,
  isXml,
  parseEnvelope,
  readingMessage,
  setBody,
  setEnvelope,
  textOf,
} from "../message/envelope.ts";
import { dynamicPart } from "../message/expressions.ts";
import { Fragment } from "../message/fragment.ts";
import { axis2 } from "../message/state.ts";
import { attributesOf, invalid, unsupported } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalText, requiredText } from "../read/values.ts";
import { csvReader, xmlReader } from "./input.ts";
import { schemaInSource } from "./interfaces.ts";
import { functionMapping, scriptMapping, typeScriptMapping, type Mapping } from "./mappings.ts";
import { csvWriter, jsonOfResult, xmlWriter } from "./output.ts";
import { readSchema, type Schema } from "./schema.ts";

const MESSAGE_TYPES = { JSON: "application/json", XML: "application/xml", CSV: "text/plain" } as const;
type DataType = keyof typeof MESSAGE_TYPES;

/** Its records, its rows and what they are mapped to are in memory at once. */
const CSV_WEIGHT = 6;

const ATTRIBUTES = {
  config: requiredText("Names the mapping."),
  inputSchema: requiredText("Names the schema of the input."),
  outputSchema: requiredText("Names the schema of the output."),
  inputType: optionalText,
  outputType: optionalText,
  xsltStyleSheet: optionalText,
  target: choice(["body", "variable"], { doc: "" }),
  targetVariable: { ...optionalText, aliases: ["target-variable"] },
};

interface Loaded {
  readonly mapping: Mapping;
  readonly input: Schema;
  readonly output: Schema;
}

function readJson(x: Exchange): unknown {
  if (formatOf(x) !== "json") throw validationError("The mapping takes JSON, and the message holds none.");
  const text = textOf(x);
  return parseWithinBudget(x, sizeOfJson(text), () => readingMessage(() => parseJson(text)));
}

function payloadOf(x: Exchange): XmlNode {
  const [payload] = bodyOf(envelopeOf(x)).elements;
  if (!payload) throw validationError("The message holds nothing to map.");
  return payload;
}

function readerOf(type: DataType, schema: Schema): (x: Exchange) => unknown {
  if (type === "JSON") return readJson;
  if (type === "CSV") {
    const read = csvReader(schema);
    return (x) => {
      const text = isXml(formatOf(x)) ? payloadOf(x).text : textOf(x);
      return parseWithinBudget(x, { subject: "The CSV", bytes: text.length, weight: CSV_WEIGHT }, () => read(text));
    };
  }
  const read = xmlReader(schema);
  return schema.title.endsWith(":Envelope") ? (x) => read(envelopeOf(x)) : (x) => read(payloadOf(x));
}

/** A SOAP message keeps its headers. */
function setXml(x: Exchange, root: XmlNode): void {
  if (isEnvelope(root)) return setEnvelope(x, root, true);
  if (!isSoap(formatOf(x))) return setBody(x, root.toString(), "pox");
  const envelope = parseEnvelope(x);
  const body = bodyOf(envelope);
  body.replaceChildren(...body.elements.slice(1), root);
  setEnvelope(x, envelope);
}

function writerOf(type: DataType, schema: Schema): (x: Exchange, result: object) => void {
  if (type === "JSON") return (x, result) => setBody(x, jsonOfResult(result), "json");
  if (type === "CSV") {
    const write = csvWriter();
    return (x, result) => setBody(x, write(result), "text");
  }
  const write = xmlWriter(schema);
  return (x, result) => setXml(x, write(result));
}

function dataType(written: string | undefined, name: string, element: XmlElement): DataType {
  const type = written?.toUpperCase() ?? "";
  if (Object.hasOwn(MESSAGE_TYPES, type)) return type as DataType;
  throw invalid(element, `<datamapper> needs "${name}", itself or in its schema: JSON, XML or CSV.`);
}

function variablesOf(x: Exchange): object {
  const plain = (value: unknown): unknown => {
    if (value instanceof Fragment && value.kind === "json") return parseJson(value.text);
    return value instanceof Fragment || value instanceof XmlNode ? value.toString() : value;
  };
  return Object.fromEntries(Array.from(x.variables, ([name, value]) => [name, plain(value)]));
}

export function datamapper(element: XmlElement, reading: Reading): Step {
  const written = attributesOf(element, ATTRIBUTES);
  const { config, inputSchema, outputSchema, target, targetVariable } = written;
  if ([config, inputSchema, outputSchema].some((key) => dynamicPart(key, element)))
    throw unsupported(element, "Choose among mappings with <switch>.", "A mapping that an expression names");
  if ((target === "variable") !== (targetVariable !== undefined))
    throw invalid(element, 'target="variable" and "targetVariable" go together.');
  reading.ignore(element, "xsltStyleSheet", "the mapping that it was generated from is run");
  // A project holds the source, and an archive what was built from it.
  const sourceKey = config.replace(/\.dmc$/, ".ts");
  const hasSource = reading.holds(sourceKey) || directory.find("localEntry", sourceKey) !== undefined;
  const isTypeScript = sourceKey.endsWith(".ts") && hasSource;
  const keys = isTypeScript ? [sourceKey] : [config, inputSchema, outputSchema];
  const resources = keys.map((key) => reading.resource(key, element));

  function load(): Loaded {
    const [code, ...schemas] = resources.map((read, index) => ({ path: keys[index]!, ...read() }));
    const { text, path } = code!;
    const [input, output] = (["inputType", "outputType"] as const).map((side, index) =>
      isTypeScript ? schemaInSource(text, path, side) : readSchema(schemas[index]!.text, schemas[index]!.path, side),
    ) as [Schema, Schema];
    if (isTypeScript) return { input, output, mapping: typeScriptMapping(path) };
    return { input, output, mapping: target ? functionMapping(text, path) : scriptMapping(text, path, input, output) };
  }

  function create(): Processor {
    const { mapping, input, output } = load();
    const inputType = dataType(written.inputType ?? input.format, "inputType", element);
    const outputType = dataType(written.outputType ?? output.format, "outputType", element);
    if (target && (inputType !== "JSON" || outputType !== "JSON"))
      throw unsupported(element, 'Leave "target" out, and the body is mapped.', '"target" with XML or CSV');
    const read = readerOf(inputType, input);
    const write = writerOf(outputType, output);
    return (x) => {
      const given = mapping(read(x), x, target && variablesOf(x));
      const result = target && typeof given === "string" ? parseJson(given) : given;
      if (typeof result !== "object" || result === null) throw new Error(`The mapping ${config} gives no object.`);
      if (targetVariable !== undefined) {
        x.variables.set(targetVariable, new Fragment("json", jsonOfResult(result)));
        return;
      }
      const wasSoap = isSoap(formatOf(x));
      write(x, result);
      // The result leaves without an envelope, unless the flow asks for one later.
      axis2.set(x, "messageType", wasSoap || isSoap(formatOf(x)) ? MESSAGE_TYPES[outputType] : undefined);
      axis2.set(x, "ContentType", undefined);
    };
  }

  return step(element, config, { prepare: () => keys.every((key) => reading.holds(key)) && create(), create });
}
