// WSO2's registry: the files that a key such as gov:/xslt/order.xsl names, wherever a project or an archive keeps them.
import { posix } from "node:path";
import type { BundleSource } from "caravanserai";
import { parseXml, type XmlElement } from "caravanserai/internal";

/** The key's prefix for each way to write a root of the registry. */
const ROOTS: readonly (readonly [RegExp, string])[] = [
  [/^(?:gov:\/*|\/?_system\/governance\/)/, "gov:/"],
  [/^(?:conf:\/*|\/?_system\/config\/)/, "conf:/"],
  [/^resources:\/*/, "gov:/mi-resources/"],
];
/** Where Micro Integrator's home and its projects keep each root. */
export const REGISTRY_FOLDERS: readonly (readonly [prefix: string, folder: string])[] = [
  ["gov:/", "registry/governance/"],
  ["conf:/", "registry/config/"],
  ["gov:/", "registry/gov/"],
  ["conf:/", "registry/conf/"],
  ["gov:/mi-resources/", "wso2mi/resources/"],
];

const ARCHIVE_INDEX = "registry-info.xml";

export interface RegistryItem {
  readonly key: string;
  /** In the bundle. */
  readonly path: string;
}

export const isRegistryKey = (name: string): boolean => ROOTS.some(([root]) => root.test(name));

/** One spelling for each key of the registry. Any other name is returned as it is. */
export function registryKey(name: string): string {
  const [root, prefix] = ROOTS.find(([candidate]) => candidate.test(name)) ?? [];
  return root ? prefix + posix.join("/", name.replace(root, "")).slice(1) : name;
}

const textOf = (parent: XmlElement, name: string): string =>
  parent.children.find((child) => child.name === name)?.text.trim() ?? "";

/** The `item`s and `collection`s of a descriptor, whose files lie in `folder`. */
function listedIn(element: XmlElement, folder: string, files: readonly string[]): RegistryItem[] {
  const keyOf = (name: string): string => registryKey(`${textOf(element, "path")}/${name}`);
  if (element.name === "item") {
    const path = posix.join(folder, textOf(element, "file"));
    return files.includes(path) ? [{ key: keyOf(posix.basename(path)), path }] : [];
  }
  if (element.name !== "collection") return element.children.flatMap((child) => listedIn(child, folder, files));
  const start = posix.join(folder, textOf(element, "directory"), "/");
  return files.filter((path) => path.startsWith(start)).map((path) => ({ key: keyOf(path.slice(start.length)), path }));
}

/** The items that a Carbon archive's own lists name. */
export function archivedItems(source: BundleSource): RegistryItem[] {
  return itemsListedBy(source, ARCHIVE_INDEX, "resources");
}

/** The items that a project's own lists name. */
export function listedItems(source: BundleSource): RegistryItem[] {
  return itemsListedBy(source, "artifact.xml", "");
}

function itemsListedBy(source: BundleSource, descriptor: string, below: string): RegistryItem[] {
  const lists = source.files.filter(
    (path) => posix.basename(path) === descriptor && source.text(path).includes("/_system/"),
  );
  return lists.flatMap((path) =>
    listedIn(parseXml(source.text(path), source.display(path)), posix.join(posix.dirname(path), below), source.files),
  );
}

function byFolder(path: string): RegistryItem[] {
  const [prefix, folder] = REGISTRY_FOLDERS.find(([, candidate]) => `/${path}`.includes(`/${candidate}`)) ?? [];
  if (
    folder === undefined ||
    /\/(?:artifact\.xml|conf\/config\.properties)$|wso2mi\/resources\/(?:connectors|metadata)\//.test(path)
  )
    return [];
  return [{ key: prefix + path.slice(`/${path}`.indexOf(`/${folder}`) + folder.length), path }];
}

/** Each key once. A list wins over the folder that a file lies in. */
export function registryItems(source: BundleSource): RegistryItem[] {
  const all = [...source.files.flatMap(byFolder), ...listedItems(source), ...archivedItems(source)];
  return [...new Map(all.filter(({ key }) => isRegistryKey(key)).map((item) => [item.key, item])).values()];
}
