// The home of WSO2's ESB, Enterprise Integrator or Micro Integrator, or of Apache Synapse.
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { Archives } from "./archives.ts";
import { childText, descendantsOf, filesIn, readXml, type Estate } from "./estate.ts";
import { carryVault } from "./wso2-vault.ts";

const SERVER = "repository/deployment/server";
const CONFIGURATIONS = [`${SERVER}/synapse-configs/default`, "repository/conf/synapse-config"];
const LONE_CONFIGURATION = "repository/conf/synapse.xml";
const LIBRARIES = ["lib", "dropins", "repository/components/lib", "repository/components/dropins"];
const SETTINGS = ["conf", "repository/conf"];
const NOT_RUN = new Map([["axis2services", "Axis2's services are Java, and are not run."]]);
const BY_HAND = new Map([
  [
    "deployment.toml",
    "Ports, transports and data sources are not carried over. See etc/synapse.cfg and etc/datasource-NAME.cfg.",
  ],
  [
    "axis2/axis2.xml",
    "Transports are not carried over. Name JMS brokers in deploy/jndi.properties, and the port in etc/synapse.cfg.",
  ],
  [
    "registry.xml",
    "What the registry keeps in its database is not carried over. Export it to the bundle's registry/ folder.",
  ],
]);

export function isWso2Home(folder: string): boolean {
  return [SERVER, LONE_CONFIGURATION, ...CONFIGURATIONS].some((path) => existsSync(join(folder, path)));
}

function carryDataSources(estate: Estate, path: string): void {
  const root = readXml(path);
  for (const source of [...(root ? descendantsOf(root) : [])].filter(({ name }) => name === "datasource")) {
    const name = childText(source, "name") ?? "";
    const configuration = [...descendantsOf(source)].find((element) => element.name === "configuration");
    if (name === "" || name.startsWith("WSO2")) continue;
    const values = {
      url: childText(configuration, "url"),
      user: childText(configuration, "username"),
      password: childText(configuration, "password"),
    };
    const lines = Object.entries(values).flatMap(([key, value]) =>
      value ? `${key} = ${value.replaceAll("\\", "\\\\")}\n` : [],
    );
    estate.configure(`datasource-${basename(name)}.cfg`, lines.join(""), path, source.at.line);
  }
}

function carryLibrary(estate: Estate, path: string): void {
  estate.copy(path, estate.newBundle(basename(path), path));
}

function carrySettings(estate: Estate, folder: string): void {
  for (const name of filesIn(folder)) {
    const path = join(folder, name);
    if (name === "jndi.properties") estate.copy(path, estate.newBundle(name, path));
    if (/^datasources\/.*\.xml$/.test(name)) carryDataSources(estate, path);
    if (name === "deployment.toml" || name === "security/external-vaults.xml") carryVault(estate, path);
    if (BY_HAND.has(name)) estate.note(path, BY_HAND.get(name)!);
  }
}

/** Axis2's settings go with it, so that a service which they secure is refused and does not run open. */
function carryDataService(estate: Estate, path: string): void {
  const settings = path.replace(/\.dbs$/, "_services.xml");
  if (!existsSync(settings)) return estate.copy(path, estate.newBundle(basename(path), path));
  const bundle = estate.newBundle(basename(path, ".dbs"), path);
  for (const file of [path, settings]) estate.copy(file, join(bundle, basename(file)));
  estate.describeBundle(bundle);
}

export async function carryWso2Home(estate: Estate): Promise<void> {
  const within = (...parts: string[]): string => join(estate.source, ...parts);
  const archives = new Archives(estate);
  const configuration = [...CONFIGURATIONS, LONE_CONFIGURATION].find((path) => existsSync(within(path)));
  const registry = filesIn(within("registry"));
  if (configuration !== undefined || registry.length > 0) {
    const bundle = estate.newBundle("synapse-config", within(configuration ?? "registry"));
    const folder =
      configuration === LONE_CONFIGURATION ? dirname(configuration) : (configuration ?? CONFIGURATIONS[0]!);
    const names = configuration === LONE_CONFIGURATION ? [basename(configuration)] : filesIn(within(folder));
    // Its registry.xml names WSO2's own classes. The bundle's folder registry/ is read without one.
    for (const name of names.filter((other) => other !== "registry.xml"))
      estate.copy(within(folder, name), join(bundle, name));
    for (const name of registry) estate.copy(within("registry", name), join(bundle, "registry", name));
    estate.describeBundle(bundle);
  }
  for (const name of filesIn(within(SERVER))) {
    const reason = NOT_RUN.get(name.split("/")[0]!);
    if (/^carbonapps\/[^/]+\.car$/.test(name)) await archives.carry(within(SERVER, name), { isDeployed: true });
    if (/^synapse-libs\/[^/]+\.zip$/i.test(name)) carryLibrary(estate, within(SERVER, name));
    if (/^dataservices\/.*\.dbs$/.test(name)) carryDataService(estate, within(SERVER, name));
    if (reason !== undefined) estate.note(within(SERVER, name), reason);
  }
  for (const folder of SETTINGS) carrySettings(estate, within(folder));
  for (const folder of LIBRARIES)
    for (const name of filesIn(within(folder)).filter((other) => other.endsWith(".jar")))
      await archives.index(within(folder, name));
}
