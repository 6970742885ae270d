// The class of failure behind an error of AWS's clients.
import { Problem } from "caravanserai";
import { messageOf, Outage, permanent } from "caravanserai/internal";

interface AwsError extends Error {
  readonly $metadata?: { readonly httpStatusCode?: number };
}

const REFUSED_LOGIN =
  /^(InvalidAccessKeyId|SignatureDoesNotMatch|InvalidClientTokenId|UnrecognizedClient|InvalidSignature|InvalidSecurity|ExpiredToken|InvalidToken|CredentialsProviderError)/;
/** The server, the account or the endpoint's settings are at fault, so every message would meet it. */
const UNWELL =
  /Throttl|^(SlowDown|OverLimit|RequestTimeout|RequestTimeTooSkewed|QuotaExceeded|NoSuchBucket|PermanentRedirect|AuthorizationHeaderMalformed|QueueDoesNotExist|AllAccessDisabled|KmsDisabled)/;
const NEVER =
  /^(EntityTooLarge|KeyTooLong|MetadataTooLarge|InvalidMessageContents|InvalidParameterValue|MissingParameter)/;

export function statusOf(error: unknown): number | undefined {
  return (error as AwsError | undefined)?.$metadata?.httpStatusCode;
}

/** Some servers give only a code, and the answer to a HEAD only a status. */
function reasonOf(error: AwsError): string {
  const status = statusOf(error);
  if (status === undefined) return messageOf(error);
  const words = [error.name, error.message].filter((word) => word && !word.startsWith("Unknown"));
  return `${words.join(": ")} (HTTP ${status})`.trimStart();
}

/** `subject` is as in "The bucket orders". `computed` says that the message chose it. */
export function failureOf(thrown: unknown, subject: string, computed = false): Error {
  const error = thrown as AwsError;
  const status = statusOf(error);
  const reason = new Error(reasonOf(error), { cause: error });
  const outage = (trouble?: string, refusedLogin?: boolean): Outage =>
    new Outage(subject, reason, undefined, { trouble, refusedLogin, computed });
  if (REFUSED_LOGIN.test(error.name)) return outage("refuses the login", true);
  if (status === undefined) return outage();
  // A copy or an upload's completion can fail after the server has sent its 200.
  if (status >= 500 || status === 429 || status < 300 || UNWELL.test(error.name)) return outage("cannot be used");
  const refusal = new Problem("AWS_REFUSED", { message: `${subject} refuses: ${reason.message}`, cause: error });
  return NEVER.test(error.name) || status === 413 ? permanent(refusal) : refusal;
}

/** The status behind an error that `failureOf` has made. */
export function refusedWith(failure: unknown): number | undefined {
  const { cause } = failure as Error;
  return statusOf(cause) ?? statusOf((cause as Error | undefined)?.cause);
}
