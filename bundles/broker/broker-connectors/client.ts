import type { IncomingHttpHeaders } from "node:http";
import type { Socket } from "node:net";
import { isProblem, Problem, type Logger } from "caravanserai";
import { clock, explain, type Timer } from "caravanserai/internal";
import type { Identity } from "caravanserai/accounts";
import { signInRefused, type Admission } from "./admission.ts";
import type { Credentials, Peer, Protocol, Wire } from "./api.ts";
import { revokedSource } from "./rights.ts";
import type { Settings } from "./settings.ts";

const FRAME_SIZE_BEFORE_SIGN_IN = 1024 * 1024;
const PROXY_HEADERS = ["forwarded", "x-forwarded-for", "x-real-ip", "via"];
const LINGER_MS = 2000;

export interface ClientHome {
  readonly name: string;
  readonly settings: Settings;
  readonly admission: Admission;
  readonly log: Logger;
}

export function remoteOf(socket: Socket): string {
  return `${socket.remoteFamily === "IPv6" ? `[${socket.remoteAddress}]` : socket.remoteAddress}:${socket.remotePort}`;
}

/** One accepted socket, from before any TLS or HTTP handshake until it has closed. */
export class Client implements Peer {
  readonly since = clock.now();
  readonly remote: string;
  readonly connector: string;
  readonly options: Settings;
  readonly log: Logger;
  maxFrameSize: number;
  identity: Identity | undefined;
  protocol: Protocol | undefined;
  wire: Wire | undefined;
  readonly #home: ClientHome;
  readonly #socket: Socket;
  #address: string;
  #anonymous = false;
  #leaving = false;
  #deadline: Timer;

  constructor(home: ClientHome, socket: Socket) {
    this.#home = home;
    this.#socket = socket;
    this.#address = socket.remoteAddress ?? "";
    this.remote = remoteOf(socket);
    this.connector = home.name;
    this.options = home.settings;
    this.log = home.log;
    this.maxFrameSize = Math.min(FRAME_SIZE_BEFORE_SIGN_IN, home.settings.maxFrameSize);
    const { handshakeTimeout } = home.settings;
    const late = (): void =>
      this.close(
        new Problem("CLIENT_SILENT", { message: `The client did not sign in within ${handshakeTimeout} ms.` }),
      );
    this.#deadline = clock.after(handshakeTimeout, late, { background: true });
    socket.on("close", () => this.#deadline.cancel());
  }

  /** A proxy on this machine must not make its clients local ones. */
  noteRequest(headers: IncomingHttpHeaders): void {
    if (PROXY_HEADERS.some((name) => name in headers)) this.#address = `a proxy at ${this.#socket.remoteAddress}`;
  }

  async admit(credentials: Credentials): Promise<Identity> {
    const { admission, settings } = this.#home;
    const identity = await admission.identify(settings, this.#address, credentials);
    if (this.#leaving) throw signInRefused("The connection closed while the client was signing in.");
    this.#deadline.cancel();
    this.maxFrameSize = this.options.maxFrameSize;
    this.#anonymous = identity === undefined;
    this.identity = identity ?? admission.anonymous();
    return this.identity;
  }

  /** After an edit of the accounts or of the connector. */
  recheck(): void {
    const { admission, settings } = this.#home;
    const revoked = this.identity && revokedSource(this.identity);
    if (this.#anonymous && !admission.admitsAnonymous(settings, this.#address))
      this.close(signInRefused("This broker now needs a user name and password."));
    else if (this.identity?.valid === false)
      this.close(signInRefused("The account was deleted, or its password was changed."));
    else if (revoked)
      this.close(
        new Problem("ACCESS_DENIED", {
          message: `"${this.identity!.name}" may no longer read from ${revoked.kind}://${revoked.name}.`,
        }),
      );
  }

  close(cause: unknown): void {
    if (this.wire) return this.wire.close(cause);
    this.#report(cause);
    this.destroy();
  }

  /** Gives the client a moment to read our last frames. */
  linger(cause: unknown): void {
    this.#report(cause);
    this.#deadline.cancel();
    if (!this.#socket.destroyed) this.#deadline = clock.after(LINGER_MS, () => this.destroy(), { background: true });
  }

  destroy(): void {
    this.#socket.destroy();
  }

  #report(cause: unknown): void {
    if (this.#leaving) return;
    this.#leaving = true;
    const which = `Connector "${this.connector}" closed the connection from ${this.remote}`;
    if (cause === undefined) this.log.debug("%s", which);
    else if (!isProblem(cause)) this.log.error(cause, "%s", which);
    // The message may quote the client, who must not be able to forge log lines.
    else
      this.log[cause.code === "CONNECTOR_CLOSED" ? "debug" : "warn"](
        "%s: %s",
        which,
        explain(cause)
          .replaceAll(/\p{Cc}+ */gu, " ")
          .slice(0, 1000),
      );
  }
}
