// What Camel has and this bundle leaves out.
import { noEffect, refused, type Omitted } from "caravanserai/camel-core";

export const MAIL_OMITTED: readonly Omitted[] = [
  noEffect("A password is enough.", "mail.smtp.auth mail.smtps.auth"),
  noEffect(
    "It tunes Java's mail library.",
    "debugMode ignoreUnsupportedCharset ignoreUriScheme useJavaMailSessionPropertiesFromHeaders",
  ),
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
  refused(
    "Use the endpoint's own options for the server, the login, TLS and the content.",
    `javaMailSender additionalJavaMailProperties javaMailProperties session authenticator sslContextParameters
    binding contentTypeResolver attachmentsContentTransferEncodingResolver headerFilterStrategy
    useInlineAttachments`,
  ),
];

export const MAIL_OMITTED_HEADERS: readonly Omitted[] = [
  noEffect("It is for reading mail, and smtp: only sends.", "CamelMailCopyTo CamelMailMoveTo CamelMailDelete"),
];
