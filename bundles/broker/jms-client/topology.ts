// Exchanges, queues and bindings of AMQP 0-9-1, for endpoints that name them themselves.
import { topic, type Destination } from "caravanserai/messages";

export type Arguments = Readonly<Record<string, string | number | boolean>>;

interface Declared {
  readonly name: string;
  readonly durable: boolean;
  readonly autoDelete: boolean;
  readonly arguments: Arguments;
}

/** It is declared on each connection before its first use. What exists already keeps its own settings. */
export interface Topology {
  readonly exchanges: readonly (Declared & { readonly type: string })[];
  /** A queue without a name is the consumer's own, and goes with it. */
  readonly queues: readonly Declared[];
  readonly bindings: readonly { queue: string; exchange: string; key: string; arguments: Arguments }[];
  /** Where a consumer's failed messages go. Without a key, a message keeps its own. */
  readonly deadLetters?: { readonly exchange: string; readonly key: string | undefined };
}

const EXCHANGE_ADDRESS = /^\/exchange\/([^/]*)\/(.*)$/s;

/** In RabbitMQ's own spelling, so that a message keeps it wherever it is stored. */
export function exchangeAddress(exchange: string, key: string): Destination {
  return topic(`/exchange/${encodeURIComponent(exchange)}/${key}`);
}

export function exchangeOf({ kind, name }: Destination): { exchange: string; key: string } | undefined {
  const [, exchange, key] = (kind === "topic" && EXCHANGE_ADDRESS.exec(name)) || [];
  return exchange === undefined ? undefined : { exchange: decodeURIComponent(exchange), key: key! };
}
