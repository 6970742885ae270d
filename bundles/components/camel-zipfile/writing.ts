import type { Readable } from "node:stream";
import { unsuitable } from "caravanserai/values";

export interface NewEntry {
  /** One that ends with `/` is a folder. */
  readonly name: string;
  /** Called when the entry's turn has come. */
  content(): Readable;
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
  const { ZipFile } = await import("yazl");
  const zip = new ZipFile();
  const output = zip.outputStream as Readable;
  const fail = (error: unknown): void => {
    output.destroy(error as Error);
  };
  let current: Readable | undefined;
  zip.on("error", fail);
  for (const entry of entries) {
    if (entry.name.endsWith("/")) {
      zip.addEmptyDirectory(entry.name);
      continue;
    }
    zip.addReadStreamLazy(entry.name, (give) => {
      try {
        current = entry.content().on("error", fail);
        give(null, current);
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
