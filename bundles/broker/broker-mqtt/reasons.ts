import { isProblem, Problem } from "caravanserai";

/** MQTT 5's reason codes, as far as this broker uses them. */
export const Reason = {
  success: 0x00,
  noSubscription: 0x11,
  unspecified: 0x80,
  malformed: 0x81,
  protocolError: 0x82,
  implementationSpecific: 0x83,
  unsupportedVersion: 0x84,
  badClientId: 0x85,
  badLogin: 0x86,
  notAuthorised: 0x87,
  shuttingDown: 0x8b,
  badAuthenticationMethod: 0x8c,
  keepAliveTimeout: 0x8d,
  takenOver: 0x8e,
  badFilter: 0x8f,
  badTopic: 0x90,
  unknownPacketId: 0x92,
  receiveMaximumExceeded: 0x93,
  badTopicAlias: 0x94,
  tooLarge: 0x95,
  quotaExceeded: 0x97,
  badPayloadFormat: 0x99,
} as const;

const BY_CODE: Record<string, number> = {
  SIGN_IN_REFUSED: Reason.notAuthorised,
  ACCESS_DENIED: Reason.notAuthorised,
  FRAME_TOO_LARGE: Reason.tooLarge,
  CLIENT_SILENT: Reason.keepAliveTimeout,
  CONNECTOR_CLOSED: Reason.shuttingDown,
  BROKER_CLOSED: Reason.shuttingDown,
  BROKER_FULL: Reason.quotaExceeded,
  MESSAGE_TOO_LARGE: Reason.implementationSpecific,
  CLIENT_ID_IN_USE: Reason.badClientId,
  DESTINATION_INVALID: Reason.badTopic,
};
const RETURN_CODES: Record<number, number> = {
  [Reason.unsupportedVersion]: 1,
  [Reason.badClientId]: 2,
  [Reason.shuttingDown]: 3,
  [Reason.quotaExceeded]: 3,
  [Reason.unspecified]: 3,
  [Reason.badLogin]: 4,
  [Reason.notAuthorised]: 5,
};

export function violation(reason: number, message: string, code = "FRAME_INVALID"): Problem {
  return Object.assign(new Problem(code, { message }), { reason });
}

export function reasonOf(cause: unknown): number {
  return (
    (isProblem(cause) ? ((cause as { reason?: number }).reason ?? BY_CODE[cause.code]) : undefined) ??
    Reason.unspecified
  );
}

/** For a CONNACK before version 5, which has no word for a malformed packet. */
export function returnCodeOf(reason: number): number | undefined {
  return RETURN_CODES[reason];
}
