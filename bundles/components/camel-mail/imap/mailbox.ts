import { SessionPool } from "caravanserai/delivery";
import { messageOf, Outage } from "caravanserai/internal";
import type { ImapFlow, ImapFlowError, ImapFlowOptions, MailboxObject } from "imapflow";

/** Response codes (RFC 5530) by which a server says that it is unwell, or the account is full. */
const UNWELL = new Set(["UNAVAILABLE", "INUSE", "OVERQUOTA", "LIMIT", "SERVERBUG"]);

export interface MailboxSettings {
  /** As in `imaps://user@host:port`. */
  readonly account: string;
  readonly folder: string;
  readonly idleMs: number;
  login(): Promise<Pick<ImapFlowOptions, "auth"> & { refused?(): void }>;
  /** Makes a client that is not connected yet. */
  newClient(options: Pick<ImapFlowOptions, "auth" | "logger">): Promise<ImapFlow>;
}

interface Connection {
  readonly client: ImapFlow;
  /** Most commands answer a refusal with `false`, and tell its cause only to the log. */
  lastRefusal?: ImapFlowError | undefined;
}

/** The connection, with the folder open. */
export interface OpenFolder {
  readonly client: ImapFlow;
  readonly folder: MailboxObject;
  /** Throws the server's reason if a command was refused. */
  readonly must: <T>(command: Promise<T | false | undefined>) => Promise<T>;
}

function reasonOf(error: unknown): string {
  const { responseText, serverResponseCode } = error as ImapFlowError;
  if (responseText === undefined) return messageOf(error);
  return serverResponseCode === undefined ? responseText : `[${serverResponseCode}] ${responseText}`;
}

/** One folder of an account, over one connection. */
export class Mailbox {
  readonly #settings: MailboxSettings;
  readonly #subject: string;
  readonly #pool: SessionPool<Connection>;

  constructor(settings: MailboxSettings) {
    this.#settings = settings;
    this.#subject = `The mail server ${settings.account}`;
    this.#pool = new SessionPool({
      subject: this.#subject,
      most: 1,
      idleMs: settings.idleMs,
      open: (signal) => this.#open(signal),
      isOpen: ({ client }) => client.usable,
      close: ({ client }) => client.close(),
      refusesLogin(failure) {
        const { authenticationFailed, serverResponseCode = "" } = Object((failure as Error).cause) as ImapFlowError;
        return authenticationFailed === true && !UNWELL.has(serverResponseCode);
      },
    });
  }

  /** With `afresh` the folder is opened anew, which makes every server show what has arrived. */
  use<T>(work: (open: OpenFolder) => Promise<T>, afresh = false): Promise<T> {
    return this.#pool.use(async (connection) => {
      const { client } = connection;
      async function must<R>(command: Promise<R | false | undefined>): Promise<R> {
        connection.lastRefusal = undefined;
        const result = await command;
        if (result === false || result === undefined) throw connection.lastRefusal ?? new Error("it was refused");
        return result;
      }
      try {
        const folder = (!afresh && client.mailbox) || (await client.mailboxOpen(this.#settings.folder));
        return await work({ client, folder, must });
      } catch (error) {
        throw this.#classify(error, client);
      }
    });
  }

  close(): void {
    this.#pool.close();
  }

  #classify(error: unknown, client: ImapFlow): unknown {
    const { code, responseStatus, serverResponseCode = "", throttleReset } = error as ImapFlowError;
    const reason = new Error(reasonOf(error), { cause: error });
    if (!client.usable) return new Outage(this.#subject, reason);
    if (code === "ETHROTTLE" || UNWELL.has(serverResponseCode))
      return new Outage(this.#subject, reason, undefined, { trouble: "is unwell", retryAfterMs: throttleReset });
    return responseStatus === undefined ? error : reason;
  }

  async #open(signal: AbortSignal): Promise<Connection> {
    const ignore = (): void => undefined;
    let connection: Connection | undefined;
    const warn = ({ err }: { err?: ImapFlowError }): void => {
      if (connection && err) connection.lastRefusal = err;
    };
    const login = await this.#settings.login();
    const client = await this.#settings.newClient({
      auth: login.auth,
      logger: { debug: ignore, info: ignore, warn, error: ignore },
    });
    const giveUp = (): void => client.close();
    // Whatever is under way fails with the same error, and without a listener it would end the process.
    client.on("error", ignore);
    signal.addEventListener("abort", giveUp);
    try {
      await client.connect();
      connection = { client };
      return connection;
    } catch (error) {
      client.close();
      if ((error as ImapFlowError).authenticationFailed) login.refused?.();
      throw new Error(reasonOf(error), { cause: error });
    } finally {
      signal.removeEventListener("abort", giveUp);
    }
  }
}
