export const LOG_LEVELS = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL", "OFF"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

/** As in pino: a message with `%s` values, after an optional error or object of fields. */
export interface LogMethod {
  (message: string, ...values: unknown[]): void;
  (fieldsOrError: unknown, message?: string, ...values: unknown[]): void;
}

export interface Logger {
  readonly trace: LogMethod;
  readonly debug: LogMethod;
  readonly info: LogMethod;
  readonly warn: LogMethod;
  readonly error: LogMethod;
  readonly fatal: LogMethod;
  /** Cheap enough for a hot path. */
  isLevelEnabled(level: "trace" | "debug" | "info" | "warn" | "error" | "fatal"): boolean;
}

export interface LogEntry {
  /** Milliseconds since 1970. */
  readonly time: number;
  readonly level: LogLevel;
  readonly logger: string;
  readonly bundle: { readonly id: number; readonly name: string; readonly version: string };
  readonly message: string;
  /** With TypeScript lines. */
  readonly stack?: string;
  readonly fields?: Readonly<Record<string, unknown>>;
  /** Written through `console`, so the local shell shows it too. */
  readonly console?: boolean;
}

export interface LogAdmin {
  logger(name: string): Logger;
  /** The memory buffer, oldest first. */
  entries(): LogEntry[];
  subscribe(listener: (entry: LogEntry) => void): () => void;
  clear(): void;
  /**
   * Every entry gets the fields that `source` gives at that moment, until the returned function is called. Its own
   * fields win.
   */
  addFields(source: () => LogEntry["fields"]): () => void;
  /** The line in Karaf's layout, with its stack trace below. */
  format(entry: LogEntry): string;
  /** The levels that are set, with `ROOT`. */
  levels(): Record<string, LogLevel>;
  /** The level in force, inherited or its own. */
  levelOf(logger: string): LogLevel;
  /** Acts at once. Resolves with whether it is saved in `etc/log.cfg`, which a read-only home prevents. */
  setLevel(logger: string, level: LogLevel | "DEFAULT"): Promise<boolean>;
  /** Hides secrets by where they stand, as in URLs and `key=value` text, and those that configuration has delivered. */
  mask(text: string): string;
  /** Like `mask`, but these names stay whole even if one equals a secret. */
  maskKeeping(text: string, names: ReadonlySet<string>): string;
  /** A stack trace with TypeScript lines. */
  stackOf(error: unknown): string;
}
