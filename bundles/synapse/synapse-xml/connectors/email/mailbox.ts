// The operations of WSO2's email connector that work in a mailbox.
import { integer, serviceKey, text, type Options, type Values } from "caravanserai";
import type { MailAccount, MailAccounts, MailFolder } from "caravanserai/camel-mail";
import type { Exchange } from "caravanserai/routes";
import { toBytes } from "caravanserai/values";
import { InternalProperty, isSet } from "../../message/state.ts";
import { invalid } from "../../read/elements.ts";
import { optionalFlag, optionalText } from "../../read/values.ts";
import type { Operation, Result, Use } from "../connector.ts";
import type { Given } from "../parameters.ts";
import { perConnection } from "../per-connection.ts";
import { jsonResult, setContent, setXmlResult } from "../results.ts";
import { namesOf, typed } from "../typed.ts";
import { accountOf, uriOf } from "./connection.ts";
import { listAsJson, listAsXml, readMail, typeOf, type Mail } from "./mails.ts";
import { failure, reportingFailures, succeeded } from "./results.ts";

// By name, since the feature camel-mail is installed only once a file needs it.
const ACCOUNTS = serviceKey<MailAccounts>("serai.MailAccounts");
const LISTED = new InternalProperty<readonly Mail[]>("Emails");
const MOST_MAILS = 1000;
const FLAGS = ["seen", "answered", "recent", "deleted"] as const;
const PROPERTIES = {
  emailId: "EMAIL_ID",
  to: "TO",
  from: "FROM",
  cc: "CC",
  bcc: "BCC",
  replyTo: "REPLY_TO",
  subject: "SUBJECT",
};

const IN_FOLDER = { folder: text({ doc: "", default: "INBOX" }) };
const ONE_MAIL = { ...IN_FOLDER, emailId: optionalText };
const LISTED_MAIL = { ...ONE_MAIL, emailIndex: integer({ doc: "", min: 0 }) };
const LISTING = {
  ...IN_FOLDER,
  deleteAfterRetrieve: optionalFlag,
  receivedSince: optionalText,
  receivedUntil: optionalText,
  sentSince: optionalText,
  sentUntil: optionalText,
  subjectRegex: optionalText,
  fromRegex: optionalText,
  seen: optionalFlag,
  answered: optionalFlag,
  recent: optionalFlag,
  deleted: optionalFlag,
  offset: integer({ doc: "", min: 0, default: 0 }),
  limit: integer({ doc: "", min: -1, default: -1 }),
};

interface Call<O extends Options> {
  readonly x: Exchange;
  readonly values: Values<O>;
  readonly given: Given;
  inFolder<T>(work: (folder: MailFolder) => Promise<T>): Promise<T>;
}

function checkMailIsNamed(options: Options, { parameters }: Use): void {
  if ("emailId" in options && !["emailId", "emailID", "emailIndex"].some((name) => parameters.has(name)))
    throw invalid(parameters.element, `<${parameters.element.name}> needs an <emailId>.`);
}

function mailboxOperation<O extends typeof IN_FOLDER>(
  options: O,
  run: (call: Call<O>) => Promise<Result | undefined>,
): Operation {
  return {
    ...namesOf(options, ...("emailId" in options ? ["emailID"] : [])),
    read(use) {
      const valuesFor = typed(options, use.parameters);
      const uri = use.init?.fixed && uriOf(use.init.fixed, "imap");
      checkMailIsNamed(options, use);
      return {
        async prepare(site) {
          await site.checkSource(uri ?? "imap://any@any?password=any");
          site.need(ACCOUNTS);
        },
        async create(site) {
          const accountFor = perConnection<ReturnType<typeof accountOf>, MailAccount>(
            accountOf,
            await site.need(ACCOUNTS)().opener(site),
          );
          return reportingFailures((x, given, connection) => {
            const values = valuesFor(given);
            const { folder } = values as Values<typeof IN_FOLDER>;
            return run({ x, values, given, inFolder: (work) => accountFor(connection).use(folder, work) });
          });
        },
      };
    },
  };
}

async function uidOf(folder: MailFolder, given: Given): Promise<number> {
  const id = (given.emailId ?? given.emailID)?.toString();
  if (id === undefined) throw failure("INVALID_CONFIGURATION", "The mail's id is empty.");
  const uid = await folder.findById(id);
  if (uid === undefined) throw failure("EMAIL_NOT_FOUND", `There is no mail with the id ${id}.`);
  return uid;
}

/** IMAP compares days. A later day is after the date, and an earlier one before it. */
function dayOf(written: string | undefined, daysLater: number): Date | undefined {
  if (written === undefined) return undefined;
  const day = new Date(/^\d{4}-\d\d-\d\d(?=T|$)/.exec(written)?.[0] ?? NaN);
  if (Number.isNaN(day.getTime()))
    throw failure("INVALID_CONFIGURATION", `"${written}" is no date such as 2027-03-01T00:00:00.`);
  day.setUTCDate(day.getUTCDate() + daysLater);
  return day;
}

function termsOf({ values, given }: Call<typeof LISTING>): Parameters<MailFolder["search"]>[0] {
  // WSO2 looks at the flags only in a folder that it has opened for writing, and then demands those that are not named.
  const flags = values.deleteAfterRetrieve
    ? FLAGS.map((name) => [name, given[name] === undefined || values[name]])
    : [];
  const terms = {
    subject: values.subjectRegex,
    from: values.fromRegex,
    since: dayOf(values.receivedSince, 1),
    before: dayOf(values.receivedUntil, 0),
    sentSince: dayOf(values.sentSince, 1),
    sentBefore: dayOf(values.sentUntil, 0),
  };
  return Object.fromEntries([...Object.entries(terms).filter(([, term]) => term !== undefined), ...flags]);
}

const list = mailboxOperation(LISTING, async (call) => {
  const { x, values, given, inFolder } = call;
  const { offset, limit } = values;
  const mails: Mail[] = [];
  const validity = await inFolder(async (folder) => {
    const uids = (await folder.search(termsOf(call))).slice(offset, limit < 0 ? undefined : offset + limit);
    if (uids.length > MOST_MAILS)
      throw failure("INVALID_CONFIGURATION", `${uids.length} mails are found. Set <limit> to ${MOST_MAILS} or less.`);
    for (const uid of uids) mails.push(...[(await readMail(folder, uid, x)) ?? []].flat());
    return folder.validity;
  });
  const deleteAll = async (folder: MailFolder): Promise<void> => {
    if (folder.validity === validity) await folder.delete(mails.map(({ uid }) => uid));
  };
  // Only once the flow has succeeded, so that a failure loses no mail.
  if (values.deleteAfterRetrieve) x.unit.add({ commit: () => inFolder(deleteAll) }, "acknowledge");
  LISTED.set(x, mails);
  if (given.responseVariable !== undefined) return jsonResult({ emails: listAsJson(mails) });
  setXmlResult(x, listAsXml(mails));
  return undefined;
});

/** Version 1 takes a mail of the last list by its position, and version 2 asks the server by its id. */
async function chosenMail({ x, values, given, inFolder }: Call<typeof LISTED_MAIL>): Promise<Mail> {
  const { emailIndex, emailId } = values;
  const listed = LISTED.get(x) ?? [];
  const mail =
    emailIndex === undefined
      ? (listed.find(({ envelope }) => envelope.emailId === emailId) ??
        (await inFolder(async (folder) => readMail(folder, await uidOf(folder, given), x))))
      : listed[emailIndex];
  if (!mail) throw failure("INVALID_CONFIGURATION", `<email.list> has given no mail ${emailIndex ?? emailId}.`);
  return mail;
}

const getEmailBody = mailboxOperation(LISTED_MAIL, async (call) => {
  const { envelope, htmlContent, textContent } = await chosenMail(call);
  if (call.given.responseVariable !== undefined)
    return jsonResult({ email: { ...envelope, htmlContent, textContent } });
  const { properties } = call.x;
  for (const [field, name] of Object.entries(PROPERTIES)) properties.set(name, envelope[field as "to"] ?? undefined);
  properties.set("HTML_CONTENT", htmlContent ?? undefined);
  properties.set("TEXT_CONTENT", textContent ?? undefined);
  return undefined;
});

const getEmailAttachment = mailboxOperation(
  { ...LISTED_MAIL, attachmentIndex: integer({ doc: "Its position, from 0.", min: 0, required: true }) },
  async (call) => {
    const { x, values, given } = call;
    const attachment = (await chosenMail(call)).attachments[values.attachmentIndex];
    if (!attachment) throw failure("INVALID_CONFIGURATION", `The mail has no attachment ${values.attachmentIndex}.`);
    const attributes = { ATTACHMENT_NAME: attachment.fileName, ATTACHMENT_TYPE: typeOf(attachment) };
    if (given.responseVariable !== undefined && !isSet(given.overwriteBody))
      return { ...jsonResult({ base64Encoded: toBytes(attachment.body).toString("base64") }), attributes };
    for (const [name, value] of Object.entries(attributes)) x.properties.set(name, value);
    setContent(x, attachment.body, attachment.contentType!);
    return { attributes };
  },
);

function changing(change: (folder: MailFolder, uid: number) => Promise<void>): Operation {
  return mailboxOperation(ONE_MAIL, async ({ x, given, inFolder }) => {
    await inFolder(async (folder) => change(folder, await uidOf(folder, given)));
    return succeeded(x, given);
  });
}

export const mailboxOperations: Record<string, Operation> = {
  list,
  getEmailBody,
  getEmailAttachment,
  markAsRead: changing((folder, uid) => folder.mark(uid, "\\Seen")),
  markAsDeleted: changing((folder, uid) => folder.mark(uid, "\\Deleted")),
  delete: changing((folder, uid) => folder.delete([uid])),
  expungeFolder: mailboxOperation(IN_FOLDER, async ({ x, given, inFolder }) => {
    await inFolder((folder) => folder.expunge());
    return succeeded(x, given);
  }),
};
