// What both versions of AMQP read alike.
import { isUtf8 } from "node:buffer";
import { isTextType, type Body, type Message, type Value } from "caravanserai/messages";

export const MOST_VALUES = 1_000_000;

/** A SASL PLAIN response. */
export function plainLogin(response: Buffer): { user?: string; password?: string } {
  const [, user, password] = response.toString().split("\0");
  return { user, password };
}

/** Decoding anything else as text would change it. */
export function bodyOf(data: Buffer, contentType: string | undefined, encoding: string | undefined): Body {
  const plain = !encoding || /^(utf-?8|identity)$/i.test(encoding);
  return { kind: plain && isTextType(contentType) && isUtf8(data) ? "text" : "bytes", data };
}

/**
 * The broker adds properties to a dead letter and to a scheduled copy, so what its sender encoded no longer tells all.
 */
export function isAmended({ properties }: Message): boolean {
  return properties.size > 0 && (properties.has("dlqDeliveryFailureCause") || properties.has("scheduledJobId"));
}

/** A whole number of any width; NaN for anything else. */
export function wholeOf(value: Value | undefined): number {
  const plain = typeof value === "object" && value !== null && "value" in value ? value.value : value;
  const number = typeof plain === "bigint" ? Number(plain) : plain;
  return typeof number === "number" && Number.isSafeInteger(number) ? number : NaN;
}
