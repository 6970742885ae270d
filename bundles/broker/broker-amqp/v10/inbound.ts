import { formatDestination, isTemporary, type Destination } from "caravanserai/activemq-broker";
import {
  addressOf,
  destinationOf,
  kindOf,
  messageFrom,
  readComposite,
  refusal,
  required,
  typedComposite,
  type Fields,
} from "caravanserai/amqp1-codec";
import type { Link, LinkSession } from "./link.ts";

const CREDIT = 1000;

interface Arriving {
  readonly id: number;
  readonly format: number;
  readonly parts: Buffer[];
  settled: boolean;
  bytes: number;
}

/** A link on which the client sends. */
export class Inbound implements Link {
  readonly handle: number;
  readonly answer: Fields<"attach">;
  readonly #session: LinkSession;
  readonly #destination: Destination | undefined;
  readonly #dynamic: boolean;
  #deliveryCount: number;
  #credit = 0;
  #unconfirmed = 0;
  #arriving: Arriving | undefined;
  #open = true;

  constructor(session: LinkSession, handle: number, attach: Fields<"attach">) {
    const { connection, broker, authorise, wire } = session.client;
    const target = readComposite(attach.target) ?? { kind: "target" };
    if (target.kind !== "target")
      throw refusal(
        "not-implemented",
        "This broker has no AMQP 1.0 transactions. Use a session without them, or OpenWire, STOMP or AMQP 0-9-1.",
      );
    const kind = kindOf(target.capabilities);
    this.#dynamic = target.dynamic === true;
    let destination: Destination | undefined;
    if (this.#dynamic) destination = connection.createTemporary(kind.endsWith("topic") ? "temp-topic" : "temp-queue");
    else if (target.address) destination = destinationOf(target.address, kind);
    for (const member of destination?.members ?? (destination ? [destination] : [])) {
      if (!authorise!("write", member))
        throw refusal("unauthorized-access", `This client may not write to ${formatDestination(member)}.`);
      if (isTemporary(member) && !broker.admin.reaches(member))
        throw refusal("not-found", `${formatDestination(member)} does not exist.`);
    }
    this.handle = handle;
    this.#session = session;
    this.#destination = destination;
    this.#deliveryCount = attach.initialDeliveryCount ?? 0;
    const address = this.#dynamic ? addressOf(destination!) : target.address;
    this.answer = {
      source: attach.source,
      target: typedComposite("target", { ...target, address }),
      maxMessageSize: wire.maxFrameSize,
    };
  }

  attached(): void {
    this.#replenish();
  }

  flow({ echo }: Fields<"flow">): void {
    if (echo) this.#tell();
  }

  transfer(transfer: Fields<"transfer">, payload: Buffer): void {
    const { client } = this.#session;
    this.#arriving ??= {
      id: required(transfer.deliveryId, "delivery-id"),
      format: transfer.format ?? 0,
      parts: [],
      settled: false,
      bytes: 0,
    };
    const arriving = this.#arriving;
    arriving.settled ||= transfer.settled === true;
    if (payload.length > 0) arriving.parts.push(transfer.more ? Buffer.from(payload) : payload);
    arriving.bytes += payload.length;
    client.arrivingBytes += payload.length;
    if (client.arrivingBytes > client.wire.maxFrameSize) {
      throw refusal(
        "link:message-size-exceeded",
        `A message is past the connector's maxFrameSize of ${client.wire.maxFrameSize} bytes.`,
      );
    }
    client.wire.assembling(client.arrivingBytes, false);
    if (transfer.more && !transfer.aborted) return;
    this.#forgetArriving();
    this.#deliveryCount = (this.#deliveryCount + 1) >>> 0;
    this.#credit--;
    if (transfer.aborted) this.#replenish();
    else this.#send(arriving);
  }

  close(): void {
    this.#open = false;
    this.#forgetArriving();
    if (this.#dynamic) this.#session.client.connection.deleteTemporary(this.#destination!);
  }

  #forgetArriving(): void {
    const { client } = this.#session;
    client.arrivingBytes -= this.#arriving?.bytes ?? 0;
    client.wire.assembling(client.arrivingBytes, false);
    this.#arriving = undefined;
  }

  #send({ id, format, parts, settled }: Arriving): void {
    const session = this.#session;
    const { connection, wire, sends, account } = session.client;
    const done = (error?: unknown): void => {
      this.#unconfirmed--;
      // A sender that has settled hears of a refusal only by losing its link.
      if (this.#open && settled && error) session.detach(this, error);
      else if (this.#open && !settled) session.settle(id, error);
      this.#replenish();
      sends.end();
    };
    this.#unconfirmed++;
    sends.begin();
    try {
      if (format !== 0) throw refusal("not-implemented", `The message format ${format} is not supported.`);
      wire.throttle(
        !connection.send(
          messageFrom(parts.length === 1 ? parts[0]! : Buffer.concat(parts), this.#destination, account),
          done,
        ),
      );
    } catch (error) {
      done(error);
    }
  }

  #replenish(): void {
    if (!this.#open || this.#credit + this.#unconfirmed > CREDIT / 2) return;
    this.#credit = Math.max(0, CREDIT - this.#unconfirmed);
    this.#tell();
  }

  #tell(): void {
    this.#session.sendFlow({
      handle: this.handle,
      deliveryCount: this.#deliveryCount,
      credit: Math.max(0, this.#credit),
    });
  }
}
