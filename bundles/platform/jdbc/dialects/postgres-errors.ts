// What PostgreSQL's answers mean. The codes are those of its manual's appendix "PostgreSQL Error Codes".
import type pg from "pg";
import type { ErrorDetails } from "../api.ts";
import type { RunFailure } from "./postgres-inserts.ts";

type DriverError = Partial<pg.DatabaseError & NodeJS.ErrnoException & RunFailure>;

/** The server answers, but cannot do its work. */
const TROUBLE: Readonly<Record<string, ErrorDetails>> = {
  25006: { trouble: "is read-only", answersProbe: true },
  53100: { trouble: "has a full disk", answersProbe: true },
  53200: { trouble: "is out of memory" },
  53300: { trouble: "has too many connections", crowded: true },
  58030: { trouble: "cannot read or write its files", answersProbe: true },
  28000: { refusedLogin: true },
  "28P01": { refusedLogin: true },
};
const WRAPAROUND: ErrorDetails = { trouble: "takes no writes until it is vacuumed", answersProbe: true };
/** No connection, or a server that is starting or shutting down. 08P01 is also the code of a malformed request. */
const UNREACHABLE = /^(?:08(?!P01)|57P0)/;
/** Too long, out of range or malformed, and the limits of the program itself. */
const NEVER_PASSES = /^(?:2200[1378]|22021|22P0[25]|54)/;

/** PgBouncer gives each of its own errors the code 08P01, so only the words tell them apart. */
function poolerTrouble({ code, severity, message = "" }: DriverError): ErrorDetails | undefined {
  if (code !== "08P01") return undefined;
  if (/authentication failed|no such user/.test(message)) return { refusedLogin: true };
  if (/no more connections allowed/.test(message)) return TROUBLE[53300];
  if (/unsupported startup parameter/.test(message)) {
    const remedy = "Drop queryTimeout, currentSchema and options from the data source, and set them with ALTER ROLE";
    return { trouble: `is behind a pooler that takes no settings. ${remedy}. The pooler says` };
  }
  return severity === "FATAL" ? {} : undefined;
}

function troubleOf(error: DriverError): ErrorDetails | undefined {
  if (error.code === "54000" && error.routine === "GetNewTransactionId") return WRAPAROUND;
  return TROUBLE[error.code ?? ""] ?? poolerTrouble(error);
}

export function stateOf(error: unknown): string {
  const { severity, code = "", syscall } = error as DriverError;
  if (severity === undefined) return syscall === undefined ? "HY000" : "08006";
  const unwell = UNREACHABLE.test(code) || severity === "FATAL" || troubleOf(error as DriverError);
  return unwell ? "08006" : code.replace("08P01", "07001");
}

export function detailsOf(error: unknown): ErrorDetails {
  const { code = "", detail, where = "", parametersBefore = 0 } = error as DriverError;
  return {
    // Other details quote whole rows.
    note: code === "23505" || code === "23503" ? detail : undefined,
    parameter: parametersBefore + Number(/portal.* \$(\d+)/.exec(where)?.[1]) || undefined,
    permanent: NEVER_PASSES.test(code),
    ...troubleOf(error as DriverError),
  };
}
