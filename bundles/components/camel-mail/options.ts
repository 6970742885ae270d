import { duration, flag, integer, text, type Values } from "caravanserai";

export const accountOptions = {
  username: text({ doc: "The account, unless it stands before the host." }),
  password: text({ secret: true, doc: "Its password. It is sent only over TLS, or to this machine." }),
  starttls: flag({
    aliases: ["smtp", "imap"].flatMap((kind) => [`mail.${kind}.starttls.enable`, `mail.${kind}.starttls.required`]),
    doc: "`true` insists on STARTTLS and `false` never uses it. By default it is used when offered, and insisted on for a password.",
  }),
  caFile: text({ doc: "Certificates to trust, in PEM, in place of the system's." }),
  connectionTimeout: duration({ default: "30s", doc: "How long connecting and the greeting may take." }),
};

export const mailOptions = {
  to: text({
    doc: "Recipients, joined by commas or semicolons. With no `to`, `cc` or `bcc`, the headers of those names are used.",
  }),
  cc: text({ doc: "Recipients of copies." }),
  bcc: text({ doc: "Recipients that the others do not see." }),
  from: text({ doc: "The sender. Without it the header `From`, else `serai@localhost`." }),
  replyTo: text({ doc: "Where answers go. Without it the header `Reply-To`." }),
  subject: text({ doc: "The subject. Without it the header `Subject`." }),
  contentType: text({ doc: "`text/html` for a body in HTML. Without it the header `contentType`, else plain text." }),
  alternativeBodyHeader: text({
    default: "CamelMailAlternativeBody",
    doc: "The header that holds a plain text to send beside HTML.",
  }),
  attachBody: flag({
    doc: "Sends the body as an attachment named after `CamelFileName`. The text is then the alternative body.",
  }),
  attachUploads: flag({ doc: "Attaches the files that an HTTP caller has uploaded, too." }),
  headersOverride: flag({ doc: "Lets a message's headers win over these options, as in Camel." }),
  ...accountOptions,
  maxConnections: integer({ default: 5, min: 1, doc: "How many connections are kept to the server." }),
};

export type MailOptions = Values<typeof mailOptions>;
