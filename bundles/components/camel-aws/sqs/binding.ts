// Between a message of SQS and an exchange.
import type { Message, MessageAttributeValue } from "@aws-sdk/client-sqs";
import { isSteeringHeader } from "caravanserai/delivery";
import type { Exchange } from "caravanserai/routes";
import { isNumeric, toText } from "caravanserai/values";

export const GROUP_PROPERTY = "CamelAwsMessageGroupId";
/** The values of `Headers.sourceOf` that travel: the route's own headers, and an HTTP call's parameters. */
const TRAVELLING = new Set([undefined, "parameter", "path"]);

function isInternal(name: string): boolean {
  return isSteeringHeader(name) || /^JMS/i.test(name);
}

function valueOf({ DataType = "", StringValue, BinaryValue }: MessageAttributeValue): unknown {
  if (BinaryValue) return Buffer.from(BinaryValue);
  // That is how Camel writes one.
  if (DataType === "Number.Boolean") return StringValue === "1";
  // A number that would lose digits stays text.
  const isExact = DataType.startsWith("Number") && String(Number(StringValue)) === StringValue;
  return isExact ? Number(StringValue) : StringValue;
}

export function headersOf(message: Message): Record<string, unknown> {
  const attributes = Object.entries(message.MessageAttributes ?? {}).map(
    ([name, value]) => [name, valueOf(value)] as const,
  );
  return {
    ...Object.fromEntries(attributes.filter(([name]) => !isInternal(name))),
    CamelAwsSqsMessageId: message.MessageId,
    CamelAwsSqsMD5OfBody: message.MD5OfBody,
    CamelAwsSqsReceiptHandle: message.ReceiptHandle,
    CamelAwsSqsAttributes: message.Attributes ?? {},
    CamelAwsSqsMessageAttributes: Object.fromEntries(attributes),
  };
}

export function propertiesOf({ Attributes }: Message): Record<string, unknown> {
  const group = Attributes?.MessageGroupId;
  return group === undefined ? {} : { [GROUP_PROPERTY]: group };
}

/** Nothing for what SQS cannot carry: an empty text, a list or an object. */
function attributeOf(value: unknown): MessageAttributeValue | undefined {
  if (typeof value === "boolean") return { DataType: "Number.Boolean", StringValue: value ? "1" : "0" };
  if (isNumeric(value)) return { DataType: "Number", StringValue: toText(value) };
  if (value instanceof Uint8Array && value.length > 0) return { DataType: "Binary", BinaryValue: value };
  if (value instanceof Date) return { DataType: "String", StringValue: value.toISOString() };
  return typeof value === "string" && value !== "" ? { DataType: "String", StringValue: value } : undefined;
}

export function attributesOf({ headers }: Exchange): [string, MessageAttributeValue][] {
  return [...headers].flatMap(([name, value]) => {
    const travels = !isInternal(name) && TRAVELLING.has(headers.sourceOf(name));
    const attribute = travels ? attributeOf(value) : undefined;
    return attribute ? [[name, attribute]] : [];
  });
}
