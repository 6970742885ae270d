// The URLs of Oracle's JDBC driver, as node-oracledb's connect strings.
import { Problem } from "caravanserai";

const URL_PARTS = /^oracle:(?<driver>\w+):(?:(?<user>"[^"]*"|[^/@]*)\/(?<password>"[^"]*"|[^@]*))?@(?<target>[^]+)$/i;
const WITH_SID = /^(?<host>\[[^\]]+\]|[\w.-]+):(?<port>\d+):(?<sid>[\w$#.]+)$/;
/** The options of an Easy Connect string that the driver reads. */
const EASY_CONNECT =
  /^(?:connect_timeout|expire_time|failover|https_proxy(?:_port)?|load_balance|retry_count|retry_delay|sdu|source_route|ssl_server_cert_dn|ssl_server_dn_match|transport_connect_timeout|wallet_location)$/i;

export interface OracleAddress {
  readonly connectString: string;
  readonly user: string | undefined;
  readonly password: string | undefined;
  /** The folder of `tnsnames.ora`. */
  readonly configDir: string | undefined;
  readonly lowerCaseColumns: boolean;
}

/** It never quotes the URL, which may hold a password in the wrong place. */
function invalid(message: string): Problem {
  const forms = "jdbc:oracle:thin:@HOST:PORT:SID, @//HOST:PORT/SERVICE, @(DESCRIPTION=…) or @ALIAS?TNS_ADMIN=FOLDER";
  return new Problem("OPTION_INVALID", { message, hint: `Write ${forms}.` });
}

function unquoted(text: string | undefined): string | undefined {
  return text?.replace(/^"(.*)"$/s, "$1") || undefined;
}

/** `url` is without `jdbc:`. */
export function oracleAddress(url: string): OracleAddress {
  const parts = URL_PARTS.exec(url)?.groups;
  if (!parts) throw invalid("The url of this data source cannot be read.");
  if (parts.driver!.toLowerCase() !== "thin") throw invalid("Only Oracle's thin driver is supported.");
  const [, target = "", query = ""] = /^([^?]*)\??([^]*)$/.exec(parts.target!)!;
  const own = new Map<string, string>();
  const passedOn: string[] = [];
  for (const option of query.split("&").filter(Boolean)) {
    const [, name = "", value = ""] = /^([^=]*)=?([^]*)$/.exec(option)!;
    if (/^(?:user|password|tns_admin|lowerCaseColumns)$/i.test(name)) own.set(name.toLowerCase(), value);
    else if (EASY_CONNECT.test(name) && target.includes("/") && !target.startsWith("(")) passedOn.push(option);
    // Those of Java's driver include its encryption, which must not be dropped in silence.
    else throw invalid(`The URL's option "${name}" is not supported in this form of URL.`);
  }
  const lowerCaseColumns = own.get("lowercasecolumns")?.toLowerCase() ?? "false";
  if (!["true", "false"].includes(lowerCaseColumns)) throw invalid("lowerCaseColumns is true or false.");
  const bySid = WITH_SID.exec(target)?.groups;
  const address = `(ADDRESS=(PROTOCOL=TCP)(HOST=${bySid?.host!.replaceAll(/[[\]]/g, "")})(PORT=${bySid?.port}))`;
  const asWritten = [target.trim(), passedOn.join("&")].filter(Boolean).join("?");
  return {
    connectString: bySid ? `(DESCRIPTION=${address}(CONNECT_DATA=(SID=${bySid.sid})))` : asWritten,
    // Quotes around a user's name keep its letter case, so they stay.
    user: parts.user || own.get("user"),
    password: unquoted(parts.password) ?? own.get("password"),
    configDir: own.get("tns_admin"),
    lowerCaseColumns: lowerCaseColumns === "true",
  };
}
