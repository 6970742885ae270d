// Takes a mail apart by the structure that the server gives, so that each attachment is streamed.
import { isUtf8 } from "node:buffer";
import { buffer } from "node:stream/consumers";
import type { Fetch } from "caravanserai/camel-core";
import { isSteeringHeader } from "caravanserai/delivery";
import { budget } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { withCharset } from "caravanserai/values";
import type { FetchMessageObject, ImapFlow, MessageAddressObject, MessageStructureObject as Part } from "imapflow";
import { ATTACHMENTS, plainName, type MailAttachment } from "../attachments.ts";

const CHUNK_BYTES = 1024 * 1024;
/** The value of `Headers.sourceOf`, by which `smtp:` knows that the route has not chosen them. */
const FROM_MAIL = "mail";
/** These would describe a message on a queue, or the mail as it was before it was taken apart. */
const LEFT_OUT = /^(JMS|AMQ_|content|MIME-Version$)/i;

function leavesOf(part: Part): Part[] {
  // An attached mail stays whole.
  return part.type.startsWith("multipart/") ? (part.childNodes ?? []).flatMap(leavesOf) : [part];
}

function nameOf({ dispositionParameters, parameters }: Part): string | undefined {
  return dispositionParameters?.filename ?? parameters?.name;
}

function isText(part: Part): boolean {
  const isAttached = part.disposition === "attachment" || nameOf(part) !== undefined;
  return !isAttached && (part.type === "text/plain" || part.type === "text/html");
}

function addressesText(addresses: readonly MessageAddressObject[] | undefined): string | undefined {
  const written = addresses?.map(({ name, address = "" }) => {
    if (!name) return address;
    return `${/[()<>[\]:;@\\,."]/.test(name) ? JSON.stringify(name) : name} <${address}>`;
  });
  return written?.join(", ");
}

function setHeaders({ headers }: Exchange, { headers: raw, envelope = {}, internalDate }: FetchMessageObject): void {
  const lines = (raw?.toString() ?? "").replaceAll(/\r?\n[ \t]+/g, " ").split(/\r?\n/);
  for (const line of lines) {
    const [, name, value] = /^([!-9;-~]+)[ \t]*:[ \t]*(.*)$/s.exec(line) ?? [];
    if (name === undefined || isSteeringHeader(name) || LEFT_OUT.test(name)) continue;
    headers.setFrom(FROM_MAIL, name, headers.has(name) ? [headers.get(name), value].flat() : value);
  }
  const decoded = {
    Subject: envelope.subject,
    From: addressesText(envelope.from),
    To: addressesText(envelope.to),
    Cc: addressesText(envelope.cc),
    "Reply-To": addressesText(envelope.replyTo),
  };
  for (const [name, value] of Object.entries(decoded))
    if (headers.has(name) && value !== undefined) headers.setFrom(FROM_MAIL, name, value);
  if (envelope.messageId !== undefined) headers.setFrom(FROM_MAIL, "CamelMailMessageId", envelope.messageId);
  if (internalDate !== undefined) headers.set("CamelMessageTimestamp", new Date(internalDate).getTime());
}

class MailReader {
  constructor(
    readonly client: ImapFlow,
    readonly uid: number,
    readonly fetch: Fetch,
  ) {}

  /** Without a part, the whole mail. */
  async *bytes(part?: Part): AsyncIterable<Uint8Array> {
    if (part?.size === 0) return;
    const settings = { uid: true, chunkSize: CHUNK_BYTES, decodeText: part !== undefined && isText(part) };
    const { content } = await this.client.download(String(this.uid), part && (part.part ?? "1"), settings);
    if (!content) throw new Error(`The server hands out no content for ${part ? `part ${part.part ?? 1}` : "it"}.`);
    for await (const chunk of content as AsyncIterable<Buffer>) {
      this.fetch.signal.throwIfAborted();
      yield chunk;
    }
  }

  /** Some programs cut a text around each attachment. Bytes that are not in the charset they state stay bytes. */
  async text(parts: readonly Part[]): Promise<string | Buffer | undefined> {
    if (parts.length === 0) return undefined;
    const pieces: Buffer[] = [];
    const size = parts.reduce((sum, part) => sum + (part.size ?? 0), 0);
    budget.checkWhole(size, "The mail's text");
    for (const part of parts) pieces.push(await buffer(this.bytes(part)));
    const bytes = Buffer.concat(pieces);
    return isUtf8(bytes) ? bytes.toString() : bytes;
  }

  async attachment(part: Part, index: number): Promise<MailAttachment> {
    const charset = part.parameters?.charset;
    const ending = part.type === "message/rfc822" ? ".eml" : "";
    const content = await this.fetch.keep(this.bytes(part));
    const contentId = part.disposition === "attachment" ? undefined : part.id?.replaceAll(/^<|>$/g, "");
    return {
      fileName: plainName(nameOf(part) ?? "") || `attachment-${index + 1}${ending}`,
      contentType: charset === undefined ? part.type : `${part.type}; charset=${charset}`,
      // Mail programs write us-ascii where they know no better.
      body: withCharset(content, /^us-ascii$/i.test(charset ?? "") ? undefined : charset),
      ...(contentId && { contentId }),
    };
  }
}

/** False if the mail has gone. */
export async function readMail(
  client: ImapFlow,
  { uid, whole }: { readonly uid: number; readonly whole: boolean },
  x: Exchange,
  fetch: Fetch,
): Promise<boolean> {
  const wanted = { envelope: true, bodyStructure: !whole, headers: true, internalDate: true };
  const mail = await client.fetchOne(String(uid), wanted, { uid: true });
  if (!mail) return false;
  setHeaders(x, mail);
  const reader = new MailReader(client, uid, fetch);
  if (whole) {
    x.body = await fetch.keep(reader.bytes());
    x.headers.setFrom(FROM_MAIL, "Content-Type", "message/rfc822");
    return true;
  }
  const parts = leavesOf(mail.bodyStructure!);
  const texts = parts.filter(isText);
  const plain = await reader.text(texts.filter(({ type }) => type === "text/plain"));
  const html = await reader.text(texts.filter(({ type }) => type === "text/html"));
  const attachments: MailAttachment[] = [];
  for (const [index, part] of parts.filter((leaf) => !isText(leaf)).entries())
    attachments.push(await reader.attachment(part, index));
  x.body = plain ?? html ?? "";
  x.headers.setFrom(FROM_MAIL, "Content-Type", plain === undefined && html !== undefined ? "text/html" : "text/plain");
  if (html !== undefined) x.properties.set("CamelMailHtmlBody", html);
  x.properties.set(ATTACHMENTS, attachments);
  return true;
}
