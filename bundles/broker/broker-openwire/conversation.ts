import { isProblem, Problem, type Logger } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { Broker } from "caravanserai/activemq-broker";
import { actingAs, keptBytes, type Wire, type WireHandler } from "caravanserai/broker-connectors";
import { Framing, type Command, type Structure } from "caravanserai/openwire";
import type { Client } from "./client.ts";
import { outOfTurn, toJava } from "./exceptions.ts";
import { Server } from "./server.ts";
import { SignedIn } from "./signed-in.ts";

/** Java starts its keep-alives only after this long. */
const INITIAL_DELAY_MS = 10_000;

/** One socket: the greeting, signing in, and an answer to each command that asks for one. */
export class Conversation implements WireHandler, Client {
  readonly server: Server;
  readonly wire: Wire;
  readonly #framing: Framing;
  #signedIn: SignedIn | undefined;
  #identity: { readonly connectionId: string; readonly user: string | undefined } | undefined;
  #leaving = false;

  constructor(server: Server, wire: Wire) {
    this.server = server;
    this.wire = wire;
    this.#framing = new Framing({
      maxInactivity: wire.options.maxInactivityDuration as number,
      greeted: (agreed) => this.#greet(agreed),
    });
    wire.write(this.#framing.greeting(wire.options.maxFrameSize as number));
  }

  read(buffer: Buffer, start: number): number {
    if (buffer.length - start < 4) return -4;
    const length = buffer.readInt32BE(start);
    this.#framing.checkLength(length);
    const end = start + 4 + length;
    if (end > buffer.length || 4 + length > this.wire.maxFrameSize) return -(4 + length);
    const frame = buffer.subarray(start + 4, end);
    // A message keeps views of its frame. Short frames are mostly acknowledgements.
    const command = this.#framing.decode(length > 256 ? keptBytes(frame) : frame);
    if (command) this.#handle(command);
    return end;
  }

  drained(): void {
    this.#signedIn?.consumers.flow();
  }

  refuse(cause: unknown): void {
    const closing = isProblem(cause) && cause.code === "CONNECTOR_CLOSED";
    if (this.#framing.greeted && !closing) this.send({ type: "ConnectionError", exception: toJava(cause) });
  }

  closed(orderly: boolean): void {
    this.#signOut(!orderly && !this.#leaving);
  }

  send(command: Command): void {
    this.wire.write(...this.#framing.encodeParts(command));
  }

  answer(command: Command, error?: unknown): void {
    const correlationId = command.commandId;
    if (command.responseRequired)
      return this.send(
        error
          ? { type: "ExceptionResponse", correlationId, exception: toJava(error) }
          : { type: "Response", correlationId },
      );
    if (!error) return;
    this.server.log.warn(
      "A %s from %s was refused: %s",
      command.type,
      this.wire.remote,
      messageOf(error).replaceAll(/\p{Cc}/gu, " "),
    );
    this.send({ type: "ConnectionError", exception: toJava(error) });
  }

  #greet(maxInactivity: number): void {
    const beat = (): void => this.send({ type: "KeepAliveInfo" });
    this.wire.keepAlive({
      readMs: maxInactivity && maxInactivity + INITIAL_DELAY_MS,
      writeMs: maxInactivity / 3,
      beat,
    });
    this.send({
      type: "BrokerInfo",
      brokerId: { type: "BrokerId", value: this.server.id },
      brokerName: this.server.broker.configuration.brokerName,
    });
  }

  #handle(command: Command): void {
    switch (command.type) {
      case "KeepAliveInfo":
        return command.responseRequired ? this.send({ type: "KeepAliveInfo" }) : undefined;
      case "ConnectionInfo":
        return this.wire.hold(
          this.#signIn(command).then(
            () => this.answer(command),
            (error: unknown) => this.#turnAway(command, error),
          ),
        );
      case "ConnectionControl":
      case "FlushCommand":
        return this.answer(command);
      case "BrokerInfo":
        throw outOfTurn("Another broker tried to join this one, which forms no network of brokers.");
      case "ShutdownInfo":
        this.#leaving = true;
        return this.wire.close();
    }
    // Java sends it also after a refused sign-in.
    if (command.type === "RemoveInfo" && command.objectId?.type === "ConnectionId") return this.#leave(command);
    if (!this.#signedIn) return this.#turnAway(command, outOfTurn(`A ${command.type} came before the ConnectionInfo.`));
    try {
      this.#signedIn.handle(command);
    } catch (error) {
      if (!isProblem(error)) throw error;
      this.answer(command, error);
    }
  }

  async #signIn(info: Structure<"ConnectionInfo">): Promise<void> {
    const connectionId = info.connectionId?.value ?? "";
    if (this.#identity?.connectionId === connectionId) return;
    if (this.#identity) throw outOfTurn("A socket carries one connection at a time.");
    const { server, wire } = this;
    const rights = actingAs(await wire.admit({ user: info.userName, password: info.password }), wire);
    if (!wire.open) return;
    // The client has given up on its old socket, which may not have been seen to fail yet.
    const earlier = server.resumable.get(connectionId);
    if (earlier?.user === rights.user)
      earlier.wire.close(new Problem("CLIENT_SILENT", { message: "The client has connected again." }));
    this.#signedIn = new SignedIn(this, info, rights);
    this.#identity = { connectionId, user: rights.user };
    if (info.faultTolerant) server.resumable.set(connectionId, { wire, user: rights.user });
  }

  /** After a client id in use, Java may try again on the same socket. */
  #turnAway(command: Command, error: unknown): void {
    if (command.responseRequired) this.answer(command, error);
    if (!command.responseRequired || !isProblem(error) || error.code !== "CLIENT_ID_IN_USE") this.wire.close(error);
  }

  /** What the client sent without waiting is safe before its `close` returns. */
  #leave(command: Structure<"RemoveInfo">): void {
    const client = this.#signedIn;
    client?.consumers.remove(() => true, command.lastDeliveredSequenceId);
    this.wire.hold(
      new Promise<void>((resolve) => {
        const finish = (): void => {
          this.#signOut(false);
          this.server.broker.flush((error) => resolve(this.answer(command, error)));
        };
        if (client) client.producers.whenConfirmed(finish);
        else finish();
      }),
    );
  }

  #signOut(lost: boolean): void {
    this.#signedIn?.close(lost, this.wire.open);
    const connectionId = this.#identity?.connectionId ?? "";
    if (this.server.resumable.get(connectionId)?.wire === this.wire) this.server.resumable.delete(connectionId);
    this.#signedIn = undefined;
    this.#identity = undefined;
  }
}

/** Returns what takes each new socket. */
export function openWireServer(broker: Broker, log: Logger): (wire: Wire) => WireHandler {
  const server = new Server(broker, log);
  return (wire) => new Conversation(server, wire);
}
