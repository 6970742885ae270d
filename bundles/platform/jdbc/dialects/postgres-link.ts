// The parts of PostgreSQL's protocol that statements do not use: notifications, COPY and replication.
import { clock } from "caravanserai/internal";
import type pg from "pg";
import type { Connection, ServerLink } from "../api.ts";
import { RowReader } from "../rows.ts";
import { readerFor } from "./postgres-types.ts";

const GOODBYE_MS = 2000;

/** What `pg`'s typings leave out. */
interface Wire {
  sendCopyFromChunk(bytes: Buffer): void;
  end(): void;
}

export function serverLink(driver: typeof pg, client: pg.Client, connection: Connection): ServerLink {
  const { stream } = client.connection;
  const wire = client.connection as unknown as Wire;
  let closing = false;
  return {
    query: (sql) => connection.query(sql, []),
    async describe(sql) {
      const { fields } = await client.query(`select * from (${sql}) as described limit 0`);
      return fields.map(({ name, dataTypeID }) => ({ name, type: dataTypeID }));
    },
    rowReader(columns) {
      const names = columns.map(({ name }) => name);
      const readers = columns.map(({ type }) => readerFor(driver, type));
      const reader = new RowReader(names, readers);
      return (texts) => reader.read(texts);
    },
    onNotification(listener) {
      client.on("notification", ({ channel, payload = "" }) => listener(channel, payload));
    },
    copy(sql, onData) {
      return new Promise((resolve, reject) => {
        const ended = (error: Error | undefined): void => (error ? reject(error) : resolve());
        const handleCopyData = ({ chunk }: { chunk: Buffer }): void => {
          try {
            if (!closing && !stream.destroyed) onData(chunk);
          } catch (error) {
            // Nothing may be passed over, so nothing further is read.
            stream.destroy(error as Error);
          }
        };
        client.query(Object.assign(new driver.Query(sql, ended), { handleCopyData }));
      });
    },
    sendCopyData: (bytes) => wire.sendCopyFromChunk(bytes),
    pause: () => stream.pause(),
    resume: () => stream.resume(),
    async close() {
      closing = true;
      if (stream.destroyed) return;
      const closed = new Promise((resolve) => stream.once("close", resolve));
      const timer = clock.after(GOODBYE_MS, () => stream.destroy());
      stream.resume();
      wire.end();
      await closed;
      timer.cancel();
    },
  };
}
