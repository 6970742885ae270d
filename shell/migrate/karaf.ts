// The home of Karaf, ServiceMix or Fuse.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { isConfigFile } from "../../core/config/store.ts";
import { deployableFiles } from "../../core/deploy/scanner.ts";
import { Archives, artifactFinder } from "./archives.ts";
import { carryDescriptor, isDescriptor, isPlatformConfig } from "./descriptors.ts";
import { filesIn, type Estate } from "./estate.ts";

/** The other files that Karaf's etc/ comes with. */
const STOCK =
  /^(?:(?:config|custom|jre|startup|equinox-debug|java\.util\.logging|overrides|blacklisted|branding.*|keys)\.properties|all\.policy|distribution\.info|host\.key.*|jetty.*\.xml|undertow\.xml|org\.apache\.karaf\..*|shell\.init\.script|scripts\/.*|auth\/.*)$/;
const BY_HAND = new Map([
  ["users.properties", "Accounts are not carried over. Make them with jaas:user-add."],
  [
    "system.properties",
    "Java's system properties are not carried over. Put those that your routes use in their bundles' .cfg files.",
  ],
  [
    "org.apache.karaf.features.cfg",
    "A route installs the features that it needs. Name others, such as webconsole or ssh, in etc/features.cfg.",
  ],
]);
const PLATFORM_GROUP =
  /^(?:org\/(?:apache|ops4j|eclipse|osgi|jboss|fusesource|springframework)|io\/(?:fabric8|hawt))\//;

export function isKarafHome(folder: string): boolean {
  const etc = join(folder, "etc");
  const hasKarafFiles =
    existsSync(etc) &&
    readdirSync(etc).some((name) => /^org\.apache\.karaf\.|^(?:config|startup)\.properties$/.test(name));
  return hasKarafFiles && !existsSync(join(folder, "pom.xml"));
}

function carryConfiguration(estate: Estate): void {
  const etc = join(estate.source, "etc");
  const passedOver: string[] = [];
  for (const name of filesIn(etc)) {
    const path = join(etc, name);
    if (BY_HAND.has(name)) estate.note(path, BY_HAND.get(name)!);
    else if (isConfigFile(name) ? isPlatformConfig(name) : STOCK.test(name)) passedOver.push(name);
    else if (name.endsWith(".config"))
      estate.note(path, "Typed configuration is not read. Write its keys in a .cfg file.");
    else if (isConfigFile(name) || name === "activemq.xml")
      estate.configure(name.replace(/^activemq\.xml$/, "activemq-broker.xml"), readFileSync(path), path);
    else estate.copy(path, join(estate.home, "etc", name));
  }
  if (passedOver.length > 0) estate.note(etc, `These only set up Karaf itself: ${passedOver.join(", ")}.`);
}

/** Felix keeps each bundle as `bundleN/versionA.B/bundle.jar`, and Equinox as `N/A/bundleFile`. The latest come first. */
function installedBundles(home: string): string[] {
  const cache = join(home, "data/cache");
  const paths = filesIn(cache).filter((path) => /(?:^|\/)bundle(?:\.jar|File)$/i.test(path));
  return newestFirst(paths).map((path) => join(cache, path));
}

function newestFirst(paths: readonly string[]): string[] {
  return paths.toSorted((left, right) => right.localeCompare(left, "en", { numeric: true }));
}

export async function carryKarafHome(estate: Estate): Promise<void> {
  const { source } = estate;
  const archives = new Archives(estate);
  const system = join(source, "system");
  const inSystem = filesIn(system);
  const find = artifactFinder(system, inSystem);
  carryConfiguration(estate);
  for (const path of deployableFiles(join(source, "deploy"))) {
    const name = basename(path);
    if (statSync(path).isDirectory()) {
      const bundle = estate.newBundle(name, path);
      for (const file of filesIn(path).filter((other) => !other.endsWith(".class")))
        estate.copy(join(path, file), join(bundle, file));
    } else if (/\.[jk]ar$/i.test(name)) await archives.carry(path, { isDeployed: true });
    else if (isConfigFile(name)) estate.configure(name, readFileSync(path), path);
    else if (isDescriptor(path)) carryDescriptor(estate, path, { find });
    else if (/\.xml$/i.test(name)) estate.copy(path, estate.newBundle(name, path));
    else estate.note(path, "Only XML, JARs, KARs and configuration are carried over.");
  }
  // A home that has run knows what is installed. One that has not has its own artifacts among the platform's.
  const installed = installedBundles(source);
  const assembled = newestFirst(inSystem.filter((path) => !PLATFORM_GROUP.test(path))).map((path) =>
    join(system, path),
  );
  for (const path of installed.length > 0 ? installed : assembled) {
    if (isDescriptor(path)) carryDescriptor(estate, path, { find });
    else if (installed.length > 0 || path.endsWith(".jar")) await archives.carry(path);
  }
  if (existsSync(join(source, "instances/instance.properties")) && readdirSync(join(source, "instances")).length > 1)
    estate.note(join(source, "instances"), "Each instance is a home of its own. Migrate it by itself.");
}
