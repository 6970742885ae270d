// A project of sources. Each module with definitions becomes a bundle.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { versionOrNothing } from "../../core/bundles/jar-manifest.ts";
import { DEFINITION, IMPORTS_FILE, importsOf } from "../../core/bundles/java-archive.ts";
import { withoutXmlComments } from "../../core/internal/index.ts";
import { carryDescriptor, isDescriptor, isPlatformConfig } from "./descriptors.ts";
import { childText, descendantsOf, filesIn, readXml, SYNAPSE, type Estate } from "./estate.ts";
import { outlineOfSource, packageOf } from "./java/source.ts";
import { simpleNameOf } from "./java/outline.ts";
import { fromSpringBoot, propertiesOfYaml } from "./spring-boot.ts";

const NOT_SOURCE = /^(?:\..*|target|node_modules|archetype-resources)$/;
const TESTS = /^(?:src\/(?:test|it)|tests?)$/;
const RESOURCE_FOLDERS = ["src/main/resources", "src/main/webapp/WEB-INF"];
const DEFINITION_ROOT = /^\s*(?:<[?!][^>]*>\s*)*<(?:\w+:)?(?:beans|blueprint|camel|camelContext|routes?|rests?)[\s>]/;
const CDI = /<beans\s[^>]*xmlns="[^"]*\/(?:javaee|jakartaee)"/;

interface Module {
  readonly folder: string;
  /** Its own, and not those of modules within it. */
  readonly files: string[];
  readonly properties: ReadonlyMap<string, string>;
  readonly filters: boolean;
}

const latin1 = (path: string): string => withoutXmlComments(readFileSync(path, "latin1").replace(/^ï»¿/, ""));

function readModule(folder: string, parent: Module | undefined): Module {
  const pom = readXml(join(folder, "pom.xml"));
  const child = (name: string): typeof pom => pom?.children.find((element) => element.name === name);
  const properties = new Map(parent?.properties);
  for (const { name, text } of child("properties")?.children ?? []) properties.set(name, text.trim());
  properties.set("project.artifactId", childText(pom, "artifactId") ?? basename(folder));
  for (const name of ["groupId", "version"]) {
    const value = childText(pom, name) ?? childText(child("parent"), name);
    if (value !== undefined) properties.set(`project.${name}`, value);
  }
  const build = child("build");
  const filters = [...(build ? descendantsOf(build) : [])].some(
    ({ name, text }) => name === "filtering" && text.trim() === "true",
  );
  return { folder, files: [], properties, filters: filters || parent?.filters === true };
}

function findModules(folder: string, owner: Module | undefined, found: Module[] = []): Module[] {
  const isModule = !owner || ["pom.xml", "src/main"].some((mark) => existsSync(join(folder, mark)));
  const module = isModule ? readModule(folder, owner) : owner;
  if (isModule) found.push(module);
  for (const entry of readdirSync(folder, { withFileTypes: true }).sort((a, b) => a.name.localeCompare(b.name))) {
    const path = join(folder, entry.name);
    const inModule = path.slice(module.folder.length + 1);
    // A package of Java's may have any name.
    const isSkipped = NOT_SOURCE.test(entry.name) && !(entry.name === "target" && inModule.startsWith("src/"));
    if (isSkipped || (TESTS.test(inModule) && !existsSync(join(path, "src/main")))) continue;
    if (entry.isDirectory()) findModules(path, module, found);
    else if (entry.isFile()) module.files.push(inModule);
  }
  return found;
}

/** As Maven's filter does. What it does not know is left for the container. */
function fill(module: Module, text: string, depth = 0): string {
  return text.replaceAll(/\$\{([\w.-]+)\}/g, (whole, name: string) => {
    const value = module.properties.get(name.replace(/^pom\./, "project."));
    return value === undefined || depth > module.properties.size ? whole : fill(module, value, depth + 1);
  });
}

function contentOf(module: Module, path: string): Buffer {
  const bytes = readFileSync(path);
  if (!module.filters || !/\.(?:xml|properties|cfg|ya?ml)$/.test(path)) return bytes;
  const filled = (placeholder: string): string => Buffer.from(fill(module, placeholder)).toString("latin1");
  return Buffer.from(bytes.toString("latin1").replaceAll(/\$\{[\w.-]+\}/g, filled), "latin1");
}

function learnClasses(estate: Estate, { folder, files }: Module): void {
  // Groovy among the resources is a route's script, which is carried over and runs as it is.
  const isSource = (file: string): boolean =>
    /\.(?:java|scala|groovy|kt)$/.test(file) && !/-info\.|^src\/main\/resources\/.*\.groovy$/.test(file);
  for (const path of files.filter(isSource)) {
    const file = join(folder, path);
    const text = readFileSync(file, "utf8");
    const name = [packageOf(text) ?? [], basename(path).replace(/\.\w+$/, "")].flat().join(".");
    const outline = (wanted: string): Promise<ReturnType<typeof outlineOfSource>> =>
      Promise.resolve(outlineOfSource(text, simpleNameOf(wanted)));
    estate.addClass(name, { file, isOwn: true, outline });
  }
}

function newBundleFor(estate: Estate, module: Module): string {
  const bundle = estate.newBundle(fill(module, "${project.artifactId}"), module.folder);
  estate.describeBundle(bundle, versionOrNothing(fill(module, "${project.version}")));
  return bundle;
}

function isSynapse({ folder, files }: Module): boolean {
  const tells = (path: string): boolean => {
    const text = latin1(join(folder, path));
    return (
      text.includes(SYNAPSE) ||
      /^(?:<\?[^>]*>)?\s*<datasource>/.test(text) ||
      (basename(path) === "artifact.xml" && text.includes("/_system/"))
    );
  };
  return files.some((path) => path.endsWith(".dbs") || (path.endsWith(".xml") && path !== "pom.xml" && tells(path)));
}

/** Its layout stays, since the registry's keys follow from it. */
function carrySynapse(estate: Estate, module: Module): void {
  const bundle = newBundleFor(estate, module);
  const isBuild =
    /(?:^|\/)(?:pom\.xml|package\.json|mvnw.*|Dockerfile|README.*)$|\.(?:java|class|jar|car|md)$|^deployment\//i;
  for (const path of module.files.filter((file) => !isBuild.test(file)))
    estate.copy(join(module.folder, path), join(bundle, path));
}

/** By their paths on the class path. */
function resourcesOf(module: Module): Map<string, string> {
  const resources = new Map<string, string>();
  // A folder of loose files is a class path by itself.
  const roots = module.files.some((path) => path.startsWith("src/"))
    ? RESOURCE_FOLDERS.map((root) => `${root}/`)
    : [""];
  for (const root of roots)
    for (const path of module.files.filter(
      (file) => file.startsWith(root) && !/^pom\.xml$|\.(?:java|class|jar)$/.test(file),
    ))
      resources.set(path.slice(root.length), join(module.folder, path));
  return resources;
}

/** As in Spring Boot, application.properties stands over application.yml. */
function carrySpringBoot(estate: Estate, module: Module, resources: ReadonlyMap<string, string>, cfg: string): void {
  const remedy = `Put those that the routes use in etc/${cfg}.`;
  const yamlFile = resources.get("application.yml") ?? resources.get("application.yaml");
  const propertiesFile = resources.get("application.properties");
  const parts: Buffer[] = [];
  if (yamlFile !== undefined) {
    const { lines, isWhole } = propertiesOfYaml(contentOf(module, yamlFile).toString());
    parts.push(Buffer.from(lines));
    if (!isWhole)
      estate.note(yamlFile, `Its settings for a profile, and any that are malformed, are not read. ${remedy}`);
  }
  if (propertiesFile !== undefined) parts.push(contentOf(module, propertiesFile));
  if (parts.length > 0) estate.configure(cfg, fromSpringBoot(Buffer.concat(parts)), (propertiesFile ?? yamlFile)!);
  for (const [name, path] of resources)
    if (/^application-.+\.\w+$/.test(name))
      estate.note(path, `Spring Boot's settings for a profile are not read. ${remedy}`);
}

function carryCamel(estate: Estate, module: Module): void {
  const resources = resourcesOf(module);
  const texts = new Map(
    [...resources].filter(([name]) => /\.(?:xml|ya?ml)$/.test(name)).map(([name, path]) => [name, latin1(path)]),
  );
  const definitions = [...texts.keys()].filter(
    (name) => DEFINITION_ROOT.test(texts.get(name)!) && !CDI.test(texts.get(name)!),
  );
  const yamlRoutes = [...texts.keys()].filter(
    (name) => /\.ya?ml$/.test(name) && /^- +(?:route|from|rest):/m.test(texts.get(name)!),
  );
  if (definitions.length + yamlRoutes.length === 0) return;
  const bundle = newBundleFor(estate, module);
  for (const [name, path] of resources) {
    const target = yamlRoutes.includes(name) && !name.startsWith("routes/") ? `routes/${name}` : name;
    if (name !== "package.json" && !isDescriptor(path)) estate.write(join(bundle, target), contentOf(module, path));
  }
  carrySpringBoot(estate, module, resources, `${basename(bundle)}.cfg`);
  const imports = [...texts.values()].flatMap((text) =>
    [...text.matchAll(/<(?:\w+:)?import\s[^>]*?([^/":]+)"/g)].map(([, name]) => name),
  );
  const loose = definitions.filter(
    (name) => !DEFINITION.test(name) && !name.startsWith("routes/") && !imports.includes(basename(name)),
  );
  const isOsgi = definitions.some((name) => DEFINITION.test(name));
  const isBroker = (name: string): boolean =>
    /<(?:\w+:)?broker\s/.test(texts.get(name)!) && !texts.get(name)!.includes("camelContext");
  const imported = loose.filter((name) => !isOsgi && !isBroker(name));
  if (imported.length > 0) estate.write(join(bundle, IMPORTS_FILE), importsOf(imported));
  for (const name of loose.filter((other) => !imported.includes(other))) {
    const remedy = isBroker(name) ? "Move it to etc/activemq-broker.xml" : "Move it to META-INF/spring/";
    estate.note(
      resources.get(name)!,
      `It is in deploy/${basename(bundle)}, and nothing reads it. ${remedy} if it is to run.`,
    );
  }
}

export function carryProject(estate: Estate): void {
  const modules = findModules(estate.source, undefined);
  const all = modules.flatMap((module) => module.files.map((file) => ({ module, path: join(module.folder, file) })));
  for (const module of modules) {
    learnClasses(estate, module);
    if (isSynapse(module)) carrySynapse(estate, module);
    else carryCamel(estate, module);
  }
  const written = filesIn(join(estate.home, "deploy")).filter((path) => path.endsWith(".xml"));
  const pids = written.flatMap((path) =>
    [...latin1(join(estate.home, "deploy", path)).matchAll(/persistent-id="([^"]+)"/g)].map(([, pid]) => pid),
  );
  for (const { module, path } of all) {
    const name = basename(path);
    // Fabric's profiles keep a configuration as PID.properties.
    const isProfile =
      name.endsWith(".properties") && pids.includes(basename(name, ".properties")) && /fabric/.test(dirname(path));
    if (isProfile || (name.endsWith(".cfg") && !isPlatformConfig(name)))
      estate.configure(name.replace(/\.properties$/, ".cfg"), contentOf(module, path), path);
  }
  for (const { module, path } of all.filter((file) => isDescriptor(file.path))) {
    const find = (location: string, finalName: string): string | undefined =>
      all.find((file) => [finalName, basename(location)].includes(basename(file.path)))?.path;
    carryDescriptor(estate, path, { find, fill: (text) => fill(module, text) });
  }
}
