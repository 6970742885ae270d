import type { IncomingMessage, ServerResponse } from "node:http";
import { serviceKey, type Options, type ServiceKey } from "caravanserai";
import type { Identity } from "caravanserai/accounts";

export type Transport = "tcp" | "tls" | "http" | "https";

export type Credentials =
  | { readonly user?: string; readonly password?: string }
  | { readonly accessKeyId: string; verify(secret: string): boolean };

/** One client of one connector. */
export interface Peer {
  /** The client's address and port. */
  readonly remote: string;
  /** The connector's name. */
  readonly connector: string;
  /** The connector's values for `Protocol.options`. */
  readonly options: Readonly<Record<string, unknown>>;
  /** The largest frame or request that is accepted now. A wire has a small one until `admit` succeeds. */
  readonly maxFrameSize: number;
  /** Rejects with `SIGN_IN_REFUSED`. Success ends the handshake time-out; the connection closes if the account later goes. */
  admit(credentials: Credentials): Promise<Identity>;
}

export type FramePart = string | Uint8Array;

/** A connection over TCP, TLS or WebSocket. */
export interface Wire extends Peer {
  readonly open: boolean;
  /** The client reads too slowly. Send it no more messages until `WireHandler.drained`. */
  readonly full: boolean;
  /** What a client without a client id calls itself. It is shown to operators, and need not be unique. */
  clientName: string | undefined;
  /** Writes one frame; text goes as UTF-8. Frames leave together, later in the turn, so never change a part afterwards. */
  write(head: FramePart, body?: FramePart, tail?: FramePart): void;
  /** Stops calls of `WireHandler.read` at once. Each needs its own `resume`. */
  pause(): void;
  resume(): void;
  /** A pause that does not count up: on when `Connection.send` returns false, and off in `onWritable`. */
  throttle(on: boolean): void;
  /**
   * For a protocol that joins frames into messages: how many bytes its unfinished messages take. They count against the memory
   * budget. With `exact`, that is their announced size and not what has arrived so far.
   */
  assembling(bytes: number, exact: boolean): void;
  /** Pauses until the step has settled, and closes the connection if it fails. */
  hold(step: Promise<unknown>): void;
  /** Closes after `readMs` of silence, and calls `beat` whenever nothing was written for `writeMs`. 0 turns either off. */
  keepAlive(timing: { readonly readMs?: number; readonly writeMs?: number; readonly beat?: () => void }): void;
  /** Sends what was written, then closes. A cause is logged and passed to `WireHandler.refuse` first. */
  close(cause?: unknown): void;
}

export interface WireHandler {
  /**
   * Handles the one frame that begins at `start`, and returns where it ends. If it is incomplete, returns minus the number
   * of bytes from `start` that it needs at least; the wire buffers them, or refuses a frame past the limit. A throw closes
   * the connection. The bytes never change, but a slice pins the whole buffer: see `keptBytes`.
   */
  read(buffer: Buffer, start: number): number;
  /** The wire is no longer full. */
  drained?(): void;
  /**
   * The broker is about to close the connection: write the protocol's error frame. The wire's own causes are problems with
   * the codes `FRAME_TOO_LARGE`, `CLIENT_SILENT`, `SIGN_IN_REFUSED` and `CONNECTOR_CLOSED`.
   */
  refuse?(cause: unknown): void;
  /** Called once, after every whole frame that arrived was read. `orderly` means that the connector closed, through no fault of the client. */
  closed(orderly: boolean): void;
}

/** A protocol bundle registers one. The connectors with its schemes are open for as long as it is registered. */
export interface Protocol {
  readonly name: string;
  /** By URI scheme. */
  readonly schemes: Readonly<Record<string, Transport>>;
  /** By scheme, a warning for whoever opens a connector with it. */
  readonly warnings?: Readonly<Record<string, string>>;
  /** Its own options in a connector's URI. */
  readonly options?: Options;
  /** Also serves it on `ws://` and `wss://` connectors. With `text`, frames that are valid UTF-8 go as text messages. */
  readonly webSocket?: { readonly subprotocols: readonly string[]; readonly text?: boolean };
  /** For `tcp`, `tls` and WebSocket. */
  accept?(wire: Wire): WireHandler;
  /** For `http` and `https`, once the request's origin has passed. */
  serve?(request: IncomingMessage, response: ServerResponse, peer: Peer): unknown;
}

export const Protocol: ServiceKey<Protocol> = serviceKey("serai.broker.Protocol");

export interface ConnectorInfo {
  readonly name: string;
  /** Without its options. */
  readonly uri: string;
  readonly host: string;
  /** The one that was bound, when 0 was asked for. */
  readonly port: number;
  /** `idle`: its protocol's feature is not installed. `blocked`: it should be open, and `reason` says why it is not. */
  readonly state: "open" | "idle" | "blocked";
  readonly reason: string;
  readonly connections: number;
}

export interface Connectors {
  list(): ConnectorInfo[];
  /** Resolves once no connector is being opened or closed. */
  idle(): Promise<void>;
}

export const Connectors: ServiceKey<Connectors> = serviceKey("serai.broker.Connectors");

/** The broker's rules on who gets in, for a way to it that is no connector. */
export interface SignIn {
  /** Rejects with `SIGN_IN_REFUSED`. `allowAnonymous` is as a connector's option of that name. */
  admit(address: string, credentials: Credentials, allowAnonymous: boolean): Promise<Identity>;
  /** The present rights of someone who was admitted earlier: an account's, or without a name those of anonymous clients. */
  recall(account: string | undefined): Identity;
}

export const SignIn: ServiceKey<SignIn> = serviceKey("serai.broker.SignIn");
