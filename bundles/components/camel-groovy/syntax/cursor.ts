// A place among the tokens, and the names of types, which can be told from expressions only by trying.
import type { Token } from "./tokens.ts";
import { Refusal, type TypeName } from "./tree.ts";

export const KEYWORDS: ReadonlySet<string> = new Set(
  `as assert break case catch class continue def default do else enum finally for if import in instanceof interface new
  return switch throw throws trait try while`.split(/\s+/),
);
const TYPE_NAME = /(?:^|\.)\p{Lu}[^.]*$|^(?:int|long|short|byte|double|float|boolean|char|void)$/u;
const IN_TYPE_ARGUMENTS = /^(?:[\w$]+|[,.?[\]<]|>+)$/;
const MAX_DEPTH = 200;

export class Cursor {
  readonly source: string;
  /** Shared with the cursors of the strings within. */
  readonly assigned: Set<string>;
  position = 0;
  readonly #tokens: readonly Token[];
  #isInBrackets = false;
  #depth = 0;

  constructor(tokens: readonly Token[], source: string, assigned = new Set<string>()) {
    this.#tokens = tokens;
    this.source = source;
    this.assigned = assigned;
  }

  get token(): Token {
    return this.peek(0);
  }

  /** Within brackets a line end means nothing. */
  get isOnNewLine(): boolean {
    return this.token.startsLine && !this.#isInBrackets;
  }

  get isAtName(): boolean {
    return this.token.kind === "word" && !KEYWORDS.has(this.token.text);
  }

  peek(ahead: number): Token {
    return this.#tokens[this.position + ahead] ?? this.#tokens.at(-1)!;
  }

  is(...texts: string[]): boolean {
    return texts.includes(this.token.text);
  }

  next(): Token {
    const { token } = this;
    this.position++;
    return token;
  }

  take(text: string): boolean {
    const isThere = this.token.text === text;
    if (isThere) this.position++;
    return isThere;
  }

  expect(text: string): void {
    if (!this.take(text)) throw this.unexpected(`"${text}"`);
  }

  name(): string {
    if (!this.isAtName) throw this.unexpected("a name");
    return this.next().text;
  }

  unexpected(wanted: string): Refusal {
    const { kind, text, at } = this.token;
    const found = text === "" ? `the ${kind}` : `"${text}"`;
    return new Refusal(`${wanted} is expected in place of ${found}`, at);
  }

  /** Reads what the bracket or brace that was just taken encloses, and its end. */
  within<T>(closing: string, read: () => T): T {
    if (this.#depth === MAX_DEPTH) throw new Refusal(`brackets are nested more than ${MAX_DEPTH} deep`, this.token.at);
    const outer = this.#isInBrackets;
    this.#isInBrackets = closing !== "}";
    this.#depth++;
    const content = read();
    this.#depth--;
    this.#isInBrackets = outer;
    this.expect(closing);
    return content;
  }

  /** Goes back if `read` gives nothing. */
  attempt<T>(read: () => T | undefined): T | undefined {
    const start = this.position;
    const found = read();
    if (found === undefined) this.position = start;
    return found;
  }

  dottedName(): string {
    let name = this.next().text;
    while (this.is(".") && this.peek(1).kind === "word") {
      this.next();
      name += `.${this.next().text}`;
    }
    return name;
  }

  typeIfAny(): TypeName | undefined {
    return this.attempt(() => {
      if (!this.isAtName) return undefined;
      const { at } = this.token;
      let name = this.dottedName();
      if (!TYPE_NAME.test(name) || !this.#skipTypeArguments()) return undefined;
      while (this.is("[") && this.peek(1).text === "]") {
        this.position += 2;
        name += "[]";
      }
      return { name, at };
    });
  }

  type(): TypeName {
    const type = this.typeIfAny();
    if (!type) throw this.unexpected("a class");
    return type;
  }

  /** The type of a variable, parameter or method, whose name must follow on the same line. */
  typeBeforeName(): TypeName | undefined {
    return this.attempt(() => {
      const type = this.typeIfAny();
      return this.isAtName && !this.isOnNewLine ? type : undefined;
    });
  }

  #skipTypeArguments(): boolean {
    let depth = Number(this.take("<"));
    while (depth > 0) {
      const { text } = this.next();
      if (!IN_TYPE_ARGUMENTS.test(text)) return false;
      if (text === "<") depth++;
      if (text.startsWith(">")) depth -= text.length;
    }
    return depth === 0;
  }
}
