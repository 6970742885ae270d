// What becomes of a finished mail.
import { ownHeader } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { isTrue, toText } from "caravanserai/values";
import type { MailboxObject } from "imapflow";
import type { OpenFolder } from "./mailbox.ts";
import type { ImapOptions } from "./options.ts";

/** Tells the mail that a route has finished from that which a person has read. */
export const DONE_KEYWORD = "SeraiDone";
const SEEN = "\\Seen";
const BY_UID = { uid: true };

export interface Ending {
  readonly copyTo: string | undefined;
  readonly moveTo: string | undefined;
  readonly deletes: boolean;
}

export function keepsKeywords({ permanentFlags }: MailboxObject): boolean {
  return !permanentFlags || permanentFlags.has("\\*") || permanentFlags.has(DONE_KEYWORD);
}

/** A route's headers overrule the options for one mail. */
export function endingOf(options: ImapOptions, { headers }: Exchange): Ending {
  return {
    copyTo: toText(ownHeader(headers, "CamelMailCopyTo") ?? options.copyTo) || undefined,
    moveTo: toText(ownHeader(headers, "CamelMailMoveTo") ?? options.moveTo) || undefined,
    deletes: isTrue(ownHeader(headers, "CamelMailDelete") ?? options.delete),
  };
}

/** Without UIDPLUS an expunge would also destroy what a person has only marked as deleted, so the mark must do. */
export async function remove({ client, must }: OpenFolder, uid: string): Promise<void> {
  if (client.capabilities.has("UIDPLUS")) await must(client.messageDelete(uid, BY_UID));
  else await must(client.messageFlagsAdd(uid, ["\\Deleted"], BY_UID));
}

/** Most mails find their folder there, so it is made only after one has missed it. */
async function transfer(open: OpenFolder, how: "messageCopy" | "messageMove", uid: string, to: string): Promise<void> {
  const { client, must } = open;
  if (await client[how](uid, to, BY_UID)) return;
  await client.mailboxCreate(to);
  await must(client[how](uid, to, BY_UID));
}

async function move(open: OpenFolder, uid: string, to: string): Promise<void> {
  if (open.client.capabilities.has("MOVE")) return transfer(open, "messageMove", uid, to);
  await transfer(open, "messageCopy", uid, to);
  await remove(open, uid);
}

export async function putAway(open: OpenFolder, uid: string, { copyTo, moveTo, deletes }: Ending): Promise<void> {
  const { client, folder, must } = open;
  if (copyTo !== undefined) await transfer(open, "messageCopy", uid, copyTo);
  if (moveTo === undefined) {
    const marks = keepsKeywords(folder) ? [SEEN, DONE_KEYWORD] : [SEEN];
    await (deletes ? remove(open, uid) : must(client.messageFlagsAdd(uid, marks, BY_UID)));
    return;
  }
  // The mark comes first, since the mail has another id afterwards.
  await must(client.messageFlagsAdd(uid, [SEEN], BY_UID));
  try {
    await move(open, uid, moveTo);
  } catch (error) {
    // Or it would lie here as read, with nobody told.
    await client.messageFlagsRemove(uid, [SEEN], BY_UID).catch(() => undefined);
    throw error;
  }
}
