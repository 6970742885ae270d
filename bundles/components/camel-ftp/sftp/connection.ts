import { LoginGate } from "caravanserai/delivery";
import { clock, Outage, type Timer } from "caravanserai/internal";
import type { Client, SFTPWrapper } from "ssh2";
import { idleMsOf } from "../address.ts";
import { algorithmsOf } from "./algorithms.ts";
import { trustFor } from "./host-keys.ts";
import type { Server } from "./options.ts";
import { readPrivateKey } from "./private-key.ts";

const BACKGROUND = { background: true };
/** SFTP's status numbers. Those from 12 on belong to its later versions, and some servers use them in version 3. */
const CODES: Record<number, string> = {
  2: "ENOENT",
  3: "EACCES",
  8: "ENOTSUP",
  12: "EROFS",
  14: "ENOSPC",
  15: "EDQUOT",
};
/** "No connection" and "connection lost": a gateway says so of the server behind it. */
const SERVER_GONE = new Set([6, 7]);

export type Request<T> = (sftp: SFTPWrapper, done: (error?: Error | null, result?: T) => void) => void;
/** `subject` names the file in an error. */
export type Ask = <T = void>(subject: string, request: Request<T>) => Promise<T>;

class LoginRefused extends Error {}

function failureOf({ level, message }: Error & { level?: string }, username: string): Error {
  if (level === "client-authentication") return new LoginRefused(`it refuses the login of ${username}`);
  if (!message.includes("no matching")) return new Error(message);
  return new Error(`${message}. Name what the server offers in keyExchangeProtocols, ciphers or serverHostKeys`);
}

/** One connection to a server: made when first needed, made again after it is lost, and closed when idle. */
export class Connection {
  readonly #server: Server;
  #session: Promise<{ client: Client; sftp: SFTPWrapper }> | undefined;
  #client: Client | undefined;
  #users = 0;
  #idle: Timer | undefined;
  readonly #gate = new LoginGate();
  #closed = false;

  constructor(server: Server) {
    this.#server = server;
  }

  /** All requests of `work` go to one session, since a file's handle means nothing in the next. */
  async use<T>(work: (ask: Ask) => Promise<T>): Promise<T> {
    this.#users++;
    this.#idle?.cancel();
    try {
      this.#session ??= this.#open();
      const { client, sftp } = await this.#session;
      return await work((subject, request) => this.#ask(client, sftp, subject, request));
    } finally {
      const wait = idleMsOf(this.#server.options);
      this.#users--;
      if (this.#users === 0 && this.#client) this.#idle = clock.after(wait, () => this.#drop(this.#client), BACKGROUND);
    }
  }

  close(): void {
    this.#closed = true;
    this.#idle?.cancel();
    this.#drop(this.#client);
  }

  #outage(cause: unknown): Outage {
    const probe = (): Promise<void> => this.use(() => Promise.resolve());
    return new Outage(`The SFTP server ${this.#server.label}`, cause, probe, {
      refusedLogin: cause instanceof LoginRefused,
    });
  }

  #open(): Promise<{ client: Client; sftp: SFTPWrapper }> {
    return this.#gate.attempt(() =>
      this.#connect().catch((error: unknown) => {
        this.#session = undefined;
        throw this.#outage(error);
      }),
    );
  }

  #drop(client: Client | undefined): void {
    client?.end().destroy();
    if (this.#client === client) {
      this.#client = undefined;
      this.#session = undefined;
    }
  }

  #ask<T>(client: Client, sftp: SFTPWrapper, subject: string, request: Request<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.#client !== client) throw this.#outage("the connection was lost");
      const { timeout } = this.#server.options;
      const lose = (cause: unknown): void => {
        this.#drop(client);
        reject(this.#outage(cause));
      };
      const timer =
        timeout > 0
          ? clock.after(timeout, () => lose(`it did not answer within ${timeout} ms`), BACKGROUND)
          : undefined;
      try {
        request(sftp, (error, result) => {
          timer?.cancel();
          const status = (error as { code?: unknown } | undefined)?.code;
          // The server's refusals have a status number. Any other error is the connection's.
          if (!error) resolve(result as T);
          else if (typeof status !== "number" || SERVER_GONE.has(status)) lose(error);
          else
            reject(
              Object.assign(new Error(`${this.#server.label}${subject}: ${error.message}`), {
                code: CODES[status] ?? "EFAILED",
                syscall: "sftp",
              }),
            );
        });
      } catch (error) {
        // ssh2 throws when the server lacks an extension.
        timer?.cancel();
        reject(Object.assign(error as Error, { code: "ENOTSUP" }));
      }
    });
  }

  async #connect(): Promise<{ client: Client; sftp: SFTPWrapper }> {
    const { host, port, username, password, privateKeyFile, options } = this.#server;
    const [{ default: ssh2 }, trust, privateKey] = await Promise.all([
      import("ssh2"),
      trustFor(this.#server),
      privateKeyFile && readPrivateKey(privateKeyFile, options.privateKeyPassphrase),
    ]);
    const algorithms = await algorithmsOf(options, trust.algorithms);
    if (this.#closed) throw new Error("its route has stopped");
    const client = new ssh2.Client();
    this.#client = client;
    let objection: string | undefined;
    return new Promise((resolve, reject) => {
      const fail = (error: Error & { level?: string }): void => {
        deadline.cancel();
        this.#drop(client);
        reject(objection === undefined ? failureOf(error, username) : new Error(objection));
      };
      const tooSlow = new Error(`it did not answer within ${options.connectTimeout} ms`);
      const deadline = clock.after(options.connectTimeout, () => fail(tooSlow), BACKGROUND);
      client.on("error", fail).on("close", () => fail(new Error("it closed the connection")));
      client.on("keyboard-interactive", (_name, _instructions, _language, prompts, answer) =>
        answer(prompts.map(() => password ?? "")),
      );
      client.on("ready", () =>
        client.setNoDelay(true).sftp((error, sftp) => {
          if (error) return fail(error);
          deadline.cancel();
          resolve({ client, sftp: sftp.on("error", fail).on("close", () => this.#drop(client)) });
        }),
      );
      client.connect({
        host,
        port,
        username,
        password,
        privateKey,
        passphrase: options.privateKeyPassphrase,
        tryKeyboard: password !== undefined,
        readyTimeout: 0,
        keepaliveInterval: options.serverAliveInterval,
        keepaliveCountMax: options.serverAliveCountMax,
        algorithms,
        hostVerifier: (key: Buffer) => {
          objection = trust.objection(key);
          return objection === undefined;
        },
      });
    });
  }
}
