// What MySQL's and MariaDB's answers mean. Most have the SQLSTATE HY000, so they are told by the numbers in the
// manuals' error lists.
import { messageOf } from "caravanserai/internal";
import type * as Mysql from "mysql2";
import type { ErrorDetails } from "../api.ts";

const READ_ONLY: ErrorDetails = { trouble: "is read-only", answersProbe: true };
const TROUBLE: readonly (readonly [numbers: readonly number[], details: ErrorDetails])[] = [
  // InnoDB says "The table is full" of a full disk.
  [[3, 1021, 1026, 1114, 3675], { trouble: "has a full disk", answersProbe: true }],
  [[1792, 1836, 1874], READ_ONLY],
  [[1040, 1203, 1226], { trouble: "has too many connections", crowded: true }],
  [[1037, 1041], { trouble: "is out of memory" }],
  // Denied, a blocked host, an expired password, a locked account.
  [[1044, 1045, 1129, 1130, 1698, 1820, 1862, 3118, 4151], { refusedLogin: true }],
  // A Galera node that is not ready, a shutdown, a killed or idle connection.
  [[1047, 1053, 1927, 4031], {}],
];
const STORAGE_ENGINE = 1030;
const OPTION_PREVENTS = 1290;
const DUPLICATE_KEY = 1062;
/** A row, packet, value or list of parameters that is too large, and a malformed value. */
const NEVER_PASSES = new Set([1118, 1153, 1264, 1265, 1292, 1366, 1390, 1406, 3140]);

function troubleOf(error: unknown): ErrorDetails | undefined {
  const { errno = 0, message = "" } = error as Partial<Mysql.QueryError>;
  // Other options, such as --secure-file-priv, give the same number.
  if (errno === OPTION_PREVENTS) return /read.only/.test(message) ? READ_ONLY : undefined;
  // 28 is ENOSPC.
  if (errno === STORAGE_ENGINE) return /\b28\b/.test(message) ? TROUBLE[0]![1] : undefined;
  return TROUBLE.find(([numbers]) => numbers.includes(errno))?.[1];
}

export function stateOf(error: unknown): string {
  const { fatal, errno = 0, sqlState } = error as Partial<Mysql.QueryError>;
  if (fatal || troubleOf(error)) return "08S01";
  if (errno === DUPLICATE_KEY) return "23505";
  // 1265, "Data truncated", has the state of a warning.
  return sqlState?.replace("08S01", "HY000").replace("01000", "22000") ?? "HY000";
}

export function detailsOf(error: unknown): ErrorDetails {
  return {
    row: Number(/ at row (\d+)$/.exec(messageOf(error))?.[1]) || undefined,
    permanent: NEVER_PASSES.has((error as Partial<Mysql.QueryError>).errno ?? 0),
    ...troubleOf(error),
  };
}
