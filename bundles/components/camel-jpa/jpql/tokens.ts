import { Problem } from "caravanserai";

export interface Token {
  readonly kind: "word" | "text" | "number" | "parameter" | "sign" | "end";
  readonly written: string;
  /** Keywords are known in any letter case. */
  readonly lower: string;
  readonly offset: number;
}

const TOKEN =
  /\s*(?:(?<word>[\p{L}_$][\p{L}\d_$]*)|(?<text>'(?:[^']|'')*')|(?<number>\d+(?:\.\d+)?(?:e[+-]?\d+)?(?:bd|bi|[ldf])?)|(?<parameter>:[\p{L}_]\w*|\?\d+)|(?<sign><>|!=|<=|>=|\|\||\S)|$)/iuy;
const KINDS = ["word", "text", "number", "parameter", "sign"] as const;

export function queryProblem(query: string, offset: number, fault: string, hint?: string): Problem {
  const rest = query.slice(offset).replaceAll(/\s+/g, " ").slice(0, 30);
  const place = rest === "" ? "At the end of the query" : `At character ${offset + 1} of the query, "${rest}"`;
  return new Problem("SQL_INVALID", { message: `${place}: ${fault}.`, hint });
}

export const USE_SQL = "Write it in SQL, as a nativeQuery.";

export class Tokens {
  readonly #query: string;
  readonly #all: Token[] = [];
  #next = 0;

  constructor(query: string) {
    this.#query = query;
    TOKEN.lastIndex = 0;
    while (this.#all.at(-1)?.kind !== "end") {
      const groups = TOKEN.exec(query)!.groups!;
      const kind = KINDS.find((candidate) => groups[candidate] !== undefined) ?? "end";
      const written = groups[kind] ?? "";
      this.#all.push({ kind, written, lower: written.toLowerCase(), offset: TOKEN.lastIndex - written.length });
    }
  }

  peek(ahead = 0): Token {
    return this.#all[this.#next + ahead] ?? this.#all.at(-1)!;
  }

  take(): Token {
    const token = this.peek();
    this.#next++;
    return token;
  }

  /** Takes these words or signs if they all come next. */
  accept(...words: string[]): boolean {
    const matches = words.every((word, ahead) => this.peek(ahead).lower === word);
    if (matches) this.#next += words.length;
    return matches;
  }

  acceptOneOf(words: readonly string[]): string | undefined {
    return words.find((word) => this.accept(word));
  }

  expect(word: string): void {
    if (!this.accept(word))
      throw this.problem(`"${word}" is expected`, `If that is Hibernate's own syntax: ${USE_SQL}`);
  }

  /** Names with dots between them. */
  names(): string[] {
    const names: string[] = [];
    do {
      if (this.peek().kind !== "word") throw this.problem("a name is expected");
      names.push(this.take().written);
    } while (this.accept("."));
    return names;
  }

  list<T>(item: () => T): T[] {
    const items = [item()];
    while (this.accept(",")) items.push(item());
    return items;
  }

  problem(fault: string, hint?: string, offset = this.peek().offset): Problem {
    return queryProblem(this.#query, offset, fault, hint);
  }
}
