// Cuts a PostgreSQL script into its statements.
import { Problem } from "caravanserai";

export interface Statement {
  readonly sql: string;
  readonly line: number;
  /** Its words outside quotes and comments, in capitals, with a space between them. */
  readonly words: string;
}

/** Enough of them to tell what kind of statement it is. */
const KEPT_WORDS = 400;
const TOKEN = /\s+|--.*|\/\*|[Ee]'|['"]|\$(?:[\p{L}_][\p{L}\d_]*)?\$|[\p{L}_][\p{L}\d_$]*|[^]/uy;

/** Where the comment, text or name that `opening` began before `from` ends, or -1. Comments nest. */
function endOfQuoted(script: string, opening: string, from: number): number {
  if (opening !== "/*" && !/^e'$/i.test(opening)) {
    const closing = script.indexOf(opening, from);
    return closing < 0 ? -1 : closing + opening.length;
  }
  const marks = opening === "/*" ? /\/\*|\*\//g : /\\[^]|''|'/g;
  marks.lastIndex = from;
  let depth = 1;
  for (let mark = marks.exec(script); mark; mark = marks.exec(script)) {
    if (mark[0] === "/*") depth++;
    if (mark[0] === "*/" || mark[0] === "'") depth--;
    if (depth === 0) return marks.lastIndex;
  }
  return -1;
}

function lineBreaksIn(text: string): number {
  return text.match(/\r\n?|\n/g)?.length ?? 0;
}

/** All but white space and comments. Of something quoted it gives only the opening. */
function* tokensOf(script: string, file: string): Generator<{ token: string; at: number; line: number }> {
  let line = 1;
  for (let at = 0; at < script.length;) {
    TOKEN.lastIndex = at;
    const [token] = TOKEN.exec(script)!;
    const quotes = /^(?:\/\*|e?'|"|\$.*\$)$/i.test(token);
    const end = quotes ? endOfQuoted(script, token, at + token.length) : at + token.length;
    if (end < 0)
      throw new Problem("MIGRATION_INVALID", { at: { file, line }, message: `This ${token} is never closed.` });
    if (!/^(?:\s|--|\/\*)/.test(token)) yield { token, at, line };
    line += lineBreaksIn(script.slice(at, end));
    at = end;
  }
}

function checkRunnable({ words, line }: Statement, file: string): void {
  if (!/^COPY\b.* FROM STDIN\b/.test(words)) return;
  throw new Problem("MIGRATION_INVALID", {
    at: { file, line },
    message: "COPY … FROM STDIN is not supported in a migration.",
    hint: "Write the rows as INSERTs, as pg_dump --inserts does.",
  });
}

export function statementsOf(script: string, file: string): Statement[] {
  const statements: Statement[] = [];
  let start: { readonly at: number; readonly line: number } | undefined;
  let words: string[] = [];
  let previous = "";
  // A rule's actions stand in brackets, and a function's body between BEGIN ATOMIC and END.
  let brackets = 0;
  let blocks = 0;
  const finish = (end: number): void => {
    if (!start) return;
    statements.push({ sql: script.slice(start.at, end), line: start.line, words: words.join(" ") });
    checkRunnable(statements.at(-1)!, file);
    start = undefined;
    words = [];
  };
  for (const { token, at, line } of tokensOf(script, file)) {
    const word = token.toUpperCase();
    if (token === ";" && brackets <= 0 && blocks === 0) {
      finish(at);
      continue;
    }
    if (token === "\\")
      throw new Problem("MIGRATION_INVALID", {
        at: { file, line },
        message: "A line that starts with \\ is a command of psql, and no SQL.",
        hint: "Delete it.",
      });
    start ??= { at, line };
    if (/^\p{L}/u.test(word) && words.length < KEPT_WORDS) words.push(word);
    if (token === "(") brackets++;
    else if (token === ")") brackets--;
    else if ((previous === "BEGIN" && word === "ATOMIC") || (blocks > 0 && word === "CASE")) blocks++;
    else if (blocks > 0 && word === "END") blocks--;
    previous = word;
  }
  finish(script.length);
  return statements;
}
