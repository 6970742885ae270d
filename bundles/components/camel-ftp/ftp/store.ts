import { randomUUID } from "node:crypto";
import { dirname, join, resolve } from "node:path/posix";
import { codeOf, ifMissing, MAX_NOTE, type Content, type Store } from "caravanserai/camel-file";
import { isOutage } from "caravanserai/internal";
import { download, isFolder, list, stat, upload } from "./commands.ts";
import type { Ask, FtpConnections } from "./connections.ts";

function withCode(error: unknown, code: string): Error {
  return Object.assign(error as Error, { code });
}

export function ftpStore(connections: FtpConnections, label: string): Store {
  const ask: Ask = (subject, request) => connections.use((inSession) => inSession(subject, request));
  const send = (path: string, command: string): Promise<unknown> => ask(path, (client) => client.send(command));
  const chmod = (path: string, mode: number): Promise<unknown> => send(path, `SITE CHMOD ${mode.toString(8)} ${path}`);
  const move = (from: string, to: string): Promise<unknown> =>
    ask(`${from} to ${to}`, (client) => client.rename(from, to));

  /** An account that may only upload is not told what is there. */
  async function exists(path: string): Promise<boolean> {
    const info = await store.stat(path).catch((error: unknown) => {
      if (isOutage(error)) throw error;
    });
    return info !== undefined;
  }

  async function requireFree(path: string): Promise<void> {
    if (await exists(path)) throw withCode(new Error(`${label}${path} exists`), "EEXIST");
  }

  /** For `catch`: a refusal means "forbidden" if all that the command needed is there. */
  function explain(file: string | undefined, folder?: string): (error: unknown) => Promise<never> {
    return async (error) => {
      if (codeOf(error) !== "EFAILED") throw error;
      const hasFile = file === undefined || (await exists(file));
      const hasFolder = folder === undefined || (await connections.use((inSession) => isFolder(inSession, folder)));
      throw withCode(error, hasFile && hasFolder ? "EACCES" : "ENOENT");
    };
  }

  function write(how: "uploadFrom" | "appendFrom", path: string, content: Content): Promise<void> {
    return connections
      .use((inSession) => upload(inSession, how, path, content))
      .catch(explain(undefined, dirname(path)));
  }

  /** For servers that rename over no file, as Windows' do. The old file is kept until the new one has its name. */
  async function swap(from: string, to: string): Promise<void> {
    const aside = join(dirname(to), `.${randomUUID()}.tmp`);
    await move(to, aside);
    try {
      await move(from, to);
    } catch (error) {
      await move(aside, to);
      throw error;
    }
    await store.remove(aside);
  }

  const store: Store = {
    prefix: label,
    async list(folder) {
      const entries = await connections.use((inSession, session) => list(inSession, session, folder));
      if (!entries) throw withCode(new Error(`${label}${folder} is no folder that the account may enter`), "ENOENT");
      return entries;
    },
    stat: (path) => connections.use((inSession, session) => stat(inSession, session, path)),
    // FTP does not tell where a link leads. The server keeps an account within its own folders.
    realPath: (path) => connections.use((_inSession, { home }) => Promise.resolve(resolve(home, path))),
    async makeFolder(path, mode) {
      if (path === "/" || (await exists(path))) return;
      await store.makeFolder(dirname(path), mode);
      try {
        await send(path, `MKD ${path}`);
      } catch (error) {
        // Another may have made it meanwhile.
        if (await exists(path)) return;
        throw error;
      }
      if (mode !== undefined) await chmod(path, mode);
    },
    async create(path, content, { access, overwrite } = {}) {
      // FTP cannot make a file only if it is new, so two machines may both pass this.
      if (!overwrite) await requireFree(path);
      try {
        await write("uploadFrom", path, content);
        if (access) await chmod(path, access.mode);
      } catch (error) {
        // An upload that was refused has left an older file as it was.
        if (codeOf(error) !== "EACCES") await store.remove(path).catch(() => undefined);
        throw error;
      }
    },
    async append(path, content, mode) {
      const setsMode = mode !== undefined && !(await exists(path));
      await write("appendFrom", path, content);
      if (setsMode) await chmod(path, mode);
    },
    // FTP has no such command. The server's 226 is all the word there is.
    flush: () => Promise.resolve(),
    async rename(from, to, replace) {
      if (!replace) await requireFree(to);
      try {
        await move(from, to).catch(explain(from, dirname(to)));
      } catch (error) {
        if (!replace || codeOf(error) !== "EACCES" || !(await store.stat(to))?.isFile) throw error;
        await swap(from, to);
      }
    },
    async remove(path) {
      await send(path, `DELE ${path}`).catch(explain(path)).catch(ifMissing);
    },
    async removeFolder(path) {
      // Some servers keep the folder that a session stands in.
      await connections.use(async (inSession, { home }) => {
        await inSession(home, (client) => client.cd(home));
        await inSession(path, (client) => client.send(`RMD ${path}`));
      });
    },
    async setModified(path, time) {
      const stamp = new Date(time).toISOString().replaceAll(/\D/g, "").slice(0, 14);
      // vsftpd has no MFMT, and sets the time when MDTM is given one.
      await connections.use((inSession, { features }) =>
        inSession(path, (client) => client.send(`${features.has("MFMT") ? "MFMT" : "MDTM"} ${stamp} ${path}`)),
      );
    },
    async readNote(path) {
      let start = Buffer.alloc(0);
      await retrieve(path, async (content) => {
        for await (const chunk of content) if (start.length < MAX_NOTE) start = Buffer.concat([start, chunk]);
      });
      return start.toString("utf8", 0, MAX_NOTE);
    },
    download: (path, _info, save) => retrieve(path, save),
  };

  function retrieve(path: string, save: (content: AsyncIterable<Uint8Array>) => Promise<void>): Promise<void> {
    return connections.use((inSession) => download(inSession, path, save)).catch(explain(path));
  }

  return store;
}
