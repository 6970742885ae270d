// What Oracle's answers mean. They carry no SQLSTATE, so they are told by their ORA- and NJS- numbers.
import { messageOf } from "caravanserai/internal";
import type { ErrorDetails } from "../api.ts";

const TROUBLE: readonly (readonly [numbers: readonly number[], details: ErrorDetails])[] = [
  // A wrong password, no right to connect, a locked account, an expired password.
  [[1005, 1017, 1045, 28_000, 28_001], { refusedLogin: true }],
  [[18, 20, 2391, 12_516, 12_519, 12_520], { trouble: "has too many connections", crowded: true }],
  [[1536, 1653, 1654, 1683, 1688, 1691, 30_036], { trouble: "has a full tablespace", answersProbe: true }],
  [[257], { trouble: "cannot archive its log" }],
  [[372, 1647, 16_000], { trouble: "is read-only", answersProbe: true }],
  [[4030, 4031], { trouble: "is out of memory" }],
  // A killed session, a server that starts or stops, a lost connection.
  [[28, 1012, 1033, 1034, 1089, 1090, 1092, 1109, 3113, 3114, 3135], {}],
];
const STATES: readonly (readonly [numbers: readonly number[], state: string])[] = [
  [[1], "23505"],
  [[1400, 1407], "23502"],
  [[2290], "23514"],
  [[2291, 2292], "23503"],
  [[60, 8177], "40001"],
  [[1013], "57014"],
  [[1401, 1461, 12_899], "22001"],
  [[1426, 1438], "22003"],
  [[1465, 1722], "22018"],
  [[1476], "22012"],
  [[1031, 6550], "42000"],
];
/** The driver's own: a connection that is closed, and its errors of the network. */
const DISCONNECTED = /^NJS-(?:003|5\d\d)\b/;
const TIMED_OUT = /^NJS-123\b/;

/** The error of a batch's row has its number only in its text. */
function numberOf(error: unknown): number {
  return Number(/\bORA-(\d+)/.exec(messageOf(error))?.[1] ?? 0);
}

function troubleOf(error: unknown): ErrorDetails | undefined {
  return TROUBLE.find(([numbers]) => numbers.includes(numberOf(error)))?.[1];
}

export function stateOf(error: unknown): string {
  if (TIMED_OUT.test(messageOf(error))) return "57014";
  if (DISCONNECTED.test(messageOf(error)) || troubleOf(error) || (error as NodeJS.ErrnoException).syscall)
    return "08006";
  const number = numberOf(error);
  const listed = STATES.find(([numbers]) => numbers.includes(number))?.[1];
  if (listed) return listed;
  if (number >= 1800 && number < 1900) return "22007";
  return number >= 900 && number < 1000 ? "42000" : "HY000";
}

export function detailsOf(error: unknown): ErrorDetails {
  const state = stateOf(error);
  return {
    row: (error as { row?: number }).row,
    permanent: state.startsWith("22") && state !== "22012",
    ...troubleOf(error),
  };
}
