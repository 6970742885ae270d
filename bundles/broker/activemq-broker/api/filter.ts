import type { Destination } from "caravanserai/messages";

/** One topic pattern of a subscription. A message that several filters match arrives once. */
export interface Filter {
  readonly destination: Destination;
  readonly selector?: string;
  /** Text properties compare as numbers and booleans, as STOMP needs. */
  readonly convertStrings?: boolean;
  /** Leaves out what this connection, or one with its client id, sends. */
  readonly noLocal?: boolean;
  /** As in MQTT, a leading wildcard does not match a name that starts with `$`. */
  readonly hideDollar?: boolean;
  /** The protocol's own, such as a QoS. It is stored with a durable subscription. */
  readonly data?: unknown;
}
