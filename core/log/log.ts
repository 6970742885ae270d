import { createRequire } from "node:module";
import { join } from "node:path";
import type { pino as Pino } from "pino";
import { choice, configuration, integer, isProblem, size } from "../api/index.ts";
import { explain, LOG_LEVELS, messageOf, readOptions } from "../internal/index.ts";
import type { Home, LogEntry, Logger, LogLevel, LogMethod, Place, Values } from "../api/index.ts";
import { stackOf } from "../loader/stacks.ts";
import { product } from "../product.ts";
import { jsonLine, textLine } from "./layout.ts";
import { isSecretKey, Masker } from "./mask.ts";
import { RollingFile } from "./rolling-file.ts";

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
    bufferSize: integer({ default: 2000, min: 1, doc: "How many entries log:display can show." }),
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
const MAX_MESSAGE_LENGTH = 65_536;
const RANKS = { trace: 0, debug: 1, info: 2, warn: 3, error: 4, fatal: 5 };

export class Log {
  readonly masker = new Masker();
  readonly file: RollingFile;
  #levels = new Map<string, LogLevel>([["ROOT", "INFO"]]);
  #layout = textLine;
  #bufferSize = 2000;
  #buffer: LogEntry[] = [];
  readonly #listeners = new Set<(entry: LogEntry) => void>();
  #pino: ReturnType<typeof Pino> | undefined;
  #serialised = "";

  constructor(home: Home) {
    this.file = new RollingFile(join(home.data, "log", "serai.log"));
  }

  configure(values: Values<typeof logConfig.options>): void {
    this.#levels = new Map([["ROOT", values.level], ...loggerLevels(values)]);
    this.#layout = values.format === "json" ? jsonLine : textLine;
    this.#bufferSize = values.bufferSize;
    this.file.limits = values;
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
    return this.#buffer.slice(-this.#bufferSize);
  }

  clear(): void {
    this.#buffer = [];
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

  logger(name: string, bundle = CONTAINER_IDENTITY, console?: true): Logger {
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
          this.#publish({
            time: Date.now(),
            level: LOG_LEVELS[RANKS[level]]!,
            logger: name,
            bundle,
            console,
            ...this.#read(call),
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

  #read(call: unknown[]): Pick<LogEntry, "message" | "stack" | "fields"> {
    const [first] = call;
    if (call.length === 1 && typeof first === "string") return { message: this.#safe(first) };
    // pino would drop the error in `log.error("It failed", error)`.
    if (call.length === 2 && typeof first === "string" && !first.includes("%") && call[1] instanceof Error)
      return this.#read([call[1], first]);
    const error = first instanceof Error ? first : (first as { err?: unknown } | undefined)?.err;
    this.#pino ??= (createRequire(import.meta.url)("pino") as typeof Pino)(
      {
        base: null,
        timestamp: false,
        formatters: { level: () => ({ pinoLevel: 0 }) },
        serializers: { err: () => undefined },
      },
      {
        write: (line) => {
          this.#serialised = line;
        },
      },
    );
    this.#pino.info(...(call as [object, string]));
    const hide = (key: string, value: unknown): unknown =>
      typeof value === "string" || (typeof value === "number" && isSecretKey(key))
        ? this.masker.maskValue(String(value), isSecretKey(key))
        : value;
    const {
      msg,
      pinoLevel: _,
      ...fields
    } = JSON.parse(this.#serialised, (key, value) => (key === "msg" ? value : hide(key, value))) as Record<
      string,
      unknown
    >;
    const stated = error === undefined || msg !== messageOf(error) ? String(msg ?? "") : "";
    // A text that ends by quoting the problem would say it twice.
    const lead =
      isProblem(error) && stated.endsWith(`: ${error.message}`) ? stated.slice(0, -error.message.length - 2) : stated;
    const message =
      isProblem(error) || (error !== undefined && !stated) ? [lead, explain(error)].filter(Boolean).join(": ") : stated;
    const traced = isProblem(error) ? error.cause : error;
    const stack = traced === undefined ? undefined : this.#safe(stackOf(traced));
    return { message: this.#safe(message), stack, fields: Object.keys(fields).length > 0 ? fields : undefined };
  }

  #safe(text: string): string {
    return this.masker.mask(
      text.length > MAX_MESSAGE_LENGTH ? `${text.slice(0, MAX_MESSAGE_LENGTH)}… (${text.length} characters)` : text,
    );
  }

  #publish(entry: LogEntry): void {
    if (this.#buffer.push(entry) >= 2 * this.#bufferSize) this.#buffer = this.entries();
    this.file.write(this.#layout(entry));
    for (const listener of this.#listeners) listener(entry);
  }
}
