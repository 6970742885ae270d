// A Synapse library, which WSO2 calls a connector: a zip or a folder of templates, with descriptors that list them.
import { posix } from "node:path";
import { isProblem, Problem, type BundleSource, type Place } from "caravanserai";
import { decodeDefinition, openZip, parseXml, type XmlElement, type ZipEntry } from "caravanserai/internal";
import { invalid } from "../read/elements.ts";
import { namesPutBy } from "./counterparts/name-table.ts";

/** Apache's names for the descriptors and their elements, and those of WSO2, whose templates' names are longer. */
const LAYOUTS = [
  { index: "connector.xml", root: "connector", list: "component.xml", item: "component", holder: "subComponents" },
  { index: "artifacts.xml", root: "artifacts", list: "artifact.xml", item: "artifact", holder: "subArtifacts" },
] as const;
/** Its Java libraries are not unpacked. */
const LIMITS = { maxSize: 2 ** 30, maxEntries: 100_000 };
/** A zip in such a place is meant as a library, so it is reported if it cannot be read. */
const PLACE_OF_LIBRARIES = /(?:^|\/)(?:connectors|synapse-libs)\/|-connector-[^/]*$/;

type Layout = (typeof LAYOUTS)[number];

export interface Library {
  readonly name: string;
  readonly element: XmlElement;
  /** What stands before a template's own name in `call-template`. */
  readonly prefix: string;
  readonly templates: ReadonlyMap<string, XmlElement>;
  readonly localEntries: readonly XmlElement[];
  /** The bundle's files that belong to it. */
  readonly paths: readonly string[];
  /** What the API calls the parameters of a generated connector. Unknown without its compiled classes. */
  readonly parameterNames?: ReadonlyMap<string, string>;
}

type Files = Pick<BundleSource, "files" | "text" | "display">;

/** By an element's place, which the copies of that element share. */
const owners = new WeakMap<Place, Library>();

/** The library that an element stands in. */
export function libraryOf({ at }: XmlElement): Library | undefined {
  return owners.get(at);
}

function noteOwner(element: XmlElement, library: Library): void {
  owners.set(element.at, library);
  for (const child of element.children) noteOwner(child, library);
}

const valueOf = (element: XmlElement, name: string): string | undefined => element.attributes.get(name)?.value;
const childrenNamed = (parent: XmlElement, name: string): XmlElement[] =>
  parent.children.filter((child) => child.name === name);

function filesListedIn(item: XmlElement, layout: Layout): XmlElement[] {
  const inner = childrenNamed(item, layout.holder).flatMap((holder) => childrenNamed(holder, layout.item));
  return [...childrenNamed(item, "file"), ...inner.flatMap((each) => filesListedIn(each, layout))];
}

function readLibrary(files: Files, folder: string, element: XmlElement, layout: Layout): Library {
  const parse = (path: string): XmlElement => parseXml(files.text(path), files.display(path));
  const paths = files.files.filter((path) => path.startsWith(folder) && path.endsWith(".xml"));
  const lists = paths
    .filter((path) => path.slice(folder.length).replace(/^[^/]+\//, "") === layout.list)
    .map((path) => ({ path, list: parse(path) }));
  const templates = new Map<string, XmlElement>();
  for (const dependency of childrenNamed(element, "dependency")) {
    const wanted = valueOf(dependency, layout.item);
    const found = lists.find(({ list }) => valueOf(list, "name") === wanted);
    if (!found) throw invalid(dependency, `No folder of the library has a ${layout.list} with the name "${wanted}".`);
    for (const file of filesListedIn(found.list, layout)) {
      const path = posix.join(posix.dirname(found.path), file.text.trim());
      if (!paths.includes(path)) throw invalid(file, `The library has no file ${path}.`);
      const template = parse(path);
      const name = valueOf(template, "name");
      if (template.name !== "template" || !name) throw invalid(template, "This is no <template> with a name.");
      templates.set(name, template);
    }
  }
  const name = valueOf(element, "name")!;
  const prefix = `${valueOf(element, "package")}.${layout.root === "connector" ? `${name}.` : ""}`;
  const localEntries = paths.filter((path) => path.startsWith(`${folder}local-entries/`)).map(parse);
  return { name, element, prefix, templates, localEntries, paths };
}

/** A Carbon archive has an artifacts.xml too, but no package in it. */
function librariesAmong(files: Files): Library[] {
  return files.files.flatMap((path) => {
    const layout = LAYOUTS.find(({ index }) => index === posix.basename(path));
    if (!layout || !/\spackage\s*=/.test(files.text(path))) return [];
    const root = parseXml(files.text(path), files.display(path));
    const [element] = root.name === layout.root ? childrenNamed(root, layout.item) : [];
    if (!element || !valueOf(element, "name") || !valueOf(element, "package")) return [];
    return [readLibrary(files, path.slice(0, -layout.index.length), element, layout)];
  });
}

/** An older generator has kept the API's own names, and needs no map. */
async function parameterNamesIn(entries: readonly ZipEntry[]): Promise<ReadonlyMap<string, string> | undefined> {
  const find = (ending: string): ZipEntry | undefined => entries.find(({ name }) => name.endsWith(ending));
  const map = find("connector/RestURLBuilder$1.class");
  if (map) return namesPutBy(await map.bytes());
  return find("connector/RestURLBuilder.class") && new Map();
}

async function librariesInZip(bytes: Buffer, file: string): Promise<Library[]> {
  const zip = await openZip(bytes, { file, ...LIMITS });
  try {
    const entries = zip.entries.filter(({ name }) => name.endsWith(".xml"));
    if (!entries.some(({ name }) => LAYOUTS.some(({ index }) => index === posix.basename(name)))) return [];
    const contents = new Map<string, Buffer>();
    for (const entry of entries) contents.set(entry.name, await entry.bytes());
    const display = (path: string): string => `${file}/${path}`;
    const text = (path: string): string => decodeDefinition(contents.get(path)!, display(path));
    const libraries = librariesAmong({ files: [...contents.keys()], text, display });
    const parameterNames = await parameterNamesIn(zip.entries);
    return libraries.map((library) => ({ ...library, paths: [], parameterNames }));
  } finally {
    zip.close();
  }
}

export interface Found {
  readonly libraries: readonly Library[];
  /** Of zips inside the bundle that cannot be read. What uses such a library waits for it, and the rest runs. */
  readonly warnings: readonly Problem[];
}

/** `withSynapse` says that the bundle has Synapse files. Without them, a zip inside it is just a resource. */
export async function librariesIn(source: BundleSource, withSynapse: boolean): Promise<Found> {
  const libraries = source.lone || !withSynapse ? [] : librariesAmong(source);
  const warnings: Problem[] = [];
  const zips = withSynapse || source.lone ? source.files.filter((path) => /\.zip$/i.test(path)) : [];
  for (const path of zips) {
    try {
      libraries.push(...(await librariesInZip(source.bytes(path), source.display(path))));
    } catch (error) {
      if (!isProblem(error)) throw error;
      if (error.code === "ARCHIVE_INVALID" && !PLACE_OF_LIBRARIES.test(path)) continue;
      if (source.lone) throw error;
      const { code, at, hint } = error;
      warnings.push(
        new Problem(code, { at, hint, severity: "warning", message: `${error.message} The connector is left out.` }),
      );
    }
  }
  for (const library of libraries) for (const template of library.templates.values()) noteOwner(template, library);
  return { libraries, warnings };
}
