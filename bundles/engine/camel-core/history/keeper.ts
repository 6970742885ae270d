// Takes the journeys' lines to the history, which the main process alone writes.
import { join } from "node:path";
import { configuration, list, Problem, size, type BundleContext } from "caravanserai";
import { clock, Crossing, thisWorker, type Connection, type Timer } from "caravanserai/internal";
import type { Journeys, Lines } from "../runtime/journey.ts";
import { HistoryFile, USUAL_WRITE } from "./file.ts";

const TOPIC = "message history";
/** A crash loses the lines of this long. */
const WRITE_WITHIN_MS = 100;
/** Every field of a line has a limit, and they add up to less than this. */
const LONGEST_LINE = 32 * 1024;
const LAST_ASCII = 127;
const LEAST_SIZE = 2 ** 20;

export const historyConfig = configuration({
  pid: "history",
  summary: "The history of messages that `message:find` searches.",
  options: {
    size: size({ default: "256mb", doc: "The most disk that it takes; the oldest gives way. 0 keeps none." }),
    correlationHeaders: list({
      default: "JMSCorrelationID,X-Correlation-ID",
      doc: "A message that arrives with one of these headers can be found by its value.",
    }),
  },
  check({ size: bytes }, at) {
    if (bytes === 0 || bytes >= LEAST_SIZE) return;
    const hint = "Write the unit too, as in 256MB.";
    throw new Problem("CONFIG_INVALID", { at: at("size"), message: "The size must be 0, or 1MB or more.", hint });
  },
});

interface WorkerEnd {
  flush(): void;
}

interface MainEnd {
  append(lines: Buffer): void;
}

export class HistoryKeeper implements Lines {
  readonly file: HistoryFile;
  correlationHeaders: readonly string[] = [];
  readonly #workers = new Set<Connection<WorkerEnd>>();
  #destination: MainEnd;
  readonly #unwritten = Buffer.allocUnsafe(USUAL_WRITE + LONGEST_LINE);
  #length = 0;
  #timer: Timer | undefined;

  constructor({ home }: BundleContext) {
    this.file = new HistoryFile(join(home.data, "log", "history", "messages"));
    this.#destination = this.file;
  }

  async start(ctx: BundleContext, journeys: Journeys): Promise<void> {
    const crossing = ctx.services.get(Crossing)!;
    if (thisWorker) {
      const main = crossing.connect<MainEnd>(TOPIC, { flush: () => this.flush() });
      this.#destination = { append: (lines) => main.notify("append", lines) };
      ctx.onStop(() => main.close());
    } else {
      ctx.onStop(crossing.serve<WorkerEnd>(TOPIC, (worker) => this.#accept(worker)));
      ctx.onStop(() => this.file.close());
    }
    ctx.onStop(() => this.flush());
    // A worker may be ended right after its last bundle has stopped.
    ctx.onBundleEvent(() => this.flush());
    await ctx.config.watch(historyConfig, (settings) => {
      this.file.size = settings.size;
      this.correlationHeaders = settings.correlationHeaders;
      journeys.correlationHeaders = settings.size > 0 ? settings.correlationHeaders : [];
      journeys.lines = settings.size > 0 ? this : undefined;
    });
  }

  flush(): void {
    const lines = this.#unwritten.subarray(0, this.#length);
    this.#length = 0;
    this.#timer?.cancel();
    this.#timer = undefined;
    if (lines.length > 0) this.#destination.append(lines);
  }

  /** The workers' lines have arrived once they have answered any later call. */
  flushEverywhere(): void {
    this.flush();
    for (const worker of this.#workers) worker.notify("flush");
  }

  add(text: string): void {
    const buffer = this.#unwritten;
    let at = this.#length;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code > LAST_ASCII) {
        at += buffer.write(text.slice(index), at);
        break;
      }
      buffer[at++] = code;
    }
    this.#length = at;
  }

  endLine(): void {
    this.add("\n");
    if (this.#length >= USUAL_WRITE) this.flush();
    else this.#timer ??= clock.after(WRITE_WITHIN_MS, () => this.flush(), { background: true });
  }

  #accept(worker: Connection<WorkerEnd>): MainEnd {
    this.#workers.add(worker);
    worker.onClose(() => this.#workers.delete(worker));
    return { append: (lines) => this.file.append(lines) };
  }
}
