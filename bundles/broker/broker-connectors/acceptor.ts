import type { Socket } from "node:net";
import type { Logger } from "caravanserai";
import type { Admission } from "./admission.ts";
import type { Client } from "./client.ts";

/** Takes an accepted socket through its handshakes to its protocol. */
export type Acceptor = (socket: Socket) => void;

/** What an acceptor needs of its connector. */
export interface Site {
  readonly log: Logger;
  readonly admission: Admission;
  /** Also for a TLS socket that wraps the accepted one. */
  clientOf(socket: Socket): Client | undefined;
}
