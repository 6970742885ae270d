import { isProblem, Problem } from "caravanserai";

/** Each error's status, and its name in the older query protocol where that differs, which the SDKs still show. */
const FAULTS = {
  InvalidParameterValue: [400],
  MissingParameter: [400],
  InvalidAction: [400],
  InvalidAttributeName: [400],
  InvalidAttributeValue: [400],
  InvalidMessageContents: [400],
  ReceiptHandleIsInvalid: [404],
  OverLimit: [403],
  AccessDenied: [403],
  SignatureDoesNotMatch: [403],
  IncompleteSignature: [400],
  MissingAuthenticationToken: [403],
  RequestEntityTooLarge: [413],
  InternalFailure: [500],
  ServiceUnavailable: [503],
  QueueNameExists: [400, "QueueAlreadyExists"],
  QueueDoesNotExist: [400, "AWS.SimpleQueueService.NonExistentQueue"],
  MessageNotInflight: [400, "AWS.SimpleQueueService.MessageNotInflight"],
  UnsupportedOperation: [400, "AWS.SimpleQueueService.UnsupportedOperation"],
  EmptyBatchRequest: [400, "AWS.SimpleQueueService.EmptyBatchRequest"],
  TooManyEntriesInBatchRequest: [400, "AWS.SimpleQueueService.TooManyEntriesInBatchRequest"],
  BatchEntryIdsNotDistinct: [400, "AWS.SimpleQueueService.BatchEntryIdsNotDistinct"],
  BatchRequestTooLong: [400, "AWS.SimpleQueueService.BatchRequestTooLong"],
  InvalidBatchEntryId: [400, "AWS.SimpleQueueService.InvalidBatchEntryId"],
} as const;

type FaultName = keyof typeof FAULTS;

const BY_PROBLEM: Readonly<Record<string, FaultName>> = {
  ACCESS_DENIED: "AccessDenied",
  SIGN_IN_REFUSED: "SignatureDoesNotMatch",
  DESTINATION_UNKNOWN: "QueueDoesNotExist",
  BROKER_FULL: "ServiceUnavailable",
  BROKER_CLOSED: "ServiceUnavailable",
  JOURNAL_FAILED: "InternalFailure",
};

export function fault(name: FaultName, message: string): Problem {
  return Object.assign(new Problem("SQS_REFUSED", { message }), { fault: name });
}

export function describeFault(cause: unknown): { name: string; status: number; code: string; message: string } {
  const known = isProblem(cause);
  const name = known
    ? ((cause as { fault?: FaultName }).fault ?? BY_PROBLEM[cause.code] ?? "InvalidParameterValue")
    : "InternalFailure";
  const [status, code = name] = FAULTS[name] as readonly [number, string?];
  return {
    name,
    status,
    code,
    message: known
      ? [cause.message, cause.hint].filter(Boolean).join(" ")
      : "The broker failed on this request; its log has the cause.",
  };
}
