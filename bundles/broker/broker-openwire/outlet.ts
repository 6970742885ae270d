import type { Message } from "caravanserai/activemq-broker";
import { writeMessage, type Structure } from "caravanserai/openwire";
import type { Transactions } from "./transactions.ts";

/** The broker's end of one of the client's consumers. */
export interface Outlet {
  acknowledge?(ack: Structure<"MessageAck">, transactions: Transactions): void;
  /** -1 asks for no wait, 0 for any. */
  pull?(timeout: number): void;
  setPrefetch?(prefetch: number): void;
  /** The socket has room again. */
  flow?(): void;
  /** `lastSeen` is the broker sequence number of the last message that the application was given. */
  close(lastSeen: number | undefined): void;
  /** The connection is ending without having closed it. */
  abandon?(lost: boolean): void;
}

export interface Marks {
  readonly count: number;
  readonly redelivered: boolean;
  readonly firstOfGroup: boolean;
}

/** Without a message, it ends a browse or a pull. */
export function dispatchOf(
  { consumerId, destination }: Structure<"ConsumerInfo">,
  message?: Message,
  id?: Structure<"MessageId">,
  marks?: Marks,
): Structure<"MessageDispatch"> {
  const wire = message && writeMessage(message, id!);
  // Java has no flag for a redelivery, only this counter.
  const redeliveryCounter = marks?.redelivered ? Math.max(1, marks.count - 1) : 0;
  if (wire && marks) {
    wire.redeliveryCounter = redeliveryCounter;
    wire.groupFirstForConsumer = marks.firstOfGroup;
  }
  return {
    type: "MessageDispatch",
    consumerId,
    destination: wire?.destination ?? destination,
    message: wire,
    redeliveryCounter,
  };
}
