import { randomUUID } from "node:crypto";
import type { Logger } from "caravanserai";
import { clock } from "caravanserai/internal";
import type { Broker, Message } from "caravanserai/activemq-broker";
import type { Wire } from "caravanserai/broker-connectors";
import { parseMessageId, type Structure } from "caravanserai/openwire";
import { Resends } from "./resends.ts";

/** What all OpenWire connections share. */
export class Server {
  readonly broker: Broker;
  readonly log: Logger;
  readonly resends: Resends;
  readonly id = `ID:serai-${randomUUID()}`;
  /** Those of failover clients, by connection id. */
  readonly resumable = new Map<string, { readonly wire: Wire; readonly user: string }>();
  /** A failover client may acknowledge what an earlier process sent it, so these never repeat. */
  #sequence = clock.now() * 1000;

  constructor(broker: Broker, log: Logger) {
    this.broker = broker;
    this.log = log;
    this.resends = new Resends(broker);
  }

  /** The client echoes the whole id in its acknowledgements, so its broker sequence number names this one dispatch. */
  dispatchId(message: Message, key?: number): Structure<"MessageId"> {
    const sequence = ++this.#sequence;
    const id = parseMessageId(message.id) ?? {
      type: "MessageId",
      textView: message.id,
      producerId: { type: "ProducerId", connectionId: this.id, sessionId: 0, value: 0 },
      producerSequenceId: key ?? sequence,
    };
    id.brokerSequenceId = sequence;
    return id;
  }
}
