import { Outage } from "caravanserai/camel-core";
import type { Client, SFTPWrapper } from "ssh2";
import { algorithmsOf } from "./algorithms.ts";
import { trustFor } from "./host-keys.ts";
import type { Server } from "./options.ts";
import { readPrivateKey } from "./private-key.ts";

const IDLE_MS = 300_000;
const BRIEF_IDLE_MS = 500;
const CODES: Record<number, string> = { 2: "ENOENT", 3: "EACCES", 8: "ENOTSUP" };

export type Request<T> = (sftp: SFTPWrapper, done: (error?: Error | null, result?: T) => void) => void;
/** `subject` names the file in an error. */
export type Ask = <T = void>(subject: string, request: Request<T>) => Promise<T>;

function reasonOf({ level, message }: Error & { level?: string }, username: string): string {
  if (level === "client-authentication") return `it refuses the login of ${username}`;
  if (!message.includes("no matching")) return message;
  return `${message}. Name what the server offers in keyExchangeProtocols, ciphers or serverHostKeys`;
}

/** One connection to a server: made when first needed, made again after it is lost, and closed when idle. */
export class Connection {
  readonly #server: Server;
  #session: Promise<{ client: Client; sftp: SFTPWrapper }> | undefined;
  #client: Client | undefined;
  #users = 0;
  #idle: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(server: Server) {
    this.#server = server;
  }

  /** All requests of `work` go to one session, since a file's handle means nothing in the next. */
  async use<T>(work: (ask: Ask) => Promise<T>): Promise<T> {
    this.#users++;
    clearTimeout(this.#idle);
    try {
      const { client, sftp } = await (this.#session ??= this.#connect().catch((error: unknown) => {
        this.#session = undefined;
        throw this.#outage(error);
      }));
      return await work((subject, request) => this.#ask(client, sftp, subject, request));
    } finally {
      const wait = this.#server.options.disconnect ? BRIEF_IDLE_MS : IDLE_MS;
      if (--this.#users === 0 && this.#client) this.#idle = setTimeout(() => this.#drop(this.#client), wait).unref();
    }
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#idle);
    this.#drop(this.#client);
  }

  #outage(cause: unknown): Outage {
    return new Outage(`The SFTP server ${this.#server.label}`, cause, () => this.use(() => Promise.resolve()));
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
        timeout > 0 ? setTimeout(() => lose(`it did not answer within ${timeout} ms`), timeout).unref() : undefined;
      try {
        request(sftp, (error, result) => {
          clearTimeout(timer);
          const status = (error as { code?: unknown } | undefined)?.code;
          // The server's refusals have a status number. Any other error is the connection's.
          if (!error) resolve(result as T);
          else if (typeof status !== "number") lose(error);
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
        clearTimeout(timer);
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
    const client = (this.#client = new ssh2.Client());
    let objection: string | undefined;
    return new Promise((resolve, reject) => {
      const fail = (error: Error & { level?: string }): void => {
        clearTimeout(deadline);
        this.#drop(client);
        reject(new Error(objection ?? reasonOf(error, username)));
      };
      const deadline = setTimeout(
        () => fail(new Error(`it did not answer within ${options.connectTimeout} ms`)),
        options.connectTimeout,
      ).unref();
      client.on("error", fail).on("close", () => fail(new Error("it closed the connection")));
      client.on("keyboard-interactive", (_name, _instructions, _language, prompts, answer) =>
        answer(prompts.map(() => password ?? "")),
      );
      client.on("ready", () =>
        client.setNoDelay(true).sftp((error, sftp) => {
          if (error) return fail(error);
          clearTimeout(deadline);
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
        hostVerifier: (key: Buffer) => (objection = trust.objection(key)) === undefined,
      });
    });
  }
}
