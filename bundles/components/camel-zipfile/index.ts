import { posix } from "node:path";
import { flag, Problem, size, type BundleContext, type Option } from "caravanserai";
import {
  DataFormat,
  dataFormat,
  LibraryClass,
  NO_CONTENT_TYPE,
  registerNamed,
  type Strategy,
} from "caravanserai/camel-core";
import type { ZipEntry } from "caravanserai/internal";
import { entriesInOrder } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";
import {
  bodyName,
  charsetOfBody,
  isLazyBody,
  isNothing,
  isRow,
  isTrue,
  keepStream,
  MessagePart,
  toBytes,
  toText,
  withCharset,
} from "caravanserai/values";
import { seekable, unpack, withArchive } from "./reading.ts";
import { zipped, type NewEntry } from "./writing.ts";

export { openBody, seekable, unpack, withArchive, type BodyRules } from "./reading.ts";
export { zipped, type NewEntry } from "./writing.ts";

const CODE = "ZIP_MALFORMED";
const GATHERED = "SeraiZipEntries";

const sizeLimit = size({ default: "1gb", doc: "An archive that expands past this is refused; -1 for no limit." });

export const maxDecompressedSize: Option<number> = {
  ...sizeLimit,
  parse: (written) => (written.trim() === "-1" ? Infinity : sizeLimit.parse(written)),
};

function entryOf(name: string, content: unknown): NewEntry {
  if (isLazyBody(content)) return { name, content: () => content.stream() };
  return { name, content: toBytes(content) };
}

function pathOf(x: Exchange): string {
  return toText(x.headers.get("CamelFileName")) || x.id;
}

function marshal(x: Exchange, keepsFolders: boolean): Promise<unknown> {
  const { body } = x;
  const name = posix.basename(pathOf(x));
  const entries = isRow(body)
    ? entriesInOrder(body).map(([key, content]) => entryOf(toText(key), content))
    : [entryOf(keepsFolders ? pathOf(x) : name, body)];
  x.headers.set("CamelFileName", `${name}.zip`);
  return keepStream(zipped(entries), x);
}

async function contentsOf(entries: readonly ZipEntry[], x: Exchange): Promise<unknown[]> {
  // The charset that is stated for an archive is that of the text inside it.
  const charset = charsetOfBody(x.body);
  return (await unpack(entries, x)).map((content) => withCharset(content, charset));
}

async function onlyEntry(files: readonly ZipEntry[], x: Exchange): Promise<unknown> {
  const at = { file: bodyName(x) };
  if (files.length === 0) throw new Problem(CODE, { at, message: "The archive holds no file." });
  if (files.length > 1) {
    const hint = 'Set usingIterator="true", and split the body.';
    throw new Problem(CODE, { at, message: `The archive holds ${files.length} files, and one is expected.`, hint });
  }
  const [content] = await contentsOf(files, x);
  x.headers.set("CamelFileName", posix.basename(files[0]!.name));
  return content;
}

async function everyEntry(entries: readonly ZipEntry[], x: Exchange): Promise<MessagePart[]> {
  const contents = await contentsOf(entries, x);
  const files = entries.filter(({ isFolder }) => !isFolder);
  // Without their folders, north/sales.csv and south/sales.csv would have one name.
  const needsFolders = new Set(files.map(({ name }) => posix.basename(name).toLowerCase())).size < files.length;
  return entries.map(({ name }, index) => {
    const CamelFileName = needsFolders ? name : posix.basename(name);
    return new MessagePart(contents[index], { zipFileName: name, CamelFileName });
  });
}

async function unmarshal(x: Exchange, maxSize: number, several: boolean, withFolders = false): Promise<unknown> {
  return withArchive(await seekable(x), { file: bodyName(x), maxSize, code: CODE }, ({ entries }) => {
    const files = entries.filter(({ isFolder }) => !isFolder);
    return several ? everyEntry(withFolders ? entries : files, x) : onlyEntry(files, x);
  });
}

const zipFile = dataFormat({
  names: ["zipFile", "zipfile"],
  summary: "A zip archive of one file or of several.",
  omitted: [NO_CONTENT_TYPE],
  options: {
    usingIterator: flag({ doc: "Gives the entries for a `split`, each with its name in `CamelFileName`." }),
    allowEmptyDirectory: flag({ doc: "With `usingIterator`, folders are entries too, with an empty body." }),
    preservePathElements: flag({ doc: "The written entry keeps the folders of `CamelFileName`." }),
    maxDecompressedSize,
  },
  create: (options) => ({
    marshal: (x) => marshal(x, options.preservePathElements),
    unmarshal: (x) => unmarshal(x, options.maxDecompressedSize, options.usingIterator, options.allowEmptyDirectory),
  }),
});

const zipSplitter: LibraryClass = {
  names: ["org.apache.camel.dataformat.zipfile.ZipSplitter"],
  summary: "Splits a zip archive into its entries.",
  create: () => ({ evaluate: (_body: unknown, x: Exchange) => unmarshal(x, sizeLimit.parse("1gb"), true) }),
};

function gathering(keepsFolders: boolean): Strategy {
  type Gathered = [name: string, content: Buffer][];
  return {
    aggregate(result, next) {
      const holder = result ?? next;
      if (!result || !holder.properties.has(GATHERED)) holder.properties.set(GATHERED, []);
      const name = keepsFolders ? pathOf(next) : posix.basename(pathOf(next));
      if (!isNothing(next.body)) (holder.properties.get(GATHERED) as Gathered).push([name, next.bytes()]);
      return holder;
    },
    async onCompletion(result) {
      const gathered = result.properties.get(GATHERED) as Gathered;
      result.body = await keepStream(zipped(gathered.map(([name, content]) => entryOf(name, content))), result);
      result.properties.delete(GATHERED);
      result.headers.set("CamelFileName", `${result.id}.zip`);
    },
  };
}

const zipAggregation: LibraryClass = {
  names: ["org.apache.camel.processor.aggregate.zipfile.ZipAggregationStrategy"],
  summary: "Makes one zip archive of several messages.",
  create: (bean) => gathering(isTrue(bean.arguments[0] ?? bean.properties.preserveFolderStructure)),
};

export function start(ctx: BundleContext): void {
  registerNamed(ctx.services, DataFormat, zipFile);
  for (const known of [zipSplitter, zipAggregation]) registerNamed(ctx.services, LibraryClass, known);
}
