// email.send, on the smtp: component.
import type { Exchange } from "caravanserai/routes";
import { toText } from "caravanserai/values";
import { Fragment, type Value } from "../../message/fragment.ts";
import { invalid } from "../../read/elements.ts";
import type { Operation } from "../connector.ts";
import { marked, type Marked } from "../marked.ts";
import { warnOfOverruled, type Overruled } from "../overruled.ts";
import type { Given } from "../parameters.ts";
import { perConnection } from "../per-connection.ts";
import { words } from "../typed.ts";
import { readAttachments, readImages } from "./attachments.ts";
import { uriOf } from "./connection.ts";
import { reportingFailures, succeeded } from "./results.ts";

const HEADERS = { to: "To", cc: "Cc", bcc: "Bcc", replyTo: "Reply-To", subject: "Subject" };
const OWN_HEADER = "EMAIL-HEADER:";
const AS_UTF_8 = "the text goes as UTF-8, in the transfer encoding that suits it";
const OVERRULED: Overruled = { encoding: [AS_UTF_8, /^utf-?8$/i], contentTransferEncoding: [AS_UTF_8] };

function asHtml(value: Value): string {
  if (value instanceof Fragment && value.kind === "xml") return value.text;
  return String(value).replaceAll(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

function senderOf({ from, personalName }: Given, { username }: Given): string | undefined {
  const address = from ?? (String(username).includes("@") ? username : undefined);
  if (address === undefined || personalName === undefined) return address?.toString();
  return `"${String(personalName).replaceAll(/["\\]/g, "\\$&")}" <${String(address)}>`;
}

function mailOf(x: Exchange, given: Given, connection: Given, content: Marked | undefined): Exchange {
  const mail = x.copy();
  const contentType = String(given.contentType ?? "text/html");
  const isHtml = /^text\/html/i.test(contentType);
  mail.body = content && isHtml ? content.fill(content.text, x, asHtml) : String(given.content ?? "");
  mail.headers.clear();
  mail.headers.set("contentType", contentType);
  mail.headers.set("From", senderOf(given, connection));
  for (const [name, header] of Object.entries(HEADERS)) mail.headers.set(header, given[name]?.toString());
  const further = [...x.properties]
    .filter(([name]) => name.startsWith(OWN_HEADER))
    .map(([name, value]) => [name.slice(OWN_HEADER.length), toText(value)]);
  mail.properties.set("CamelMailHeaders", Object.fromEntries(further));
  return mail;
}

export const send: Operation = {
  parameters: [
    ...Object.keys(HEADERS),
    ...words("from personalName content contentType attachments inlineImages encoding contentTransferEncoding"),
  ],
  read(use) {
    const { parameters, init } = use;
    if (!["to", "cc", "bcc"].some((name) => parameters.has(name)))
      throw invalid(parameters.element, "<email.send> needs a <to>, a <cc> or a <bcc>.");
    warnOfOverruled(parameters, use.reading, OVERRULED);
    const uri = init?.fixed ? uriOf(init.fixed, "smtp") : undefined;
    const content = marked(parameters, "content");
    const sources = [readAttachments(use), readImages(use)];
    return {
      async prepare(site) {
        for (const each of uri === undefined ? ["smtp://any", "smtps://any"] : [uri]) await site.checkEndpoint(each);
      },
      create(site) {
        const producerFor = perConnection(
          (connection) => uriOf(connection, "smtp"),
          (address) => site.producer(address),
        );
        return reportingFailures(async (x, given, connection) => {
          const mail = mailOf(x, given, connection, content);
          const attachments = await Promise.all(sources.map((source) => source(x, given, connection)));
          mail.properties.set("CamelAttachments", attachments.flat());
          const sendMail = await producerFor(connection);
          await sendMail(mail);
          return succeeded(x, given);
        });
      },
    };
  },
};
