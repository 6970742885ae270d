import { join } from "node:path";
import { choice, configuration, integer, size } from "../api/index.ts";
import type { Home, LogEntry, Logger, LogLevel, LogMethod, Place, Values } from "../api/index.ts";
import { clock, LOG_LEVELS, readOptions } from "../internal/index.ts";
import { product } from "../product.ts";
import { LogBacklog } from "./backlog.ts";
import { EntryReader, type EntryText } from "./entry.ts";
import { jsonLine, textLine } from "./layout.ts";
import { Masker } from "./masker.ts";
import { RollingFile } from "../internal/rolling-file.ts";

const levelOption = choice(LOG_LEVELS, {
  default: "INFO",
  doc: "The root level. `level.NAME` sets that of a logger and those below it.",
});
export const logConfig = configuration({
  pid: "log",
  summary: "Log levels and the log file.",
  open: true,
  options: {
    level: levelOption,
    format: choice(["text", "json"], { default: "text", doc: "Karaf's readable layout, or one JSON object a line." }),
    maxFileSize: size({ default: "16mb", doc: "The size at which the file rolls." }),
    maxFiles: integer({ default: 10, min: 1, doc: "How many rolled files are kept." }),
    bufferSize: integer({ default: 2000, min: 1, doc: "How many entries log:display can show, within 8 MB." }),
  },
  check: loggerLevels,
});

function loggerLevels(values: object, at?: (key: string) => Place): [string, LogLevel][] {
  const others = Object.entries(values).filter(([key]) => !Object.hasOwn(logConfig.options, key)) as [string, string][];
  const options = Object.fromEntries(
    others.filter(([key]) => key.startsWith("level.")).map(([key]) => [key, levelOption]),
  );
  return Object.entries(readOptions(options, others, { subject: "etc/log.cfg", at })).map(([key, level]) => [
    key.slice("level.".length),
    level,
  ]);
}

export const CONTAINER_IDENTITY: LogEntry["bundle"] = { id: 0, name: "caravanserai", version: product.version };
const RANKS = { trace: 0, debug: 1, info: 2, warn: 3, error: 4, fatal: 5 };

export class Log {
  readonly masker = new Masker();
  readonly file: RollingFile;
  #levels = new Map<string, LogLevel>([["ROOT", "INFO"]]);
  #layout = textLine;
  readonly #recent = new LogBacklog(2000);
  readonly #reader = new EntryReader(this.masker);
  readonly #listeners = new Set<(entry: LogEntry) => void>();
  readonly #fieldSources = new Set<() => LogEntry["fields"]>();
  /** The entries that the file has refused since it last took one. */
  #unwritten = 0;
  #keep = (entry: LogEntry): void => {
    this.#recent.add(entry);
    this.#writeToFile(entry);
  };

  constructor(home: Home) {
    this.file = new RollingFile(join(home.data, "log", "serai.log"));
  }

  configure(values: Values<typeof logConfig.options>): void {
    this.#levels = new Map([["ROOT", values.level], ...loggerLevels(values)]);
    this.#layout = values.format === "json" ? jsonLine : textLine;
    this.#recent.mostEntries = values.bufferSize;
    this.file.limits = values;
  }

  /** In a worker, which has those of the main process. */
  setLevels(levels: Readonly<Record<string, LogLevel>>): void {
    this.#levels = new Map(Object.entries(levels));
  }

  /** In a worker: `send` takes the place of the file and the memory buffer. */
  divert(send: (entry: LogEntry) => void): void {
    this.#keep = send;
  }

  /** Until the next `configure`. */
  setLevel(logger: string, level: LogLevel | undefined): void {
    // Loggers notice a change by the map's identity.
    this.#levels = new Map(this.#levels);
    if (level) this.#levels.set(logger, level);
    else this.#levels.delete(logger);
  }

  levels(): Record<string, LogLevel> {
    return Object.fromEntries(this.#levels);
  }

  levelOf(logger: string): LogLevel {
    const dot = logger.lastIndexOf(".");
    const level = this.#levels.get(logger) ?? this.levelOf(dot < 0 ? "ROOT" : logger.slice(0, dot));
    // Operators may set levels, and must not thereby hide what they do next.
    return logger === "serai.audit" && LOG_LEVELS.indexOf(level) > RANKS.info ? "INFO" : level;
  }

  entries(): LogEntry[] {
    return this.#recent.toArray();
  }

  clear(): void {
    this.#recent.clear();
  }

  format(entry: LogEntry): string {
    return textLine(entry);
  }

  subscribe(listener: (entry: LogEntry) => void): () => void {
    this.#listeners.add(listener);
    return () => {
      this.#listeners.delete(listener);
    };
  }

  addFields(source: () => LogEntry["fields"]): () => void {
    this.#fieldSources.add(source);
    return () => {
      this.#fieldSources.delete(source);
    };
  }

  logger(name: string, bundle = CONTAINER_IDENTITY, console?: true): Logger {
    this.masker.addName(name);
    let levelsSeen: unknown;
    let threshold = 0;
    const isLevelEnabled = (level: keyof typeof RANKS): boolean => {
      if (levelsSeen !== this.#levels) {
        levelsSeen = this.#levels;
        threshold = LOG_LEVELS.indexOf(this.levelOf(name));
      }
      return RANKS[level] >= threshold;
    };
    const method =
      (level: keyof typeof RANKS): LogMethod =>
      (...call: unknown[]) => {
        if (isLevelEnabled(level))
          this.publish({
            time: clock.now(),
            level: LOG_LEVELS[RANKS[level]]!,
            logger: name,
            bundle,
            console,
            ...this.#withAddedFields(this.#reader.read(call)),
          });
      };
    return {
      isLevelEnabled,
      trace: method("trace"),
      debug: method("debug"),
      info: method("info"),
      warn: method("warn"),
      error: method("error"),
      fatal: method("fatal"),
    };
  }

  #withAddedFields(text: EntryText): EntryText {
    let { fields } = text;
    for (const source of this.#fieldSources) {
      try {
        const added = source();
        if (added) fields = { ...added, ...fields };
      } catch {
        // Its fault must not reach whoever logged.
      }
    }
    return fields === text.fields ? text : { ...text, fields };
  }

  publish(entry: LogEntry): void {
    this.#keep(entry);
    for (const listener of this.#listeners) {
      try {
        listener(entry);
      } catch {
        // Its fault must not reach whoever logged, and logging it would call the listener again.
      }
    }
  }

  #writeToFile(entry: LogEntry): void {
    if (this.#unwritten > 0) {
      const message = `${this.#unwritten} entries could not be written to this file. log:display may still have them.`;
      const gap = {
        time: entry.time,
        level: "WARN",
        logger: "caravanserai",
        bundle: CONTAINER_IDENTITY,
        message,
      } as const;
      if (this.file.write(this.#layout(gap))) this.#unwritten = 0;
    }
    if (this.#unwritten > 0 || !this.file.write(this.#layout(entry))) this.#unwritten++;
  }
}
