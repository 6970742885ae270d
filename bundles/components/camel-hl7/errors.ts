import { permanent } from "caravanserai/internal";
import { javaError } from "caravanserai/values";

/** HL7's table 0357, by HAPI's names. */
export const ERROR_CODES = {
  MESSAGE_ACCEPTED: 0,
  SEGMENT_SEQUENCE_ERROR: 100,
  REQUIRED_FIELD_MISSING: 101,
  DATA_TYPE_ERROR: 102,
  TABLE_VALUE_NOT_FOUND: 103,
  UNSUPPORTED_MESSAGE_TYPE: 200,
  UNSUPPORTED_EVENT_CODE: 201,
  UNSUPPORTED_PROCESSING_ID: 202,
  UNSUPPORTED_VERSION_ID: 203,
  UNKNOWN_KEY_IDENTIFIER: 204,
  DUPLICATE_KEY_IDENTIFIER: 205,
  APPLICATION_RECORD_LOCKED: 206,
  APPLICATION_INTERNAL_ERROR: 207,
} as const;

export type ErrorCode = keyof typeof ERROR_CODES;

/** The table's own text for a code. */
export function wordingOf(code: ErrorCode): string {
  return code.charAt(0) + code.slice(1).toLowerCase().replaceAll("_", " ");
}

/** The message's own fault, which no further try mends. An acknowledgement passes its code on. */
export function hl7Error(message: string, hl7Code: ErrorCode, cause?: Error): Error {
  return permanent(Object.assign(javaError("ca.uhn.hl7v2.HL7Exception", message, cause), { hl7Code }));
}
