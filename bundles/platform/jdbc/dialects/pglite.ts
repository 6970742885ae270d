// An embedded PostgreSQL. It blocks its thread, so it runs in a worker, and `pg` talks to that as to a socket.
import { once } from "node:events";
import { join } from "node:path";
import { Duplex } from "node:stream";
import { Worker } from "node:worker_threads";
import { claimFolder, thisWorker } from "caravanserai/internal";
import type { Connection, ConnectionSettings, Database, Dialect } from "../api.ts";
import { Maintenance } from "./pglite-maintenance.ts";
import { PostgresContext } from "./postgres-connection.ts";
import { connectClient, postgres } from "./postgres.ts";

class WorkerSocket extends Duplex {
  readonly #worker: Worker;

  constructor(worker: Worker) {
    super();
    this.#worker = worker;
    worker.on("message", (bytes: Uint8Array) => this.push(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)));
    worker.on("error", (error) => this.destroy(error)).on("exit", () => this.destroy());
  }

  setNoDelay(): void {}

  connect(): void {
    process.nextTick(() => this.emit("connect"));
  }

  override _read(): void {}

  override _writev(chunks: { chunk: Buffer }[], done: () => void): void {
    // A copy, since a small Buffer is a view on a large one, all of which would be sent.
    const bytes = new Uint8Array(Buffer.concat(chunks.map(({ chunk }) => chunk)));
    this.#worker.postMessage(bytes, [bytes.buffer]);
    done();
  }
}

/** The database runs for as long as its one connection lasts. */
class Embedded implements Database {
  readonly single = true;
  #ended: Promise<unknown> = Promise.resolve();

  readonly #maintenance = new Maintenance();
  readonly #settings: ConnectionSettings;
  readonly #script: string;

  constructor(settings: ConnectionSettings, script: string) {
    this.#settings = settings;
    this.#script = script;
  }

  async connect(lost: (cause: unknown) => void): Promise<Connection> {
    if (thisWorker) throw new Error("an embedded database is open only to the main process, and this is a worker");
    await this.#ended;
    const folder = this.#settings.url.slice("pglite:".length);
    const lock = await claimFolder(join(folder, "lock"));
    if (!lock) throw new Error("another process has it open");
    const worker = new Worker(this.#script, { workerData: folder, execArgv: [] });
    const stop = (): void => worker.postMessage("stop");
    this.#ended = new Promise((exited) => worker.once("exit", exited)).then(() => lock.release());
    try {
      await once(worker, "message");
      const stream = new WorkerSocket(worker).once("close", stop);
      const config = { user: "postgres", database: "postgres", ssl: false, stream: () => stream };
      return await connectClient(config, new PostgresContext(this.#settings), lost);
    } catch (error) {
      stop();
      throw error;
    }
  }

  maintain(connection: Connection): Promise<boolean> {
    return this.#maintenance.run(connection);
  }

  close(): Promise<unknown> {
    return this.#ended;
  }
}

export function pglite(bundleRoot: string): Dialect {
  return {
    ...postgres,
    schemes: ["pglite"],
    open: async (settings) => new Embedded(settings, join(bundleRoot, "pglite-worker.js")),
  };
}
