// Looking at files and moving their bytes, within one session.
import { once } from "node:events";
import { join } from "node:path/posix";
import { PassThrough, Readable } from "node:stream";
import type { Client, FileInfo as Listed } from "basic-ftp";
import { codeOf, type Content, type Entry, type FileInfo } from "caravanserai/camel-file";
import type { Ask, Session } from "./connections.ts";

const FOLDER: FileInfo = { isFile: false, size: 0, modified: 0 };
/** The socket is read on while the disk takes what came before. */
const READ_AHEAD_BYTES = 1024 * 1024;

/** For `catch`: the server's "no" gives undefined. */
function ifRefused(error: unknown): undefined {
  if (codeOf(error) === "EFAILED") return undefined;
  throw error;
}

function kindOf({ isFile, isDirectory, isSymbolicLink }: Listed): Entry["kind"] {
  if (isFile) return "file";
  if (isDirectory) return "folder";
  return isSymbolicLink ? "link" : "other";
}

/** Only a listing for machines (RFC 3659) has a time that can be trusted. */
function infoOf({ isFile, size, modifiedAt }: Listed): FileInfo | undefined {
  return isFile && modifiedAt ? { isFile, size, modified: modifiedAt.getTime() } : undefined;
}

export async function isFolder(ask: Ask, path: string): Promise<boolean> {
  return (await ask(path, (client) => client.cd(path)).catch(ifRefused)) !== undefined;
}

async function askAboutFile(ask: Ask, path: string): Promise<FileInfo | undefined> {
  const size = await ask(path, (client) => client.size(path)).catch(ifRefused);
  if (size === undefined) return undefined;
  const time = await ask(path, (client) => client.lastMod(path)).catch(ifRefused);
  return time && { isFile: true, size, modified: time.getTime() };
}

/** It goes by the same command's time as `list`, since some servers answer MDTM in their own zone. */
export async function stat(ask: Ask, { client, features }: Session, path: string): Promise<FileInfo | undefined> {
  if (features.has("MLST")) {
    const reply = await ask(path, () => client.send(`MLST ${path}`)).catch(ifRefused);
    if (!reply) return undefined;
    const facts = /^ ?(\S+=\S*;) /m.exec(reply.message)?.[1];
    const [listed] = facts === undefined ? [] : client.parseList(`${facts} name`);
    const info = listed?.isDirectory ? FOLDER : listed && infoOf(listed);
    if (info) return info;
  }
  return (await askAboutFile(ask, path)) ?? ((await isFolder(ask, path)) ? FOLDER : undefined);
}

/** Undefined if there is no such folder. It is entered first, since LIST takes its argument for a pattern. */
export async function list(ask: Ask, session: Session, folder: string): Promise<Entry[] | undefined> {
  if (!(await isFolder(ask, folder))) return undefined;
  const entries: Entry[] = [];
  for (const listed of await ask(folder, (client) => client.list())) {
    const { name } = listed;
    // A server's word is no reason to leave the folder.
    if (name.includes("/") || ["", ".", ".."].includes(name)) continue;
    // A name that is not in UTF-8 cannot be sent back. The scan finds that out when it asks about the file.
    const isAskable = listed.isFile && !/[\uFFFD\r\0]/.test(name);
    const info = isAskable ? (infoOf(listed) ?? (await stat(ask, session, join(folder, name)))) : undefined;
    entries.push({ name, kind: kindOf(listed), ...(info && { info }) });
  }
  return entries;
}

/** The library does not wait for a resumed handshake, and an empty file would close the socket in the midst of it. */
async function handshake({ ftp: { dataSocket } }: Client): Promise<void> {
  if (dataSocket && "getFinished" in dataSocket && !dataSocket.getFinished()) await once(dataSocket, "secureConnect");
}

/** A failure of the content itself ends the session too, and must not be taken for the server's. */
export async function upload(
  ask: Ask,
  how: "uploadFrom" | "appendFrom",
  path: string,
  content: Content,
): Promise<void> {
  let source: Readable | undefined;
  let unreadable: unknown;
  async function* chunks(client: Client): AsyncIterable<Uint8Array> {
    await handshake(client);
    try {
      yield* Buffer.isBuffer(content) ? [content] : content.stream();
    } catch (error) {
      if (!source?.destroyed) unreadable = error;
      throw error;
    }
  }
  try {
    await ask(path, (client) => {
      source = Readable.from(chunks(client), { objectMode: false });
      return client[how](source, path);
    });
  } catch (error) {
    throw unreadable ?? error;
  } finally {
    source?.destroy();
  }
}

/** Resolves once the server has said that the file was whole, and `save` has ended. */
export async function download(
  ask: Ask,
  path: string,
  save: (content: AsyncIterable<Uint8Array>) => Promise<void>,
): Promise<void> {
  const content = new PassThrough({ highWaterMark: READ_AHEAD_BYTES });
  // Both sides hear of a failure, and it is reported below.
  content.on("error", () => undefined);
  let unsaved: unknown;
  const saving = save(content).catch((error: unknown) => {
    // The transfer's own errors come through the stream.
    if (error !== content.errored) unsaved = error;
    content.destroy(error as Error);
  });
  try {
    await ask(path, (client) => client.downloadTo(content, path));
  } catch (error) {
    content.destroy(error as Error);
    await saving;
    throw unsaved ?? error;
  }
  await saving;
  if (unsaved !== undefined) throw unsaved;
}
