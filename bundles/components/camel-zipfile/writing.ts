import { Readable } from "node:stream";
import { unsuitable } from "caravanserai/values";
import type * as Yazl from "yazl";

/** Bytes that are given to the library whole are all packed at once, which is quick but takes memory for each. */
const MOST_AT_ONCE = { entries: 16, bytes: 4 * 1024 * 1024 };

let library: Promise<typeof Yazl> | undefined;

export interface NewEntry {
  /** One that ends with `/` is a folder. */
  readonly name: string;
  /** A function is called when the entry's turn has come. */
  readonly content: Buffer | (() => Readable);
}

function checkNames(entries: readonly NewEntry[]): void {
  const seen = new Set<string>();
  for (const { name } of entries) {
    if (name === "" || /^(?:[/\\]|[a-z]:)/i.test(name) || name.split(/[/\\]/).includes(".."))
      throw unsuitable(
        `"${name}" cannot name an entry of a zip archive.`,
        "Give it a name that stays inside the folder.",
      );
    if (seen.has(name))
      throw unsuitable(`Two entries of the zip archive are called "${name}".`, "Give each a CamelFileName of its own.");
    seen.add(name);
  }
}

/** The bytes of an archive, made as they are read. */
export async function* zipped(entries: readonly NewEntry[]): AsyncIterable<Buffer> {
  checkNames(entries);
  library ??= import("yazl");
  const { ZipFile } = await library;
  const zip = new ZipFile();
  const output = zip.outputStream as Readable;
  const fail = (error: unknown): void => {
    output.destroy(error as Error);
  };
  let current: Readable | undefined;
  zip.on("error", fail);
  for (const { name, content } of entries) {
    if (name.endsWith("/")) {
      zip.addEmptyDirectory(name);
      continue;
    }
    if (Buffer.isBuffer(content) && entries.length <= MOST_AT_ONCE.entries && content.length <= MOST_AT_ONCE.bytes) {
      zip.addBuffer(content, name);
      continue;
    }
    zip.addReadStreamLazy(name, (give) => {
      try {
        current = Buffer.isBuffer(content) ? Readable.from([content], { objectMode: false }) : content();
        give(null, current.on("error", fail));
      } catch (error) {
        fail(error);
      }
    });
  }
  zip.end();
  try {
    yield* output;
  } finally {
    current?.destroy();
  }
}
