import type { Writable } from "node:stream";
import { budget } from "../../core/internal/index.ts";

/** What may wait for a reader. Each waiting write costs about as much again. */
export const MOST_UNREAD_BYTES = 4 << 20;

/**
 * Returns a function that writes the log's lines to a stream. While the reader has stalled, lines are dropped rather
 * than kept or waited for, and a line then says how many. The log file has them all.
 */
export function logWriter(stream: Writable): (line: string) => void {
  const account = budget.account("log");
  let dropped = 0;
  const send = (text: string): void => {
    account.charge(text.length);
    stream.write(text, () => {
      account.release(text.length);
      if (dropped > 0 && stream.writableLength === 0 && stream.writable) reportDropped();
    });
  };
  const reportDropped = (): void => {
    const count = dropped;
    dropped = 0;
    send(
      `${count} log entries were dropped here, because this output was not being read. data/log/serai.log has them.\n`,
    );
  };
  return (line) => {
    if (!stream.writable) return;
    // Once it has begun to drop, it waits for the reader to catch up, so that there is one gap and not thousands.
    if (dropped > 0 && stream.writableLength === 0) reportDropped();
    if (dropped > 0 || stream.writableLength > MOST_UNREAD_BYTES) dropped++;
    else send(`${line}\n`);
  };
}
