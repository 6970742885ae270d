import { simpleName } from "caravanserai/camel-core";
import type { Configured, DataFormatDefinition, ErrorHandlerDefinition } from "caravanserai/routes";
import { invalid, type Report } from "../node.ts";
import type { Share } from "../read/contexts.ts";
import type { BeanDefinition, Value } from "./model.ts";

const HANDLER_CLASSES = new Map<string, ErrorHandlerDefinition["type"]>([
  ["DeadLetterChannelBuilder", "deadLetter"],
  ["DefaultErrorHandlerBuilder", "default"],
  ["NoErrorHandlerBuilder", "none"],
  ["LoggingErrorHandlerBuilder", "default"],
  ["TransactionErrorHandlerBuilder", "default"],
  ["LegacyDeadLetterChannelBuilder", "deadLetter"],
  ["LegacyDefaultErrorHandlerBuilder", "default"],
  ["LegacyNoErrorHandlerBuilder", "none"],
  ["LegacyTransactionErrorHandlerBuilder", "default"],
]);
const FORMAT_CLASSES = new Map([
  ["CsvDataFormat", "csv"],
  ["JacksonDataFormat", "json"],
  ["GsonDataFormat", "json"],
  ["JsonDataFormat", "json"],
  ["XStreamDataFormat", "xstream"],
  ["XmlJsonDataFormat", "xmljson"],
  ["JacksonXMLDataFormat", "jacksonxml"],
  ["JaxbDataFormat", "jaxb"],
  ["SoapJaxbDataFormat", "soap"],
  ["SoapDataFormat", "soap"],
  ["Base64DataFormat", "base64"],
  ["ZipFileDataFormat", "zipFile"],
  ["HL7DataFormat", "hl7"],
  ["PGPDataFormat", "pgp"],
  ["FlatpackDataFormat", "flatpack"],
  ["GzipDataFormat", "gzip"],
  ["GzipDeflaterDataFormat", "gzipDeflater"],
  ["ZipDataFormat", "zip"],
  ["ZipDeflaterDataFormat", "zipDeflater"],
  ["ListJacksonDataFormat", "json"],
  ["StringDataFormat", "string"],
  ["HL7DataFormat", "hl7"],
  ["CryptoDataFormat", "crypto"],
]);
/** The options that a format's constructor takes. */
const FORMAT_ARGUMENTS = new Map([
  ["JacksonDataFormat", ["unmarshalType"]],
  ["ListJacksonDataFormat", ["unmarshalType"]],
  ["GsonDataFormat", ["unmarshalType"]],
  ["JaxbDataFormat", ["contextPath"]],
  ["StringDataFormat", ["charset"]],
  ["CryptoDataFormat", ["algorithm", "key", "cryptoProvider"]],
]);
/** The options of formats that take beans. */
const BEAN_OPTIONS = ["exclusionStrategies", "key", "initVector", "initializationVector", "algorithmParameterSpec"];
const BINDY_CLASSES = new Map([
  ["BindyCsvDataFormat", "Csv"],
  ["BindyFixedLengthDataFormat", "Fixed"],
]);
const POLICY_CLASSES = ["RedeliveryPolicy", "RedeliveryPolicyDefinition"];
const TRANSACTION_PROPERTIES = [
  "transactionManager",
  "transactionTemplate",
  "springTransactionPolicy",
  "rollbackLoggingLevel",
];

function camelClass({ className = "" }: BeanDefinition): string {
  return className.startsWith("org.apache.camel.") ? simpleName(className) : "";
}

/**
 * Error handlers, redelivery policies and data formats written as beans are part of the route model, so that they are
 * checked before anything starts. Returns them, and the beans that remain.
 */
export function takeShares(
  named: ReadonlyMap<string, Value>,
  report: Report,
): { shares: Share[]; remaining: Map<string, Value> } {
  const shares: Share[] = [];
  const remaining = new Map<string, Value>();

  const plain = (value: Value): unknown => {
    if (value.kind === "text") return value.text.trim() || value.text;
    if (value.kind === "data") return value.data;
    if (value.kind === "ref") return value.id;
    if (value.kind === "map") return Object.fromEntries(value.entries.map(([key, item]) => [key, plain(item)]));
    if (value.kind !== "bean") return value.items.map(plain);
    remaining.set(value.bean.id, value);
    return value.bean.id;
  };
  const configured = (bean: BeanDefinition, ...left: string[]): Configured => {
    const kept = [...bean.properties].filter(([name]) => !left.includes(name));
    return {
      options: Object.fromEntries(
        kept.map(([name, value]) => [
          name + (value.kind === "ref" || value.kind === "bean" ? "Ref" : ""),
          plain(value),
        ]),
      ),
      at: bean.at,
    };
  };
  const errorHandler = (bean: BeanDefinition, type: ErrorHandlerDefinition["type"]): ErrorHandlerDefinition => {
    const policy = bean.properties.get("redeliveryPolicy");
    const inline = policy?.kind === "bean" ? policy.bean : undefined;
    if (inline && !POLICY_CLASSES.includes(camelClass(inline)))
      report(invalid(inline.at, `"redeliveryPolicy" takes Camel's RedeliveryPolicy, not ${inline.className}.`));
    const { options, at } = configured(bean, ...TRANSACTION_PROPERTIES, ...(inline ? ["redeliveryPolicy"] : []));
    const { deadLetterRef, failureProcessorRef, ...rest }: Record<string, unknown> = options!;
    if (failureProcessorRef !== undefined) rest.onPrepareFailureRef = failureProcessorRef;
    if (deadLetterRef !== undefined) rest.deadLetterUri = `ref:${deadLetterRef}`;
    if (bean.arguments[0]) rest.deadLetterUri = plain(bean.arguments[0]);
    return { type, options: rest, at, redeliveryPolicy: inline && configured(inline) };
  };
  const bindyFormat = (bean: BeanDefinition, type: string): DataFormatDefinition => {
    const classType = bean.arguments[0] && plain(bean.arguments[0]);
    return { name: "bindy", options: { type, classType, ...configured(bean).options }, at: bean.at };
  };
  const dataFormat = (bean: BeanDefinition, name: string): DataFormatDefinition => {
    const given = bean.arguments.map((value, index) => [FORMAT_ARGUMENTS.get(name)![index]!, value] as const);
    const { options, at } = configured({ ...bean, properties: new Map([...given, ...bean.properties]) });
    const defaults = name === "GsonDataFormat" ? { library: "Gson" } : {};
    return { name: FORMAT_CLASSES.get(name)!, options: { ...defaults, ...options }, at };
  };

  for (const [id, value] of named) {
    const name = value.kind === "bean" ? camelClass(value.bean) : "";
    if (value.kind !== "bean") remaining.set(id, value);
    else if (HANDLER_CLASSES.has(name))
      shares.push({ errorHandlers: { [id]: errorHandler(value.bean, HANDLER_CLASSES.get(name)!) } });
    else if (POLICY_CLASSES.includes(name)) shares.push({ redeliveryPolicies: { [id]: configured(value.bean) } });
    else if (FORMAT_CLASSES.has(name) && isPlain(value.bean))
      shares.push({ dataFormats: { [id]: dataFormat(value.bean, name) } });
    else if (BINDY_CLASSES.has(name) && value.bean.arguments.length <= 1)
      shares.push({ dataFormats: { [id]: bindyFormat(value.bean, BINDY_CLASSES.get(name)!) } });
    else remaining.set(id, value);
  }
  return { shares, remaining };
}

function isPlain(bean: BeanDefinition): boolean {
  const holdsBean = (value: Value): boolean =>
    value.kind === "bean" || value.kind === "ref" || (value.kind === "list" && value.items.some(holdsBean));
  const names = FORMAT_ARGUMENTS.get(camelClass(bean)) ?? [];
  const members = [...bean.properties, ...bean.arguments.map((value, index) => [names[index], value] as const)];
  return members.every(([name, value]) => name !== undefined && (BEAN_OPTIONS.includes(name) || !holdsBean(value)));
}
