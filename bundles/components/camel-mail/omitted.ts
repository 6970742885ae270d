// What Camel has and this bundle leaves out.
import { noEffect, POLLING_OMITTED, refused, type Omitted } from "caravanserai/camel-core";

const JAVA_MAIL: readonly Omitted[] = [
  noEffect("A password is enough.", "mail.smtp.auth mail.smtps.auth"),
  noEffect(
    "It tunes Java's mail library.",
    "debugMode ignoreUnsupportedCharset ignoreUriScheme useJavaMailSessionPropertiesFromHeaders",
  ),
  refused(
    "Use the endpoint's own options for the server, the login, TLS and the content.",
    `javaMailSender additionalJavaMailProperties javaMailProperties session authenticator sslContextParameters
    binding contentTypeResolver attachmentsContentTransferEncodingResolver headerFilterStrategy
    useInlineAttachments`,
  ),
];

export const IMAP_OMITTED: readonly Omitted[] = [
  ...JAVA_MAIL,
  ...POLLING_OMITTED,
  noEffect(
    "It is for sending mail, and imap: only reads.",
    `to cc bcc from replyTo subject contentType alternativeBodyHeader useHeaderFrom useHeaderRecipients useHeaderReplyTo
    useHeaderSubject`,
  ),
  noEffect("A mail is marked as read only once its route has succeeded.", "peek"),
  noEffect("Only the mails that the route has finished are expunged, each at once.", "closeFolder"),
  noEffect("Subjects, addresses and files' names are always decoded.", "mimeDecodeHeaders decodeFilename"),
  noEffect(
    "A mail that cannot be read is tried again and parked, and holds up no other.",
    "skipFailedMessage handleFailedMessage maxMultipartDepth",
  ),
  noEffect(
    "Attachments are a list, so all are kept, and one without a name is given one.",
    "failOnDuplicateFileAttachment handleDuplicateAttachmentNames generateMissingAttachmentNames",
  ),
  refused(
    "Write the terms one by one, such as searchTerm.subject. Mails come in the order of their arrival.",
    "searchTerm sortTerm",
  ),
  refused(
    "Use moveTo, copyTo or delete, and idempotentConsumer with the header Message-ID.",
    "postProcessAction mailUidGenerator idempotentRepository idempotentRepositoryRemoveOnCommit",
  ),
];

export const MAIL_OMITTED: readonly Omitted[] = [
  ...JAVA_MAIL,
  noEffect(
    "It is for reading mail, and smtp: only sends.",
    `closeFolder copyTo decodeFilename delete disconnect handleFailedMessage maxMessagesPerPoll mimeDecodeHeaders
    moveTo peek sendEmptyMessageWhenIdle skipFailedMessage unseen failOnDuplicateFileAttachment fetchSize
    folderName generateMissingAttachmentNames handleDuplicateAttachmentNames mailUidGenerator mapMailMessage
    pollStrategy postProcessAction maxMultipartDepth idempotentRepository idempotentRepositoryRemoveOnCommit
    searchTerm sortTerm backoffErrorThreshold backoffIdleThreshold backoffMultiplier delay greedy
    initialDelay repeatCount runLoggingLevel scheduledExecutorService scheduler schedulerProperties
    startScheduler timeUnit useFixedDelay`,
  ),
  refused("Use headersOverride.", "useHeaderFrom useHeaderRecipients useHeaderReplyTo useHeaderSubject"),
];

export const MAIL_OMITTED_HEADERS: readonly Omitted[] = [
  noEffect("It is for reading mail, and smtp: only sends.", "CamelMailCopyTo CamelMailMoveTo CamelMailDelete"),
];
