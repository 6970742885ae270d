import {
  choice,
  command,
  integer,
  list,
  Problem,
  text,
  type Command,
  type Container,
  type LogAdmin,
  type LogEntry,
  type LogLevel,
} from "../../core/api/index.ts";
import { LOG_LEVELS } from "../../core/internal/index.ts";
import { LogBacklog } from "../../core/log/backlog.ts";
import { unlessAborted } from "../session/streams.ts";
import { patternLayout } from "./log-pattern.ts";
import { table } from "../session/views.ts";

/** How far a slow reader of `log:tail` may fall behind. */
const TAIL_BACKLOG = 10_000;

interface Query {
  readonly logger: string | undefined;
  readonly level: LogLevel;
  readonly entries: number | undefined;
  readonly grep?: string;
}

function matches({ logger, level, grep }: Omit<Query, "entries">): (entry: LogEntry) => boolean {
  const mentions = (entry: LogEntry): boolean =>
    grep === undefined ||
    [entry.logger, entry.message, entry.stack, entry.fields && JSON.stringify(entry.fields)].some((part) =>
      part?.toLowerCase().includes(grep.toLowerCase()),
    );
  return (entry) =>
    LOG_LEVELS.indexOf(entry.level) >= LOG_LEVELS.indexOf(level) &&
    (logger === undefined || entry.logger.includes(logger)) &&
    mentions(entry);
}

function recent(log: LogAdmin, query: Query): LogEntry[] {
  const found = log.entries().filter(matches(query));
  return found.slice(Math.max(0, found.length - (query.entries ?? Infinity)));
}

async function* follow(log: LogAdmin, query: Query, signal: AbortSignal): AsyncGenerator<LogEntry> {
  const wanted = matches(query);
  const backlog = new LogBacklog(TAIL_BACKLOG);
  for (const entry of recent(log, query)) backlog.add(entry);
  let skipped = 0;
  let wake = (): void => undefined;
  const unsubscribe = log.subscribe((entry) => {
    if (!wanted(entry)) return;
    skipped += backlog.add(entry);
    wake();
  });
  try {
    for (;;) {
      if (backlog.length === 0)
        await unlessAborted(
          new Promise<void>((resolve) => {
            wake = resolve;
          }),
          signal,
        );
      const batch = backlog.toArray();
      backlog.clear();
      if (skipped > 0)
        batch.unshift({
          ...batch[0]!,
          level: "WARN",
          stack: undefined,
          message: `log:tail fell behind and skipped ${skipped} entries; the log file has them.`,
        });
      skipped = 0;
      yield* batch;
    }
  } finally {
    unsubscribe();
  }
}

export function logCommands({ log }: Container): Command[] {
  const complete = (): string[] => [...Object.keys(log.levels()), ...log.entries().map(({ logger }) => logger)];
  const logger = text({ doc: "Only loggers whose names hold this.", complete });
  const layoutOf = (pattern: string | undefined): ((entry: LogEntry) => string) =>
    pattern === undefined ? (entry) => log.format(entry).trimEnd() : patternLayout(pattern);
  const reading = {
    role: "viewer",
    arguments: { logger },
    options: {
      entries: integer({ doc: "Only the last so many entries.", short: "n", min: 0 }),
      level: choice(LOG_LEVELS, { doc: "The lowest level to show.", short: "l", default: "TRACE" }),
      grep: text({
        doc: "Only entries with this text in their message, logger, fields or error, in any letter case.",
        short: "g",
      }),
      pattern: text({ doc: "A layout as in Log4j, of %d, %p, %c, %m, %n and %X{bundle.name}.", short: "p" }),
    },
  } as const;
  return [
    command({
      ...reading,
      name: "log:display",
      summary: "Shows the recent log, from memory.",
      run: (query) => recent(log, query),
      render: (entries, { pattern }) => entries.map(layoutOf(pattern)).join("\n"),
    }),
    command({
      ...reading,
      name: "log:tail",
      summary: "Shows the recent log, and follows it until Ctrl-C.",
      run: (query, { signal }) => follow(log, query, signal),
      render: (entry, { pattern }) => layoutOf(pattern)(entry),
    }),
    command({
      name: "log:exception-display",
      aliases: ["log:display-exception"],
      summary: "Shows the latest entry that has a stack trace.",
      role: "viewer",
      arguments: { logger },
      run: (values) =>
        log
          .entries()
          .filter(matches({ ...values, level: "TRACE" }))
          .findLast(({ stack }) => stack),
      render: (entry) => (entry ? log.format(entry) : ""),
    }),
    command({
      name: "log:set",
      summary: "Sets a logger's level, at once and for good.",
      role: "operator",
      arguments: {
        level: choice([...LOG_LEVELS, "DEFAULT"], { doc: "The level; DEFAULT inherits it again.", required: true }),
        logger: text({ doc: "The logger, and those below it.", default: "ROOT", complete }),
      },
      async run({ logger: name, level }) {
        if (!/\S/.test(name)) throw new Problem("OPTION_INVALID", { message: "Name a logger, or ROOT for all." });
        const meant = complete().find((known) => known.endsWith(`.${name}`));
        const isKnown = complete().some((known) => known === name || known.startsWith(`${name}.`));
        const isSaved = await log.setLevel(name, level);
        if (!isSaved) return "etc/ is read-only, so the level holds until the next start.";
        return meant && !isKnown
          ? `It is set, but no logger named ${name} has written. Did you mean ${meant}?`
          : undefined;
      },
    }),
    command({
      name: "log:get",
      summary: "Shows the levels that are set, or the one in force for a logger.",
      role: "viewer",
      arguments: { logger: text({ doc: "The logger.", default: "ALL", complete }) },
      run: (values) =>
        values.logger === "ALL"
          ? Object.entries(log.levels()).map(([name, level]) => ({ logger: name, level }))
          : [{ logger: values.logger, level: log.levelOf(values.logger) }],
      render: (rows, values) => (values.logger === "ALL" ? table(rows) : rows[0]!.level),
    }),
    command({
      name: "log:clear",
      summary: "Empties the log in memory. The file keeps it.",
      role: "operator",
      run: () => log.clear(),
    }),
    command({
      name: "log:log",
      summary: "Writes an entry to the log.",
      role: "operator",
      arguments: { message: list({ doc: "The text.", required: true }) },
      options: {
        level: choice(["trace", "debug", "info", "warn", "error", "fatal"], {
          doc: "Its level.",
          short: "l",
          default: "info",
        }),
      },
      run: ({ message, level }) => log.logger("serai.shell")[level]("%s", message.join(" ")),
    }),
  ];
}
