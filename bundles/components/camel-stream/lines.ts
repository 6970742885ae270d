import { EventEmitter, once } from "node:events";
import { open, stat, type FileHandle } from "node:fs/promises";
import { clock, messageOf } from "caravanserai/internal";
import type { Consumer, Inlet } from "caravanserai/camel-core";
import { decodeStream } from "caravanserai/values";

const MAX_LINE = 16 * 1024 * 1024;

export interface LineSource {
  readonly encoding: string | undefined;
  readonly groupLines: number;
  /** `serai run --once` waits for its end. */
  readonly finite: boolean;
  readonly prompt?: () => unknown;
  /** A source with no end calls `atEnd` when it has caught up. */
  open(signal: AbortSignal, atEnd: () => void): AsyncIterable<Buffer>;
}

/** As `tail -F` from the first byte: a file that was rotated away is read to its end before its successor. */
export async function* followFile(
  path: string,
  delay: number,
  signal: AbortSignal,
  atEnd: () => void,
): AsyncIterable<Buffer> {
  const ifMissing = (error: NodeJS.ErrnoException): undefined | Promise<never> =>
    error.code === "ENOENT" ? undefined : Promise.reject(error);
  let file: FileHandle | undefined;
  let position = 0;
  try {
    for (;;) {
      file ??= await open(path).catch(ifMissing);
      const [named, held] = await Promise.all([stat(path).catch(ifMissing), file?.stat()]);
      if (file && held && held.size > position) {
        const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(64 * 1024), { position });
        position += bytesRead;
        yield buffer.subarray(0, bytesRead);
      } else if (file && held && named && (named.ino !== held.ino || held.size < position)) {
        await file.close();
        file = undefined;
        position = 0;
      } else {
        atEnd();
        await clock.sleep(delay, signal);
      }
    }
  } finally {
    await file?.close();
  }
}

async function* linesOf(chunks: AsyncIterable<Buffer>, charset: string | undefined): AsyncIterable<string> {
  let rest = "";
  for await (const text of decodeStream(chunks, charset, "the stream")) {
    // Searching a long line anew for each chunk would take quadratic time.
    const lines = text.includes("\n") ? (rest + text).split(/\r?\n/) : [rest + text];
    rest = lines.pop()!;
    if (rest.length > MAX_LINE) throw new Error(`a line is longer than ${MAX_LINE} characters`);
    yield* lines;
  }
  if (rest !== "") yield rest;
}

export function consumeLines(inlet: Inlet, source: LineSource): Consumer {
  const stopping = new AbortController();
  const events = new EventEmitter();
  let paused = true;
  let caughtUp = false;
  let index = 0;

  async function send(body: unknown): Promise<void> {
    while (paused) await once(events, "resume", { signal: stopping.signal });
    const x = inlet.createExchange(body);
    x.headers.set("CamelStreamIndex", index++);
    await inlet.run(x);
    source.prompt?.();
  }

  async function read(): Promise<void> {
    const group: string[] = [];
    source.prompt?.();
    for await (const line of linesOf(
      source.open(stopping.signal, () => {
        caughtUp = true;
      }),
      source.encoding,
    )) {
      if (source.groupLines === 0) await send(line);
      else if (group.push(line) === source.groupLines) await send(group.splice(0));
    }
    if (group.length > 0) await send(group);
  }

  let reading: Promise<unknown> | undefined;
  inlet.scope.own("line reader", () => stopping.abort());
  return {
    resume() {
      paused = false;
      events.emit("resume");
      reading ??= read()
        .catch(
          (error: unknown) => stopping.signal.aborted || inlet.outage(`The stream cannot be read: ${messageOf(error)}`),
        )
        .finally(() => {
          caughtUp = true;
        });
    },
    pause: () => {
      paused = true;
    },
    busy: () => source.finite && !caughtUp,
  };
}
