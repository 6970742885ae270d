// Database spans, by the semantic conventions.
import { SpanKind, type Span } from "@opentelemetry/api";
import type { TracedDatabase } from "caravanserai/camel-core";
import { serverAttributes } from "./servers.ts";
import { during, type Describe, type SpanDescription } from "./spans.ts";

const SYSTEMS = new Map([
  ["postgres", "postgresql"],
  ["postgresql", "postgresql"],
  ["pglite", "postgresql"],
  ["mysql", "mysql"],
  ["mariadb", "mariadb"],
]);
const MAX_READ_LENGTH = 4096;
const OPERATION = /^[\s(]*(select|insert|update|delete|merge|with|call|create|alter|drop|truncate|replace)\b/i;
const TABLE = /\b(?:from|into|update|table(?:\s+if\s+(?:not\s+)?exists)?)\s+([a-z_][\w.]*)/i;
/** Double quotes hold text in MySQL, so they count too. */
const LITERAL_OR_COMMENT =
  /(?:'[^']*')+|(?:"[^"]*")+|\$([a-z_]*)\$[^]*?\$\1\$|--[^\n]*|\/\*[^]*?\*\/|(?<![\w$])\d[\w.]*/gi;
/** Left over by a quote that is not closed, or by a comment of another kind. */
const UNREAD = /['"#]|\$(?!\d)|\/\*|\*\//;

/** The statement with `?` for every literal. It gives nothing where it cannot be sure to have found them all. */
function withoutLiterals(sql: string): string | undefined {
  // Whether a backslash escapes a quote depends on the server's settings.
  if (sql.length > MAX_READ_LENGTH || sql.includes("\\")) return undefined;
  const text = sql.replaceAll(LITERAL_OR_COMMENT, (found) => (/^[-/]/.test(found) ? " " : "?")).trim();
  return OPERATION.test(text) && !UNREAD.test(text) ? text : undefined;
}

/** What stands in brackets is a subquery or a function's arguments, as in `extract(year from day)`. */
function outermost(text: string): string {
  const shorter = text.replaceAll(/\([^()]*\)/g, " ");
  return shorter === text ? text : outermost(shorter);
}

function statementSpan(url: string, sql: string, batchSize = 1): SpanDescription {
  const system = SYSTEMS.get(url.slice(0, url.indexOf(":"))) ?? "other_sql";
  const server = serverAttributes(url);
  const text = withoutLiterals(sql);
  const verb = OPERATION.exec(text ?? sql)?.[1]!.toUpperCase();
  const operation = verb && batchSize > 1 ? `BATCH ${verb}` : verb;
  const table = text && TABLE.exec(outermost(text))?.[1];
  const summary = table ? `${operation} ${table}` : operation;
  return {
    name: summary ?? system,
    kind: SpanKind.CLIENT,
    attributes: {
      ...server,
      "db.system.name": system,
      "db.namespace": server["server.address"] && (new URL(url).pathname.slice(1) || undefined),
      "db.operation.name": operation,
      "db.operation.batch.size": batchSize > 1 ? batchSize : undefined,
      "db.query.summary": summary,
      "db.query.text": text,
    },
  };
}

export function tracedDatabase(
  database: TracedDatabase,
  url: string,
  start: (describe: Describe) => Span | undefined,
): TracedDatabase {
  function run<T>(sql: string, batchSize: number | undefined, statement: () => Promise<T>): Promise<T> {
    const span = start(() => statementSpan(url, sql, batchSize));
    const noteState = (error: unknown): never => {
      const { sqlState } = Object(error) as { sqlState?: string };
      if (sqlState) span?.setAttribute("db.response.status_code", sqlState);
      throw error;
    };
    return during(span, () => statement().catch(noteState));
  }

  return {
    query: (sql, parameters) => run(sql, undefined, () => database.query(sql, parameters)),
    batch: (sql, rows) => run(sql, rows.length, () => database.batch(sql, rows)),
    // The span ends with the first rows: the time after that is mostly the route's.
    async *stream(sql, parameters, size) {
      const rounds = database.stream(sql, parameters, size);
      try {
        const first = await run(sql, undefined, () => rounds.next());
        if (first.done) return;
        yield first.value;
        yield* rounds;
      } finally {
        await rounds.return();
      }
    },
  };
}
