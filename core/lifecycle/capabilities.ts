import { extname } from "node:path";
import type { BundleSource } from "../api/index.ts";
import { parseXml, type XmlElement } from "../internal/index.ts";

const MAX_FOLDER_DEPTH = 4;
const XML_HEAD = 8192;
const NAMESPACE = /\sxmlns(?::[\w.-]+)?\s*=\s*["']([^"']+)/g;
const CLASS_FILE = /(?:^|\/)[A-Z]\w*\.[cm]?[jt]s$/;
const STATIC_MEMBER = /\bstatic\s+(?:override\s+)?(?:readonly\s+)?(\w+)\s*[:=]/g;

/** The root element of a lone XML file. A malformed one is refused here, whoever would have read it. */
export function loneXmlRoot(source: BundleSource): XmlElement | undefined {
  const [file = ""] = source.files;
  return source.lone && /\.xml$/i.test(file) ? parseXml(source.text(file), source.display(file)) : undefined;
}

/** The capabilities that a deployer of these files would declare. */
export function kindsOfFiles(source: BundleSource, root: XmlElement | undefined): string[] {
  if (root)
    return [
      `xmlns:${root.namespace}`,
      `xml:${root.name}`,
      ...root.children.map(({ name }) => `xml:${root.name}/${name}`),
      "extension:.xml",
    ];
  if (source.lone)
    return [`extension:${extname(source.files[0]!).toLowerCase()}`, `file:${source.files[0]!.toLowerCase()}`];
  const folders = source.files
    .filter((file) => !/\.([cm]?[jt]s|map|md)$/.test(file))
    .flatMap((file) => {
      if (!file.includes("/")) return [`top-file:${extname(file).toLowerCase()}`, `top-file:${file}`];
      const steps = file.split("/").slice(0, -1).slice(0, MAX_FOLDER_DEPTH);
      return steps.map((_, index) => `folder:${steps.slice(0, index + 1).join("/")}`);
    });
  const namespaces = source.files
    .filter((file) => /\.xml$/i.test(file))
    .flatMap((file) => [...source.bytes(file).toString("latin1", 0, XML_HEAD).matchAll(NAMESPACE)]);
  const extensions = source.files.map((file) => `folder-extension:${extname(file).toLowerCase()}`);
  const members = source.files
    .filter((file) => CLASS_FILE.test(file))
    .flatMap((file) => [...source.bytes(file).toString("latin1").matchAll(STATIC_MEMBER)])
    .map(([, name]) => `static:${name}`);
  return [...new Set([...folders, ...extensions, ...namespaces.map(([, uri]) => `folder-xmlns:${uri}`), ...members])];
}
