// Runs PGlite on the folder in `workerData`, and answers PostgreSQL's wire protocol through the parent port.
import { closeSync, existsSync, fsyncSync, mkdirSync, openSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parentPort, workerData } from "node:worker_threads";
import { PGlite } from "@electric-sql/pglite";

interface NodeFiles {
  readonly stream_ops: { fsync?(stream: { nfd?: number; node: unknown }): number };
  realPath(node: unknown): string;
}

const QUERY = 0x51;
const SYNC = 0x53;
const TERMINATE = 0x58;
const ERROR = 0x45;
const READY = 0x5a;
const folder = workerData as string;
const port = parentPort!;

function flush(path: string): void {
  const descriptor = openSync(path, "r");
  fsyncSync(descriptor);
  closeSync(descriptor);
}

/** Made under another name, so that a crash meanwhile leaves no half of a database. */
async function create(data: string): Promise<void> {
  const draft = `${data}.new`;
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, { recursive: true, mode: 0o700 });
  await (await PGlite.create(draft)).close();
  for (const name of [...readdirSync(draft, { recursive: true, encoding: "utf8" }), "."]) flush(join(draft, name));
  renameSync(draft, data);
  flush(folder);
}

/** As it comes, PGlite never flushes: -F turns that off, and its file system has no fsync and an empty fdatasync. */
async function open(data: string): Promise<PGlite> {
  const startParams = [...PGlite.defaultStartParams.filter((word) => word !== "-F"), "-c", "wal_sync_method=fsync"];
  const opened = await PGlite.create(data, { startParams });
  const files = (opened.Module as unknown as { NODEFS: NodeFiles }).NODEFS;
  files.stream_ops.fsync = ({ nfd, node }) => {
    if (nfd === undefined) flush(files.realPath(node));
    else fsyncSync(nfd);
    return 0;
  };
  return opened;
}

function* messagesIn(bytes: Uint8Array): Generator<Uint8Array> {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let start = 0; start < bytes.length;) {
    // Only the first message of a connection has no type.
    const end = bytes[start] === 0 ? bytes.length : start + 1 + view.getInt32(start + 1);
    yield bytes.subarray(start, end);
    start = end;
  }
}

const data = join(folder, "pgdata");
if (!existsSync(data)) await create(data);
const database = await open(data);
let skipping = false;

/** After an error a server skips to the next Sync, and is ready only then. */
function answer(request: Uint8Array): Uint8Array[] {
  const type = request[0];
  if (type === TERMINATE || (skipping && type !== SYNC)) return [];
  const replies = [...messagesIn(database.execProtocolRawSync(request).slice())];
  const concludes = type === QUERY || type === SYNC || type === 0;
  skipping = !concludes && replies.some((reply) => reply[0] === ERROR);
  return concludes ? replies : replies.filter((reply) => reply[0] !== READY);
}

port.on("message", (requests: Uint8Array | "stop") => {
  if (requests === "stop") {
    void database.close().finally(() => process.exit());
    return;
  }
  const bytes = new Uint8Array(Buffer.concat([...messagesIn(requests)].flatMap(answer)));
  if (bytes.length > 0) port.postMessage(bytes, [bytes.buffer]);
});
port.postMessage("ready");
