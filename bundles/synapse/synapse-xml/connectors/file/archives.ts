// file.compress, file.unzip and file.exploreZipFile
import { basename, extname, relative } from "node:path/posix";
import { Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { choice, flag, integer } from "caravanserai";
import type { Found, Workspace } from "caravanserai/camel-file";
import { unpack, withArchive, zipped } from "caravanserai/camel-zipfile";
import type { ZipArchive } from "caravanserai/internal";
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
    const entries = (source.isFile ? all : await settled(call, chosen)).map((file) => ({
      name: relative(source.path, file.path) || basename(file.path),
      content: () => Readable.from(bytesOf(files, [file]), { objectMode: false }),
    }));
    await files.write(target, await keepStream(zipped(entries), x), REPLACING);
    return call.done({ NumberOfFilesAdded: entries.length });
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
    await inArchive(files, source, async ({ entries }) => {
      // A bad name or a damaged entry is found before any file is written.
      const paths: string[] = [];
      for (const { name } of entries) paths.push(await files.locate(name, folder));
      const contents = await unpack(entries, x);
      await files.makeFolder(folder);
      for (const [index, path] of paths.entries())
        await (entries[index]!.isFolder ? files.makeFolder(path) : files.write(path, contents[index], REPLACING));
    });
    return call.done();
  },
});

export const exploreZipFile = fileOperation({
  name: "exploreZipFile",
  options: { zipFilePath: requiredText("The zip file."), ...SIZE_CHECK },
  async run(call) {
    const file = await requireSettled(call, await existing(call.files, call.values.zipFilePath, "file"));
    const entries = await inArchive(call.files, file, (archive) => Promise.resolve(archive.entries));
    return call.done({ zipFileContent: entries.filter(({ isFolder }) => !isFolder).map(({ name }) => name) });
  },
});
