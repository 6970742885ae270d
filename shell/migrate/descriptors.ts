// A features descriptor is not carried over: its bundles are in deploy/, and a route installs the features that it needs.
// What is left of it is its configuration.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { looksLikeDescriptor } from "../../core/features/descriptor.ts";
import { isKarafPid, KARAF_FILES } from "../../core/karaf/settings.ts";
import { descendantsOf, readXml, type Estate } from "./estate.ts";

const FEATURES_PID = "org.apache.karaf.features";
const PLATFORM_PID =
  /^(?:org\.apache\.(?:karaf|felix|aries|activemq|cxf|servicemix\.(?!examples))|org\.ops4j\.pax|jmx\.acl|io\.(?:fabric8|hawt)|org\.jolokia|profile$)/;
/** These shape the user's own services. The first acts here, and the check says what takes the place of the others. */
const OF_CXF_ENDPOINTS = /^org\.apache\.cxf\.(?:osgi$|http\.(?:conduits|jetty)-)/;

interface Surroundings {
  /** Where the user finds the descriptor. */
  readonly origin?: string;
  /** The file that a location names, which is to be called `finalName`. */
  find(written: string, finalName: string): string | undefined;
  /** Fills Maven's properties. */
  readonly fill?: (text: string) => string;
}

export function isDescriptor(path: string): boolean {
  return /\.xml$/i.test(path) && looksLikeDescriptor(readFileSync(path, "latin1"), path);
}

/** Whether it only sets up Karaf itself, and nothing of it acts here. */
export function isPlatformConfig(name: string): boolean {
  const pid = basename(name, ".cfg");
  if (OF_CXF_ENDPOINTS.test(pid)) return false;
  return pid === FEATURES_PID || (!KARAF_FILES.has(pid) && (isKarafPid(pid) || PLATFORM_PID.test(pid)));
}

export function carryDescriptor(
  estate: Estate,
  path: string,
  { origin = path, find, fill = String }: Surroundings,
): void {
  const root = readXml(path);
  if (!root) return estate.note(origin, "This features descriptor is not well-formed, and was not read.");
  for (const { name, attributes, text, at } of descendantsOf(root)) {
    const content = fill(text.trim());
    const pid = name === "config" ? attributes.get("name")?.value : undefined;
    if (pid !== undefined && attributes.get("external")?.value !== "true") {
      const lines = content.split(/\r?\n/).map((line) => `${line.trimStart()}\n`);
      estate.configure(`${basename(fill(pid))}.cfg`, lines.join(""), origin, at.line);
    } else if (name === "configfile" || pid !== undefined) {
      const finalName = fill(attributes.get("finalname")?.value ?? `${pid}.cfg`);
      const found = find(content, basename(finalName));
      const inEtc = /(?:etc\/|etc\}\/)((?:(?!\.\.).)+)$/.exec(finalName)?.[1] ?? basename(finalName);
      if (found === undefined) estate.note(origin, `${content} was not found. Copy it to etc/${inEtc}.`, at.line);
      else estate.configure(inEtc, readFileSync(found), origin, at.line);
    } else if (name === "bundle" && /^(?:blueprint|spring):|\/xml(?:\/|$)/.test(content)) {
      const found = find(content, basename(content));
      if (found === undefined) estate.note(origin, `${content} was not found. Copy it into deploy/.`, at.line);
      else estate.copy(found, estate.newBundle(basename(found), origin));
    }
  }
}
