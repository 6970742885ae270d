import { Problem, duration, flag, integer, text, type Values } from "caravanserai";
import { POLL_OPTIONS, RETRY_OPTIONS, type Endpoint } from "caravanserai/camel-core";
import { oauth2Options } from "caravanserai/camel-http";
import { clock, parseDuration } from "caravanserai/internal";
import type { SearchObject } from "imapflow";
import { accountOptions } from "../options.ts";

const RELATIVE_DATE = /^now(?:\s*([+-])\s*(\d+\s*[smhd]))?$/i;
const DAY_MS = 86_400_000;

export const imapOptions = {
  ...accountOptions,
  ...oauth2Options,
  ...POLL_OPTIONS,
  ...RETRY_OPTIONS,
  delay: duration({ default: "1m", doc: "The wait between polls." }),
  timeout: duration({ default: "5m", doc: "How long the server may be silent before the connection counts as lost." }),
  disconnect: flag({ doc: "Closes the connection as soon as it is idle." }),
  folderName: text({ default: "INBOX", doc: "The folder to read." }),
  unseen: flag({
    default: true,
    aliases: ["searchTerm.unseen"],
    doc: "`true` takes only unread mail, and `false` read mail too. By default it also takes new mail that a person opened first.",
  }),
  maxMessagesPerPoll: integer({ default: 0, aliases: ["fetchSize"], doc: "The most mails of one poll; 0 for all." }),
  delete: flag({ doc: "Deletes a finished mail." }),
  moveTo: text({ doc: "The folder that a finished mail is moved to. It is made if need be." }),
  copyTo: text({ doc: "The folder that a finished mail is copied to." }),
  mapMailMessage: flag({
    default: true,
    doc: "Takes the mail apart. With `false` the body is the whole mail's bytes.",
  }),
  "searchTerm.subject": text({ doc: "Takes only mail whose subject holds this text." }),
  "searchTerm.body": text({ doc: "The same for its body." }),
  "searchTerm.subjectOrBody": text({ doc: "The same for either." }),
  "searchTerm.from": text({ doc: "The same for its sender." }),
  "searchTerm.to": text({ doc: "The same for its recipients." }),
  "searchTerm.fromSentDate": text({ doc: "The first day of sending, such as `2027-03-01` or `now-24h`." }),
  "searchTerm.toSentDate": text({ doc: "The last day of sending." }),
};

export type ImapOptions = Values<typeof imapOptions>;
export type ImapEndpoint = Endpoint<typeof imapOptions>;

function timeOf(written: string): number {
  const [isRelative, sign, distance = "0"] = RELATIVE_DATE.exec(written) ?? [];
  if (isRelative) return clock.now() + parseDuration(distance) * (sign === "-" ? -1 : 1);
  const day = /^\d{4}-\d\d-\d\d\b/.exec(written)?.[0] ?? "";
  const time = Date.parse(day);
  // It would take 31 February for a day in March.
  if (!Number.isNaN(time) && new Date(time).toISOString().startsWith(day)) return time;
  throw new Problem("OPTION_INVALID", { message: `"${written}" is no date such as 2027-03-01 or now-24h.` });
}

/** IMAP compares days, and no times. */
function dayOf(written: string, daysLater: number): Date {
  const day = Math.floor(timeOf(written.trim()) / DAY_MS) + daysLater;
  return new Date(day * DAY_MS);
}

/** What the `searchTerm` options ask for at this moment. */
export function searchTermsOf(options: ImapOptions): SearchObject {
  const either = options["searchTerm.subjectOrBody"];
  const first = options["searchTerm.fromSentDate"];
  const last = options["searchTerm.toSentDate"];
  const terms = {
    subject: options["searchTerm.subject"],
    body: options["searchTerm.body"],
    from: options["searchTerm.from"],
    to: options["searchTerm.to"],
    or: either && [{ subject: either }, { body: either }],
    sentSince: first && dayOf(first, 0),
    sentBefore: last && dayOf(last, 1),
  };
  return Object.fromEntries(Object.entries(terms).filter(([, term]) => term));
}
