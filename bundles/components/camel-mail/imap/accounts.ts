// A mailbox for callers that ask for mail themselves, such as Synapse's email connector.
import { serviceKey, type ServiceKey } from "caravanserai";
import type { RunningSite } from "caravanserai/camel-core";
import { permanent } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { keepStream } from "caravanserai/values";
import type { SearchObject } from "imapflow";
import { Mailbox, type MailboxSettings, type OpenFolder } from "./mailbox.ts";
import { readMail } from "./reading.ts";
import { remove } from "./settling.ts";

const MOST_FOLDERS = 100;
const BY_UID = { uid: true };

export interface MailAccountAddress {
  readonly scheme: "imap" | "imaps";
  /** As in `host:port`. */
  readonly path: string;
  /** Those of an `imap:` endpoint. */
  readonly options: readonly (readonly [name: string, value: string])[];
}

export interface MailAccounts {
  /** Loads the driver, and gives what opens an account. Nothing connects before its first use. */
  opener(site: RunningSite): Promise<(address: MailAccountAddress) => MailAccount>;
}

export const MailAccounts: ServiceKey<MailAccounts> = serviceKey("serai.MailAccounts");

/** A folder, as it is at this moment. Mails are known by their UIDs. */
export class MailFolder {
  readonly #open: OpenFolder;

  constructor(open: OpenFolder) {
    this.#open = open;
  }

  /** UIDs mean the same mails for as long as this stays the same. */
  get validity(): bigint {
    return this.#open.folder.uidValidity;
  }

  /** Oldest first. */
  async search(terms: SearchObject): Promise<number[]> {
    const { client, folder, must } = this.#open;
    return folder.exists === 0 ? [] : must(client.search({ all: true, ...terms }, BY_UID));
  }

  /** The server looks for a part of the header, so its finds are compared with the whole. */
  async findById(messageId: string): Promise<number | undefined> {
    const bare = (id = ""): string => id.trim().replace(/^<(.*)>$/, "$1");
    for (const uid of await this.search({ header: { "Message-ID": bare(messageId) } })) {
      const mail = await this.#open.client.fetchOne(String(uid), { envelope: true }, BY_UID);
      if (mail && bare(mail.envelope?.messageId) === bare(messageId)) return uid;
    }
    return undefined;
  }

  /** Fills the exchange as `imap:` does, and does not mark the mail as read. False if it has gone. */
  read(uid: number, x: Exchange): Promise<boolean> {
    const fetch = { signal: x.signal, keep: (content: AsyncIterable<Uint8Array | string>) => keepStream(content, x) };
    return readMail(this.#open.client, { uid, whole: false }, x, fetch);
  }

  async mark(uid: number, flag: "\\Seen" | "\\Deleted"): Promise<void> {
    await this.#open.must(this.#open.client.messageFlagsAdd(String(uid), [flag], BY_UID));
  }

  async delete(uids: readonly number[]): Promise<void> {
    if (uids.length > 0) await remove(this.#open, uids.join(","));
  }

  /** Removes all mail that is marked as deleted. */
  async expunge(): Promise<void> {
    const uids = await this.search({ deleted: true });
    if (uids.length > 0) await this.#open.must(this.#open.client.messageDelete(uids.join(","), BY_UID));
  }
}

export class MailAccount {
  readonly #settings: MailboxSettings;
  readonly #mailboxes = new Map<string, Mailbox>();

  constructor(settings: MailboxSettings) {
    this.#settings = settings;
  }

  use<T>(folder: string, work: (folder: MailFolder) => Promise<T>): Promise<T> {
    if (!this.#mailboxes.has(folder)) {
      if (this.#mailboxes.size >= MOST_FOLDERS)
        throw permanent(new Error(`More than ${MOST_FOLDERS} folders are used.`));
      this.#mailboxes.set(folder, new Mailbox({ ...this.#settings, folder }));
    }
    return this.#mailboxes.get(folder)!.use((open) => work(new MailFolder(open)), true);
  }

  close(): void {
    for (const mailbox of this.#mailboxes.values()) mailbox.close();
  }
}
