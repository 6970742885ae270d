import { buffer } from "node:stream/consumers";
import { openZip } from "caravanserai/internal";
import yazl from "yazl";

/** An archive of these files. A name that ends with `/` is a folder. */
export function zipOf(files, options = {}) {
  const zip = new yazl.ZipFile();
  for (const [name, content] of Object.entries(files)) {
    if (name.endsWith("/")) zip.addEmptyDirectory(name);
    else zip.addBuffer(Buffer.from(content), name, options);
  }
  zip.end();
  return buffer(zip.outputStream);
}

export async function textsInZip(bytes) {
  const archive = await openZip(bytes, { file: "test.zip", maxSize: Infinity, maxEntries: Infinity });
  const read = async (entry) => [entry.name, (await entry.bytes()).toString()];
  return Object.fromEntries(await Promise.all(archive.entries.map(read)));
}
