// Cuts a script into words, numbers, strings and signs.
import { Refusal, unsupported } from "./tree.ts";

export interface Token {
  readonly kind: "word" | "number" | "string" | "sign" | "end";
  /** Empty for a string, whose content is in `parts`. */
  readonly text: string;
  readonly at: number;
  readonly startsLine: boolean;
  /** A string's text, and the tokens of each `${…}` in it. */
  readonly parts?: readonly (string | Token[])[];
}

const BLANKS = /(?:\s|\\\r?\n|\/\/.*|\/\*[^]*?\*\/|^#!.*)*/y;
const WORD = /[\p{L}_$][\p{L}\p{N}_$]*/uy;
const WORD_IN_STRING = /[\p{L}_][\p{L}\p{N}_]*/uy;
const NUMBER = /0x[\da-f_]+[lig]?|0b[01_]+[lig]?|(?:\d[\d_]*(?:\.\d[\d_]*)?|(?<!\.)\.\d+)(?:e[+-]?\d+)?[ligdf]?/iy;
const SIGN =
  /!in(?:stanceof)?\b|>>>=?|<=>|==[=~]|!==|<?\.\.<?|\*\*=?|<<=?|>>=?|\?[.:=[]|\*\.|\.[&@]|->|::|=~|\+\+|--|&&|\|\||[-+*/%&|^<>=!]=?|[()[\]{},;:.?~@]/y;
const QUOTE = /'''|"""|['"]/y;
const ESCAPE = /\\(?:u([\da-fA-F]{4})|([0-3][0-7]{0,2}|[4-7][0-7]?)|\r?\n|([btnfrs"'\\$]))/y;
const ESCAPED: Readonly<Record<string, string>> = { b: "\b", t: "\t", n: "\n", f: "\f", r: "\r", s: " " };
const BEFORE_VALUE = new Set(["return", "case", "in", "assert", "else", "throw"]);
const AFTER_VALUE = new Set([")", "]", "}", "++", "--"]);

/** Behind a value a slash divides. Anywhere else it starts a string. */
function endsValue(token: Token | undefined): boolean {
  if (token === undefined) return false;
  if (token.kind === "sign") return AFTER_VALUE.has(token.text);
  return !BEFORE_VALUE.has(token.text);
}

class Scanner {
  readonly #text: string;
  #position = 0;

  constructor(text: string) {
    this.#text = text;
  }

  /** Up to the end of the text or, within a string, up to the brace that closes `${`. */
  tokens(isInString: boolean): Token[] {
    const tokens: Token[] = [];
    let depth = 0;
    for (;;) {
      const token = this.#next(tokens.at(-1));
      if (token.kind === "end" && isInString) throw new Refusal('a "${" is not closed', token.at);
      if (token.text === "{") depth++;
      if (token.text === "}") depth--;
      if (token.kind === "end" || (isInString && depth < 0)) return [...tokens, { ...token, kind: "end", text: "" }];
      tokens.push(token);
    }
  }

  #take(shape: RegExp): RegExpExecArray | null {
    shape.lastIndex = this.#position;
    const found = shape.exec(this.#text);
    if (found) this.#position += found[0].length;
    return found;
  }

  #skip(text: string): boolean {
    const isThere = this.#text.startsWith(text, this.#position);
    if (isThere) this.#position += text.length;
    return isThere;
  }

  #next(previous: Token | undefined): Token {
    const startsLine = /(?<!\\\r?)\n/.test(this.#take(BLANKS)![0]);
    const at = this.#position;
    if (at === this.#text.length) return { kind: "end", text: "", at, startsLine };
    if (this.#skip("$/")) throw unsupported("a string between $/ and /$", at);
    const isSlashy = (startsLine || !endsValue(previous)) && this.#skip("/");
    const quote = isSlashy ? "/" : this.#take(QUOTE)?.[0];
    if (quote) return { kind: "string", text: "", at, startsLine, parts: this.#string(quote, at) };
    const number = this.#take(NUMBER);
    if (number) return { kind: "number", text: number[0], at, startsLine };
    const word = this.#take(WORD);
    if (word) return { kind: "word", text: word[0], at, startsLine };
    const sign = this.#take(SIGN);
    if (sign) return { kind: "sign", text: sign[0], at, startsLine };
    throw new Refusal(`"${this.#text[at]}" is not expected`, at);
  }

  #string(quote: string, start: number): (string | Token[])[] {
    const parts: (string | Token[])[] = [];
    let text = "";
    while (!this.#skip(quote)) {
      const character = this.#text[this.#position];
      if (character === undefined || (character === "\n" && (quote === "'" || quote === '"')))
        throw new Refusal("a string is not closed", start);
      const inner = character === "$" && !quote.startsWith("'") ? this.#placeholder(quote) : undefined;
      if (inner) {
        parts.push(text, inner);
        text = "";
      } else text += this.#character(quote);
    }
    return [...parts, text];
  }

  #character(quote: string): string {
    if (this.#skip("\r\n")) return "\n";
    if (quote === "/" && this.#skip("\\/")) return "/";
    if (quote === "/" || this.#text[this.#position] !== "\\") return this.#text[this.#position++]!;
    const found = this.#take(ESCAPE);
    if (!found) throw new Refusal("a backslash in quotes must be doubled", this.#position);
    const [, unicode, octal, letter = ""] = found;
    if (unicode) return String.fromCharCode(Number.parseInt(unicode, 16));
    if (octal) return String.fromCharCode(Number.parseInt(octal, 8));
    return ESCAPED[letter] ?? letter;
  }

  /** `${…}` or `$a.b`. Between slashes any other `$` stands for itself. */
  #placeholder(quote: string): Token[] | undefined {
    if (this.#skip("${")) return this.tokens(true);
    const start = this.#position;
    const tokens: Token[] = [];
    while (this.#skip(tokens.length === 0 ? "$" : ".")) {
      const at = this.#position;
      const word = this.#take(WORD_IN_STRING)?.[0];
      if (word === undefined) {
        this.#position--;
        break;
      }
      if (tokens.length > 0) tokens.push({ kind: "sign", text: ".", at: at - 1, startsLine: false });
      tokens.push({ kind: "word", text: word, at, startsLine: false });
    }
    if (tokens.length > 0) return [...tokens, { kind: "end", text: "", at: this.#position, startsLine: false }];
    if (quote === "/") return undefined;
    throw new Refusal('a "$" in double quotes needs a name after it, or a backslash before it', start);
  }
}

export function tokensOf(text: string): Token[] {
  return new Scanner(text).tokens(false);
}
