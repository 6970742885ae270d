import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import {
  bodyBytes,
  plainValue,
  valueText,
  valueType,
  type Body,
  type Delivery,
  type Message,
  type Value,
} from "caravanserai/activemq-broker";
import { fault } from "./faults.ts";
import type { Input } from "./input.ts";

/** The system attributes that were fixed at sending, by name. */
export const SYSTEM = "sqs.system";
/** The data type and text of the attributes that their property cannot give back, by name. */
const WRITTEN = "sqs.written";
/** With the value `base64`, the body stands for bytes. */
const ENCODING = "contentTransferEncoding";
const MOST_ATTRIBUTES = 10;
/** What XML cannot hold. */
export const FORBIDDEN = /[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u;
const NUMBER = /^[+-]?(\d+(?:\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

export interface Attribute {
  readonly DataType: string;
  readonly StringValue?: string;
  readonly BinaryValue?: string;
}

export type AttributeList = readonly (readonly [name: string, attribute: Attribute])[];

export const md5 = (data: string | Buffer): string => createHash("md5").update(data).digest("hex");
const bytesOf = ({ StringValue, BinaryValue }: Attribute): Buffer =>
  StringValue === undefined ? Buffer.from(BinaryValue!, "base64") : Buffer.from(StringValue);

export function md5OfAttributes(attributes: AttributeList): string | undefined {
  if (attributes.length === 0) return undefined;
  const sized = (bytes: Buffer): Buffer[] => [Buffer.from(bytes.length.toString(16).padStart(8, "0"), "hex"), bytes];
  return md5(
    Buffer.concat(
      attributes
        .toSorted(([one], [other]) => (one < other ? -1 : 1))
        .flatMap(([name, attribute]) => [
          ...sized(Buffer.from(name)),
          ...sized(Buffer.from(attribute.DataType)),
          Buffer.of(attribute.StringValue === undefined ? 2 : 1),
          ...sized(bytesOf(attribute)),
        ]),
    ),
  );
}

export function readAttributes(input: Input): AttributeList {
  if (input.names.length > MOST_ATTRIBUTES)
    throw fault("InvalidParameterValue", `A message may have ${MOST_ATTRIBUTES} attributes.`);
  return input.names.map((name) => {
    const fields = input.object(name);
    const DataType = fields.required("DataType");
    const invalid = (rule: string): Error =>
      fault("InvalidParameterValue", `The message attribute ${name.slice(0, 256)} ${rule}.`);
    if (!/^[\w.-]{1,256}$/.test(name))
      throw invalid("needs a name of up to 256 letters, digits, hyphens, underscores and dots");
    if (!/^(String|Number|Binary)(\..{1,249})?$/.test(DataType))
      throw invalid("must have the DataType String, Number or Binary");
    if (DataType.startsWith("Binary")) return [name, { DataType, BinaryValue: fields.required("BinaryValue") }];
    const StringValue = fields.required("StringValue");
    if (DataType.startsWith("Number") && (StringValue.length > 200 || !NUMBER.test(StringValue)))
      throw invalid("is not a number");
    if (FORBIDDEN.test(StringValue)) throw invalid("has a character that SQS does not allow");
    return [name, { DataType, StringValue }];
  });
}

export function sizeOf(text: string, attributes: AttributeList): number {
  return attributes.reduce(
    (sum, [name, attribute]) => sum + name.length + attribute.DataType.length + bytesOf(attribute).length,
    Buffer.byteLength(text),
  );
}

/** A number that neither a long nor a double holds stays text. */
function valueOf(attribute: Attribute): Value {
  const { DataType, StringValue: text } = attribute;
  if (text === undefined) return bytesOf(attribute);
  if (!DataType.startsWith("Number")) return text;
  if (/^[+-]?\d+$/.test(text))
    return BigInt.asIntN(64, BigInt(text)) === BigInt(text) ? (plainValue(BigInt(text)) as Value) : text;
  const digits = text.replace(/e.*|\D/gi, "").replaceAll(/^0+|0+$/g, "").length;
  return Number.isFinite(Number(text)) && (digits <= 15 || String(Number(text)) === text)
    ? { type: "double", value: Number(text) }
    : text;
}

function attributeOf(value: Value): Attribute {
  if (Buffer.isBuffer(value)) return { DataType: "Binary", BinaryValue: value.toString("base64") };
  const StringValue = valueText(value);
  return {
    DataType:
      valueType(value) !== "string" && valueType(value) !== "char" && NUMBER.test(StringValue) ? "Number" : "String",
    StringValue,
  };
}

export function contentOf(
  text: string,
  attributes: AttributeList,
): Pick<Message, "body" | "properties"> & { extras: Map<string, Value> } {
  if (FORBIDDEN.test(text))
    throw fault(
      "InvalidMessageContents",
      `The body has a character that SQS does not allow. Send it in Base64, with the attribute ${ENCODING}=base64.`,
    );
  const properties = new Map(attributes.map(([name, attribute]) => [name, valueOf(attribute)]));
  const written = new Map<string, Value>();
  for (const [name, { DataType, StringValue }] of attributes) {
    const plain = attributeOf(properties.get(name)!);
    if (plain.DataType !== DataType || plain.StringValue !== StringValue)
      written.set(name, [DataType, StringValue ?? null]);
  }
  const body: Body =
    properties.get(ENCODING) === "base64"
      ? { kind: "bytes", data: Buffer.from(text, "base64") }
      : { kind: "text", data: text };
  if (body.kind === "bytes" && body.data.toString("base64") !== text)
    throw fault("InvalidMessageContents", `With ${ENCODING}=base64 the body must be padded Base64 on one line.`);
  if (body.kind === "bytes") properties.delete(ENCODING);
  return { body, properties, extras: new Map(written.size > 0 ? [[WRITTEN, written]] : []) };
}

/** `All`, a name, or a prefix followed by `.*`. */
function isAsked(name: string, asked: readonly string[]): boolean {
  return asked.some(
    (one) => one === "All" || one === name || (one.endsWith("*") && name.startsWith(one.replace(/\.?\*$/, ""))),
  );
}

export function receivedForm(
  { message, count }: Delivery,
  handle: string,
  askedSystem: readonly string[],
  asked: readonly string[],
): object {
  const { body, extras } = message;
  const bytes = bodyBytes(body);
  const sent = extras?.get(SYSTEM) as ReadonlyMap<string, Value> | undefined;
  const text = isUtf8(bytes) && !(sent && body.kind === "bytes") ? bytes.toString() : undefined;
  const plain = text !== undefined && !FORBIDDEN.test(text);
  const written = extras?.get(WRITTEN) as ReadonlyMap<string, [string, string | null]> | undefined;
  const attributes = [...message.properties]
    .filter(([name, value]) => value !== null && isAsked(name, asked) && (plain || name !== ENCODING))
    .map(([name, value]): [string, Attribute] => {
      const [DataType, StringValue] = written?.get(name) ?? [];
      return [name, { ...attributeOf(value), ...(DataType && { DataType }), ...(StringValue && { StringValue }) }];
    });
  if (!plain) attributes.push([ENCODING, { DataType: "String", StringValue: "base64" }]);
  const system = Object.entries({
    SentTimestamp: String(message.timestamp),
    ApproximateReceiveCount: String(count),
    MessageGroupId: message.groupId,
    ...Object.fromEntries(sent ?? []),
  }).filter(([name]) => isAsked(name, askedSystem));
  const Body = plain ? text : bytes.toString("base64");
  return {
    MessageId: message.id,
    ReceiptHandle: handle,
    Body,
    MD5OfBody: md5(Body),
    Attributes: system.length > 0 ? Object.fromEntries(system) : undefined,
    MessageAttributes: attributes.length > 0 ? Object.fromEntries(attributes) : undefined,
    MD5OfMessageAttributes: md5OfAttributes(attributes),
  };
}
