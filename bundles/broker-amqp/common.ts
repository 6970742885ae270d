// What both versions of AMQP need.
import { isUtf8 } from "node:buffer";
import { Problem } from "caravanserai";
import { flushed, isTextType, type Body, type Broker, type Message, type Value } from "caravanserai/activemq-broker";

export { describe, invalidFrame, MOST_NESTING } from "caravanserai/amqp-codec";

export const LARGEST_FRAME = 131_072;
export const MOST_CHANNELS = 2047;
export const MOST_CONSUMERS = 10_000;
/** What a consumer that sets no limit may hold. */
export const MOST_UNSETTLED = 65_535;
export const MOST_VALUES = 1_000_000;

export function tooLarge(what: string, limit: number): Problem {
  return new Problem("FRAME_TOO_LARGE", { message: `${what} is larger than the limit of ${limit} bytes.` });
}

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

/** The broker adds properties to a dead letter and to a scheduled copy, so what its sender encoded no longer tells all. */
export function isAmended({ properties }: Message): boolean {
  return properties.size > 0 && (properties.has("dlqDeliveryFailureCause") || properties.has("scheduledJobId"));
}

/** A whole number of any width; NaN for anything else. */
export function wholeOf(value: Value | undefined): number {
  const number = typeof value === "object" && value !== null && "value" in value ? value.value : typeof value === "bigint" ? Number(value) : value;
  return typeof number === "number" && Number.isSafeInteger(number) ? number : NaN;
}

/** Counts a connection's sends, so that it says goodbye only once they are all answered. */
export class Sends {
  #open = 0;
  #waiter: (() => void) | undefined;

  get pending(): boolean {
    return this.#open > 0;
  }

  begin(): void {
    this.#open++;
  }

  end(): void {
    if (--this.#open === 0) this.#waiter?.();
  }

  async settled(broker: Broker): Promise<void> {
    if (this.#open > 0) await new Promise<void>((resolve) => (this.#waiter = resolve));
    this.#waiter = undefined;
    await flushed(broker);
  }
}
