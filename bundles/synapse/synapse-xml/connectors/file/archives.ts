// file.compress, file.unzip and file.exploreZipFile
import { basename, extname, relative } from "node:path/posix";
import { Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { choice, flag, integer } from "caravanserai";
import type { Found, Workspace } from "caravanserai/camel-file";
import { unpack, withArchive, zipped } from "caravanserai/camel-zipfile";
import type { ZipArchive } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { keepStream } from "caravanserai/values";
import { requiredText } from "../../read/values.ts";
import { failure, fileOperation } from "./operation.ts";
import { chunksOf } from "./reading.ts";
import {
  checkPatterns,
  everythingIn,
  existing,
  filterOf,
  FILTERS,
  requireSettled,
  settled,
  SIZE_CHECK,
} from "./selection.ts";

const MOST_UNPACKED = 1024 ** 3;
const REPLACING = { fileExist: "Override" } as const;

export interface Place {
  readonly files: Workspace;
  readonly path: string;
}

export async function* bytesOf(files: Workspace, sources: readonly Found[]): AsyncIterable<Buffer> {
  for (const source of sources) yield* chunksOf(await files.content(source));
}

async function inArchive<T>(files: Workspace, file: Found, use: (archive: ZipArchive) => Promise<T>): Promise<T> {
  const content = await files.content(file);
  const rules = { file: file.path, maxSize: MOST_UNPACKED, code: "ZIP_MALFORMED" };
  return withArchive(Buffer.isBuffer(content) ? content : content.path!, rules, use);
}

async function* gunzipped(files: Workspace, file: Found): AsyncIterable<Buffer> {
  let size = 0;
  for await (const chunk of Readable.from(bytesOf(files, [file])).compose(createGunzip()) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MOST_UNPACKED) throw new Error(`${file.path} expands to more than ${MOST_UNPACKED} bytes.`);
    yield chunk;
  }
}

/** The entries are named from `top` down. */
export function packed(x: Exchange, files: Workspace, top: Found, chosen: readonly Found[]): Promise<unknown> {
  const entries = chosen.map((file) => ({
    name: relative(top.path, file.path) || basename(file.path),
    content: () => Readable.from(bytesOf(files, [file]), { objectMode: false }),
  }));
  return keepStream(zipped(entries), x);
}

/** A bad name or a damaged entry is found before any file is written. */
export function unpackInto(
  x: Exchange,
  from: Workspace,
  archive: Found,
  { files, path: folder }: Place,
): Promise<void> {
  return inArchive(from, archive, async ({ entries }) => {
    const paths: string[] = [];
    for (const { name } of entries) paths.push(await files.locate(name, folder));
    const contents = await unpack(entries, x);
    await files.makeFolder(folder);
    for (const [index, path] of paths.entries())
      await (entries[index]!.isFolder ? files.makeFolder(path) : files.write(path, contents[index], REPLACING));
  });
}

export async function namesIn(files: Workspace, archive: Found): Promise<string[]> {
  const entries = await inArchive(files, archive, (opened) => Promise.resolve(opened.entries));
  return entries.filter(({ isFolder }) => !isFolder).map(({ name }) => name);
}

export const compress = fileOperation({
  name: "compress",
  options: {
    sourceDirectoryPath: requiredText("The file or folder to pack."),
    targetFilePath: requiredText("The zip file."),
    includeSubDirectories: flag({ doc: "", default: true }),
    subDirectoryMaxDepth: integer({ doc: "", min: 1 }),
    ...FILTERS,
    ...SIZE_CHECK,
  },
  check: checkPatterns,
  async run(call) {
    const { x, files, values } = call;
    const source = await existing(files, values.sourceDirectoryPath);
    const target = await files.locate(values.targetFilePath);
    if (extname(target) === "") throw failure("ILLEGAL_PATH", `${target} has no extension, such as .zip.`);
    const depth = values.includeSubDirectories ? values.subDirectoryMaxDepth : 1;
    const wanted = filterOf(values, undefined);
    const all = source.isFile ? [await requireSettled(call, source)] : await everythingIn(files, source.path, depth);
    const chosen = all.filter((entry) => entry.isFile && entry.path !== target && (wanted?.(entry) ?? true));
    const ready = source.isFile ? all : await settled(call, chosen);
    await files.write(target, await packed(x, files, source, ready), REPLACING);
    return call.done({ NumberOfFilesAdded: ready.length });
  },
});

export const unzip = fileOperation({
  name: "unzipFile",
  options: {
    sourceFilePath: requiredText("The zip or .gz file."),
    targetDirectory: requiredText("The folder to unpack it in."),
    fileNameEncoding: choice(["UTF-8", "IBM437", "Cp437"], { doc: "" }),
    ...SIZE_CHECK,
  },
  async run(call) {
    const { x, files, values } = call;
    const source = await requireSettled(call, await existing(files, values.sourceFilePath, "file"));
    const folder = await files.locate(values.targetDirectory);
    if (extname(source.path) === ".gz") {
      const path = await files.locate(basename(source.path, ".gz"), folder);
      await files.write(path, await keepStream(gunzipped(files, source), x), REPLACING);
      return call.done();
    }
    await unpackInto(x, files, source, { files, path: folder });
    return call.done();
  },
});

export const exploreZipFile = fileOperation({
  name: "exploreZipFile",
  options: { zipFilePath: requiredText("The zip file."), ...SIZE_CHECK },
  async run(call) {
    const file = await requireSettled(call, await existing(call.files, call.values.zipFilePath, "file"));
    return call.done({ zipFileContent: await namesIn(call.files, file) });
  },
});
