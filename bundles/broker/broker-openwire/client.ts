import type { Wire } from "caravanserai/broker-connectors";
import type { Command } from "caravanserai/openwire";
import type { Server } from "./server.ts";

/** The other end of one socket. */
export interface Client {
  readonly server: Server;
  readonly wire: Wire;
  send(command: Command): void;
  /** A failure is reported even when no answer was asked for. */
  answer(command: Command, error?: unknown): void;
}
