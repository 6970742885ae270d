// An SFTP server with one folder in memory, which can be as odd as some partners' servers are.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { basename } from "node:path";
import ssh2 from "ssh2";

const { OK, EOF, NO_SUCH_FILE, PERMISSION_DENIED, FAILURE } = ssh2.utils.sftp.STATUS_CODE;
const { CREAT, EXCL, TRUNC } = ssh2.utils.sftp.OPEN_MODE;
const usualAttributes = (_name, bytes) => ({ mode: 0o100644, size: bytes.length, atime: 1e9, mtime: 1e9 });

function serveFiles(
  sftp,
  files,
  { attributes = usualAttributes, mayRename = true, listedOnly = [], readOnce, isFull },
) {
  const opened = [];
  const handleOf = (entry) => Buffer.from(String(opened.push(entry) - 1));
  const stat = (id, path) => {
    const name = basename(path);
    if (name === "") sftp.attrs(id, { mode: 0o40755 });
    else if (files.has(name)) sftp.attrs(id, attributes(name, files.get(name)));
    else sftp.status(id, NO_SUCH_FILE);
  };
  sftp.on("error", () => undefined);
  sftp.on("STAT", stat).on("LSTAT", stat);
  sftp.on("FSTAT", (id, handle) => stat(id, opened[handle].name));
  sftp.on("REALPATH", (id, path) => sftp.name(id, [{ filename: path === "." ? "/" : path, longname: "", attrs: {} }]));
  sftp.on("OPENDIR", (id, path) => {
    if (path !== "/") return sftp.status(id, NO_SUCH_FILE);
    sftp.handle(id, handleOf({ unlisted: [...files, ...listedOnly.map((name) => [name, Buffer.alloc(1)])] }));
  });
  sftp.on("READDIR", (id, handle) => {
    const entryOf = ([name, bytes]) => ({ filename: name, longname: `- ${name}`, attrs: attributes(name, bytes) });
    const entries = opened[handle].unlisted.splice(0).map(entryOf);
    return entries.length > 0 ? sftp.name(id, entries) : sftp.status(id, EOF);
  });
  sftp.on("OPEN", (id, path, flags) => {
    const name = basename(path);
    if (files.has(name) && flags & EXCL) return sftp.status(id, FAILURE);
    if (!files.has(name) && !(flags & CREAT)) return sftp.status(id, NO_SUCH_FILE);
    if (!files.has(name) || flags & TRUNC) files.set(name, Buffer.alloc(0));
    sftp.handle(id, handleOf({ name }));
  });
  sftp.on("READ", (id, handle, offset, length) => {
    opened[handle].wasRead = true;
    const bytes = files.get(opened[handle].name).subarray(offset, offset + length);
    return bytes.length > 0 ? sftp.data(id, bytes) : sftp.status(id, EOF);
  });
  sftp.on("WRITE", (id, handle, offset, bytes) => {
    const { name } = opened[handle];
    if (isFull?.()) return sftp.status(id, FAILURE);
    files.set(name, Buffer.concat([files.get(name).subarray(0, offset), bytes]));
    sftp.status(id, OK);
  });
  sftp.on("CLOSE", (id, handle) => {
    if (readOnce && opened[handle].wasRead) files.delete(opened[handle].name);
    sftp.status(id, OK);
  });
  sftp.on("REMOVE", (id, path) => sftp.status(id, files.delete(basename(path)) ? OK : NO_SUCH_FILE));
  sftp.on("RENAME", (id, from, to) => {
    if (!mayRename) return sftp.status(id, PERMISSION_DENIED);
    if (files.has(basename(to))) return sftp.status(id, FAILURE);
    files.set(basename(to), files.get(basename(from))).delete(basename(from));
    sftp.status(id, OK);
  });
}

/** `files` maps names to Buffers. With `checksKey`, only a login signed by a key is taken. */
export async function startSftpServer(files, { algorithms, checksKey, ...quirks } = {}) {
  const hostKey = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "sec1", format: "pem" });
  const clients = [];
  const server = new ssh2.Server({ hostKeys: [hostKey], algorithms }, (client) => {
    clients.push(client);
    client.on("error", () => undefined);
    client.on("authentication", (login) => {
      const { method, key, signature, blob, hashAlgo } = login;
      const isSigned = () => !signature || ssh2.utils.parseKey(key.data).verify(blob, signature, hashAlgo) === true;
      return !checksKey || (method === "publickey" && isSigned()) ? login.accept() : login.reject();
    });
    client.on("session", (accept) => accept().on("sftp", (open) => serveFiles(open(), files, quirks)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    uri: `sftp://partner@127.0.0.1:${server.address().port}/?strictHostKeyChecking=no&useUserKnownHostsFile=false`,
    connections: () => clients.length,
    stop() {
      for (const client of clients) client.end();
      server.close();
    },
  };
}
