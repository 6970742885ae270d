import { readFile } from "node:fs/promises";
import type { Client } from "basic-ftp";
import { Problem } from "caravanserai";
import { SessionPool } from "caravanserai/delivery";
import { clock, messageOf, Outage, permanent, trustedCertificates } from "caravanserai/internal";
import type { FtpServer } from "./options.ts";

const NOT_LOGGED_IN = 530;
/** The server is closing, a data connection has failed, or it demands a login or TLS anew (RFC 959, 4.2; RFC 4217). */
const SESSION_LOST = new Set([421, 425, 426, 521, 522, NOT_LOGGED_IN, 534]);
/** FTP has one reply for a file that is missing and one that is forbidden, so that is `EFAILED` until a look tells. */
const CODES: Readonly<Record<number, string>> = {
  451: "EIO",
  452: "ENOSPC",
  500: "ENOTSUP",
  502: "ENOTSUP",
  504: "ENOTSUP",
  552: "EDQUOT",
};

export interface Session {
  readonly client: Client;
  readonly features: ReadonlyMap<string, string>;
  /** Where the account starts. */
  readonly home: string;
}

/** `subject` names the file in an error. Errors have Node's codes, or are outages. */
export type Ask = <T>(subject: string, request: (client: Client) => Promise<T>) => Promise<T>;

function replyCodeOf(error: unknown): number | undefined {
  const { code } = error as { code?: unknown };
  return typeof code === "number" ? code : undefined;
}

/** One account's connections to a server. Each carries one command at a time. */
export class FtpConnections {
  readonly #server: FtpServer;
  readonly #subject: string;
  readonly #pool: SessionPool<Session>;

  constructor(server: FtpServer) {
    this.#server = server;
    this.#subject = `The FTP server ${server.label}`;
    this.#pool = new SessionPool({
      subject: this.#subject,
      most: server.maxConnections,
      idleMs: server.idleMs,
      open: (signal) => this.#open(signal),
      isOpen: ({ client }) => !client.closed,
      close: ({ client }) => client.close(),
      refusesLogin: (cause) => replyCodeOf(cause) === NOT_LOGGED_IN,
    });
  }

  use<T>(work: (ask: Ask, session: Session) => Promise<T>): Promise<T> {
    return this.#pool.use((session) => work((subject, request) => this.#ask(session, subject, request), session));
  }

  close(): void {
    this.#pool.close();
  }

  async #ask<T>({ client }: Session, subject: string, request: (client: Client) => Promise<T>): Promise<T> {
    if (/[\r\n\0]/.test(subject)) {
      const message = `FTP cannot carry the name ${JSON.stringify(subject)}, which holds a line break or a null.`;
      throw permanent(new Problem("FILE_NAME_REFUSED", { message }));
    }
    try {
      return await request(client);
    } catch (error) {
      const reply = replyCodeOf(error);
      if (reply !== undefined && !SESSION_LOST.has(reply)) {
        const refusal = new Error(`${this.#server.label}${subject}: ${messageOf(error)}`);
        throw Object.assign(refusal, { code: CODES[reply] ?? "EFAILED", syscall: "ftp" });
      }
      client.close();
      // No probe: a login passes while a firewall blocks the data ports, or a full disk breaks off each upload.
      throw new Outage(this.#subject, error);
    }
  }

  async #open(signal: AbortSignal): Promise<Session> {
    const { host, port, user, password, secure, caFile, connectTimeout, timeout } = this.#server;
    const { Client } = await import("basic-ftp");
    const secureOptions =
      caFile === undefined ? {} : { ca: trustedCertificates(await readFile(caFile), caFile, undefined) };
    signal.throwIfAborted();
    const client = new Client(timeout);
    const tooSlow = new Error(`it did not answer within ${connectTimeout} ms`);
    const deadline = clock.after(connectTimeout, () => client.ftp.closeWithError(tooSlow), { background: true });
    const giveUp = (): void => client.close();
    signal.addEventListener("abort", giveUp);
    try {
      await client.access({ host, port, user, password, secure, secureOptions });
      // Or each command that follows a data connection would wait for the last one's acknowledgement.
      client.ftp.socket.setNoDelay(true);
      return { client, features: await client.features(), home: await client.pwd() };
    } catch (error) {
      client.close();
      throw error;
    } finally {
      deadline.cancel();
      signal.removeEventListener("abort", giveUp);
    }
  }
}
