import { Problem } from "caravanserai";
import {
  formatDestination,
  isTemporary,
  type Connection,
  type Destination,
  type Right,
} from "caravanserai/activemq-broker";
import type { Acting } from "caravanserai/broker-connectors";
import { DESTINATION, readDestination, type Command, type Structure } from "caravanserai/openwire";
import { Consumers } from "./consumers.ts";
import type { Client } from "./client.ts";
import { unsupported } from "./exceptions.ts";
import { Producers } from "./producers.ts";
import { Transactions } from "./transactions.ts";

/** One JMS connection, with what its commands have made. */
export class SignedIn {
  readonly consumers: Consumers;
  readonly producers: Producers;
  readonly #client: Client;
  readonly #connection: Connection;
  readonly #transactions: Transactions;
  readonly #rights: Acting;

  constructor(client: Client, info: Structure<"ConnectionInfo">, rights: Acting) {
    const { wire, server } = client;
    this.#client = client;
    this.#rights = rights;
    this.#connection = server.broker.connect({
      protocol: "openwire",
      clientId: info.clientId,
      ...rights,
      onWritable: () => wire.throttle(false),
      onClosed: (reason) => wire.close(reason),
    });
    this.#transactions = new Transactions(this.#connection);
    this.consumers = new Consumers(client, this.#connection, this.#transactions);
    this.producers = new Producers(client, this.#connection, this.#transactions, info.faultTolerant === true);
  }

  /** Answers now or later, or throws the refusal. */
  handle(command: Command): void {
    const answer = (error?: unknown): void => this.#client.answer(command, error);
    const onceStored = (): void => (command.responseRequired ? this.#client.server.broker.flush(answer) : undefined);
    switch (command.type) {
      case "TextMessage":
      case "BytesMessage":
      case "MapMessage":
      case "ObjectMessage":
      case "StreamMessage":
      case "BlobMessage":
      case "Message":
        return this.producers.send(command);
      case "TransactionInfo":
        return this.#transactions.handle(command, answer);
      case "DestinationInfo":
        this.#changeDestination(command).then(() => answer(), answer);
        return;
      case "MessageAck":
        this.consumers.acknowledge(command);
        return onceStored();
      case "ConsumerInfo":
        this.consumers.add(command);
        return command.subscriptionName === undefined ? answer() : onceStored();
      case "RemoveSubscriptionInfo":
        if (this.#connection.unsubscribe(command.subscriptionName ?? "")) return onceStored();
        throw new Problem("DESTINATION_UNKNOWN", {
          message: `This client id has no durable subscription "${command.subscriptionName}".`,
        });
      case "MessagePull":
        this.consumers.find(command.consumerId)?.pull?.(command.timeout!);
        return answer();
      case "ConsumerControl":
        this.consumers.find(command.consumerId)?.setPrefetch?.(command.prefetch!);
        return answer();
      case "ProducerInfo":
        if (command.destination) this.#require("write", readDestination(command.destination));
        this.producers.add(command);
        return answer();
      case "RemoveInfo":
        this.#remove(command);
        return answer();
      case "SessionInfo":
        return answer();
      default:
        throw unsupported(`the command ${command.type}`);
    }
  }

  /** `forGood`: the client said goodbye, so it will send nothing again. */
  close(lost: boolean, forGood: boolean): void {
    if (forGood) this.producers.remove(() => true);
    this.consumers.abandon(lost);
    this.#connection.close(lost);
  }

  #require(right: Right, destination: Destination): void {
    const denied = (destination.members ?? [destination]).find(
      (member) => !isTemporary(member) && this.#rights.authorise(right, member) === false,
    );
    if (denied)
      throw new Problem("ACCESS_DENIED", {
        message: `${this.#rights.user} has no ${right} right on ${formatDestination(denied)}.`,
      });
  }

  async #changeDestination(command: Structure<"DestinationInfo">): Promise<void> {
    const destination = readDestination(command.destination);
    const { kind, name } = destination;
    const adding = command.operation === DESTINATION.add;
    if (kind === "temp-queue" || kind === "temp-topic") {
      if (adding) this.#connection.createTemporary(kind, name);
      else this.#connection.deleteTemporary(destination);
      return;
    }
    this.#require("admin", destination);
    const { admin } = this.#client.server.broker;
    if (adding && kind === "queue") admin.declareQueue(name);
    if (adding) return;
    if (admin.destination(destination)?.consumers)
      throw new Problem("DESTINATION_IN_USE", { message: `${formatDestination(destination)} still has a consumer.` });
    await admin.deleteDestination(destination);
  }

  #remove({ objectId: id, lastDeliveredSequenceId }: Structure<"RemoveInfo">): void {
    if (id?.type === "ConsumerId")
      this.consumers.remove(
        ({ sessionId, value }) => sessionId === id.sessionId && value === id.value,
        lastDeliveredSequenceId,
      );
    else if (id?.type === "ProducerId")
      this.producers.remove(({ sessionId, value }) => sessionId === id.sessionId && value === id.value);
    else if (id?.type === "SessionId") {
      this.consumers.remove(({ sessionId }) => sessionId === id.value, lastDeliveredSequenceId);
      this.producers.remove(({ sessionId }) => sessionId === id.value);
    }
  }
}
