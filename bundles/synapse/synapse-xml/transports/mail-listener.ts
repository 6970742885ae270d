// A proxy on the mailto transport: each mail of a folder is a message, on the imap: component.
import type { MailAttachment } from "caravanserai/camel-mail";
import type { XmlElement } from "caravanserai/internal";
import type { Exchange, Step } from "caravanserai/routes";
import { isNothing, toBytes, toText, withCharset, charsetOfBody } from "caravanserai/values";
import { step } from "../flow/steps.ts";
import { formatOfType, textOf } from "../message/envelope.ts";
import { CALL, InternalProperty } from "../message/state.ts";
import { invalid, unsupported } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { withOptions, type Parameters } from "./uris.ts";
import type { VfsSource } from "./vfs.ts";

/** The headers of the answer to a mail. */
const ANSWER = new InternalProperty<Readonly<Record<string, string>>>("MailAnswer");

function mailboxUri(element: XmlElement, parameters: Parameters, delay: string): string {
  const protocol = parameters.get("transport.mail.Protocol")?.toLowerCase() ?? "pop3";
  if (!/^imaps?$/.test(protocol))
    throw unsupported(element, "Set transport.mail.Protocol to imap, and name the server in mail.imap.*.", "POP3");
  const setting = (name: string): string | undefined => {
    const [own, plain] = [protocol, "imap"].map((prefix) => parameters.get(`mail.${prefix}.${name}`));
    return own ?? plain;
  };
  const host = setting("host");
  if (host === undefined) throw invalid(element, "<proxy> needs the parameter mail.imap.host.");
  const tlsSettings = [setting("ssl.enable"), setting("socketFactory.class")];
  const isSecure = protocol === "imaps" || tlsSettings.some((value) => /^true$|SSLSocketFactory$/i.test(value ?? ""));
  const port = setting("port");
  const tlsPort = setting("socketFactory.port");
  // There is never a fall-back to a connection without TLS.
  setting("socketFactory.fallback");
  const moveTo = parameters.get("transport.mail.MoveAfterProcess");
  const moves = parameters.get("transport.mail.ActionAfterProcess") === "MOVE" && moveTo !== undefined;
  const authority = [host, tlsPort ?? port].filter(Boolean).join(":");
  return withOptions(`${isSecure ? "imaps" : "imap"}://${authority}`, {
    username: setting("user"),
    password: setting("password"),
    starttls: setting("starttls.enable")?.toLowerCase() === "true" || undefined,
    caFile: setting("caFile"),
    folderName: parameters.get("transport.mail.Folder"),
    unseen: true,
    initialDelay: 0,
    delay,
    ...(moves ? { moveTo } : { delete: true }),
  });
}

/** As in Synapse, a part in XML or JSON is the message rather than the text beside it. */
function takePayload(x: Exchange, contentType: string | undefined): void {
  const parts = x.properties.get("CamelAttachments") as MailAttachment[];
  const structured = parts.find((part) => !/text|binary/.test(formatOfType(part.contentType!)));
  const part = x.body === "" ? (structured ?? parts[0]) : contentType === undefined && structured;
  if (part) x.body = withCharset(toBytes(part.body), charsetOfBody(part.body));
  x.headers.set("Content-Type", contentType ?? (part ? part.contentType : x.headers.get("Content-Type")));
  x.properties.set("CamelAttachments", []);
}

function arrivalStep(element: XmlElement, parameters: Parameters, answers: boolean): Step {
  const from = parameters.get("transport.mail.Address");
  if (from === undefined) throw invalid(element, "<proxy> needs the parameter transport.mail.Address.");
  const contentType = parameters.get("transport.mail.ContentType");
  const replyAddress = parameters.get("transport.mail.ReplyAddress");
  const [preserved, removed] = ["Preserve", "Remove"].map((kind) =>
    parameters.get(`transport.mail.${kind}Headers`)?.split(/\s*,\s*/),
  );
  return step(element, "mail", (x) => {
    if (CALL.get(x) || x.headers.sourceOf("Content-Type") !== "mail") return;
    const header = (name: string): string => toText(x.headers.get(name));
    const to = header("Reply-To") || header("From") || replyAddress;
    if (answers && to) {
      x.pattern = "InOut";
      ANSWER.set(x, { From: from, To: to, Cc: header("Cc"), Subject: `Re: ${header("Subject")}` });
    }
    takePayload(x, contentType);
    for (const name of [...x.headers.keys()].filter((each) => x.headers.sourceOf(each) === "mail"))
      if (preserved ? !preserved.includes(name) : removed?.includes(name)) x.headers.delete(name);
  });
}

function answerStep(element: XmlElement, mailServer: string): Step {
  return step(element, "answer by mail", {
    callsOut: true,
    prepare: (site) => site.checkEndpoint(mailServer),
    async create(site) {
      const send = await site.producer(mailServer);
      return (x) => {
        const headers = ANSWER.get(x);
        if (!headers || isNothing(x.body)) return undefined;
        const mail = x.copy();
        mail.body = textOf(x);
        mail.headers.clear();
        for (const [name, value] of Object.entries(headers)) mail.headers.set(name, value);
        return send(mail);
      };
    },
  });
}

export function mailSource(element: XmlElement, parameters: Parameters, delay: string, reading: Reading): VfsSource {
  const { mailServer } = reading.ctx.config.get("synapse");
  return {
    from: { uri: mailboxUri(element, parameters, delay), at: element.at },
    before: arrivalStep(element, parameters, Boolean(mailServer)),
    after: mailServer ? [answerStep(element, mailServer)] : [],
  };
}
