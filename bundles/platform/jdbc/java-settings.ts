// The properties of Java's data sources and pools, as beans and Karaf's org.ops4j.datasource-NAME.cfg give them.
import { OPTIONS } from "./settings.ts";
import { ABOUT_TLS } from "./tls.ts";

const KNOWN = new Set(
  Object.entries(OPTIONS)
    .flatMap(([name, { aliases = [] }]) => [name, ...aliases])
    .map((name) => name.toLowerCase()),
);
/** Tuning that this pool does by itself or does not need. */
const TUNING =
  /^(?:initial|(?:num|connection)?test|validation|timeBetween|pool|max(?:Idle|Open|Statements|Life)|\w+Abandoned|acquire|leak|jmx|xa$|hikari\.|(?:implicit|explicit|connection)Caching)/i;

/**
 * `vendor` is a class name, which tells the kind of database when there is no URL. Other unknown names stay, to be
 * refused later.
 */
export function fromJava(
  properties: Readonly<Record<string, unknown>>,
  vendor: string,
): { written: [string, string][]; ignored: string[] } {
  const {
    serverName = "localhost",
    portNumber,
    port = portNumber,
    databaseName = "",
    serviceName,
    driverType = "thin",
    applicationName,
    ...others
  } = properties;
  const all = Object.entries(others)
    .filter(([, value]) => value !== null)
    .map(([name, value]): [string, string] => [name, String(value)]);
  const driver = all.find(([name]) => /driver/i.test(name))?.[1] ?? vendor;
  const scheme = /postgres|mysql|mariadb/i.exec(driver)?.[0];
  const hasUrl = all.some(([name]) => /^(?:jdbc)?url$/i.test(name));
  if (/oracle/i.test(driver) && !hasUrl) {
    const server = `${String(serverName)}:${String(port ?? 1521)}`;
    const target =
      serviceName === undefined ? `${server}:${String(databaseName)}` : `//${server}/${String(serviceName)}`;
    all.push(["url", `oracle:${String(driverType)}:@${target}`]);
  } else if (scheme && !hasUrl)
    all.push(["url", `${scheme}://${String(serverName)}:${String(port ?? "")}/${String(databaseName)}`]);
  const url = all.find(([name]) => /^(?:jdbc)?url$/i.test(name));
  if (url && applicationName !== undefined)
    url[1] += `${url[1].includes("?") ? "&" : "?"}ApplicationName=${encodeURIComponent(String(applicationName))}`;
  // DBCP writes "no limit" as a negative number.
  const unlimited = (name: string, value: string): boolean => /max(?:Active|Total)$/.test(name) && Number(value) <= 0;
  const ignored = all
    .filter(
      ([name, value]) =>
        unlimited(name, value) || (!KNOWN.has(name.toLowerCase()) && TUNING.test(name) && !ABOUT_TLS.test(name)),
    )
    .map(([name]) => name);
  return { written: all.filter(([name]) => !ignored.includes(name)), ignored };
}
