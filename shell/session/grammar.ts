import { Problem } from "../../core/api/index.ts";

/** `{ … }`. It is parsed when it is first run, so that Karaf's scripts may define some that could not run here. */
export interface Closure {
  /** With its braces. */
  readonly text: string;
  script(): Script;
}

export type Piece =
  | string
  | { readonly variable: string; readonly quoted?: boolean }
  | { readonly script: Script }
  | { readonly closure: Closure }
  | { readonly list: readonly Word[] }
  | { readonly expression: string };
export type Word = readonly Piece[];

export interface Pipeline {
  /** Runs only if what came before succeeded (`&&`) or failed (`||`). */
  readonly condition?: "&&" | "||";
  /** Set for `name = value`; the one stage then holds the value. */
  readonly assigns?: string;
  readonly stages: readonly (readonly Word[])[];
  readonly from?: Word;
  readonly to?: { readonly file: Word; readonly append: boolean };
  readonly line: number;
}

export type Script = readonly Pipeline[];

export const MAX_NESTING = 20;
export const LINE_BREAK = /\r\n?|\n/;
const BLANKS = /(?:[ \t\uFEFF\u00A0]|\\(?:\r\n?|\n))*(?:#[^\r\n]*)?/y;
const WORD_END = /[ \t\r\n\u00A0;|<>)]|&&|$/y;
const PLAIN = /[^ \t\r\n\u00A0;|<>()&'"\\$]+/y;
// A dot ends a name, as in `$name.xml`, unless the name is one of the container's own.
const VARIABLE = /\$(?:\{([^{}\n]*)\}|((?:karaf|serai)\.[a-z]+|[A-Za-z_]\w*|\d+))/y;
const ASSIGNMENT = /([A-Za-z_]\w*|[A-Za-z_][\w:.-]*(?=[ \t]*=[ \t]*\{\s))[ \t]*=/y;
/** Only these take closures and lists. Anywhere else braces and square brackets are text, as in JSON. */
export const TAKES_CLOSURES = /^(?:shell:)?(if|each|while|until|not|alias|watch)$/i;
const CLOSURE_TOKEN = /\\[^]|'[^']*'|"(?:\\[^]|[^"\\])*"|(?<=\s)#[^\r\n]*|[^]/y;
const LIST_ITEM_END = /[\s\]]|$/y;
const PLAIN_ITEM = /[^\s\]'"\\$]+/y;
/** `x = [0-9]+` is text. */
const ASSIGNED_LIST = /\[[^\]\r\n]*\](?=[\s;]|$)/y;
// Karaf's `(scope:name …)`. Any other bracket is text, so that LDAP filters need no quotes.
const BRACKETED_COMMAND = /\((?=[a-z][\w-]*:[a-z][\w-]*[ \t)])/iy;

/** With `onMistake`, a line that cannot be read is passed over. */
export function parse(source: string, file = "input", onMistake?: (error: unknown) => void): Script {
  return new Reader(source, file).script(0, onMistake);
}

/** Writes a word so that the grammar reads it back unchanged. */
export function quote(word: string): string {
  return /^[\w@%+:,./*^~[\]-][\w@%+:,./*^~[\]=-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

class Reader {
  readonly #source: string;
  readonly #file: string;
  #offset = 0;
  #line = 1;
  #linesCountedTo = 0;

  /** With `start` and `end`, it reads that part. */
  constructor(source: string, file: string, start = 0, end = source.length) {
    this.#offset = start;
    this.#source = source.slice(0, end);
    this.#file = file;
  }

  /** Reads to the end, or when nested to the closing bracket. */
  script(depth: number, onMistake?: (error: unknown) => void): Script {
    const opened = this.#offset - 1;
    if (depth > MAX_NESTING) this.#fail(`Commands are nested more than ${MAX_NESTING} deep.`);
    const pipelines: Pipeline[] = [];
    for (;;) {
      this.#take(BLANKS);
      // Karaf 2's scripts have comments as in Java.
      if (this.#take(/[;\r\n]|\/\/[^\r\n]*|\/\*[^]*?\*\//y)) continue;
      if (this.#offset === this.#source.length)
        return depth === 0 ? pipelines : this.#fail('This "(" is never closed.', opened);
      if (depth > 0 && this.#take(/\)/y)) return pipelines;
      try {
        pipelines.push(...this.#chain(depth));
      } catch (error) {
        if (!onMistake) throw error;
        onMistake(error);
        this.#take(/[^\r\n]*/y);
      }
    }
  }

  /** Pipelines with `&&` and `||` between them. */
  #chain(depth: number): Pipeline[] {
    if (this.#sees(/\)/y)) this.#fail('This ")" closes nothing.');
    const pipelines: Pipeline[] = [];
    let condition: Pipeline["condition"];
    do {
      pipelines.push(this.#pipeline(depth, condition));
      condition = this.#take(/(&&|\|\|)\s*/y)?.[1] as Pipeline["condition"];
    } while (condition);
    return pipelines;
  }

  #pipeline(depth: number, condition: Pipeline["condition"]): Pipeline {
    const line = this.#lineAt(this.#offset);
    const assigns = this.#take(ASSIGNMENT)?.[1];
    if (assigns !== undefined) {
      const value = this.#assigned(depth);
      this.#take(BLANKS);
      if (!this.#sees(/[;\r\n)]|&&|\|\||$/y))
        this.#fail("A variable takes one word. Quote a longer text, or write $(command) for a command's output.");
      return { condition, assigns, stages: [[value]], line };
    }
    const stages: Word[][] = [];
    let from: Pipeline["from"];
    let to: Pipeline["to"];
    do {
      if (to) this.#fail("Output that goes to a file cannot go into a pipe too.");
      const words: Word[] = [];
      for (;;) {
        const [name] = words[0] ?? [];
        const takesClosures = typeof name === "string" && TAKES_CLOSURES.test(name);
        const word = (takesClosures ? this.#closureOrList(depth) : undefined) ?? this.#word(depth);
        const arrow = word ? undefined : this.#take(/>>|>|</y)?.[0];
        if (word) words.push(word);
        else if (!arrow) break;
        else if (this.#sees(/&/y))
          this.#fail("Errors cannot be redirected: they end the line and go to standard error.");
        else if (arrow === "<" ? from || stages.length > 0 : to)
          this.#fail(
            `"${arrow}" may stand once, at the ${arrow === "<" ? "first" : "last"} command. Quote it to pass it as text.`,
          );
        else if (arrow === "<") from = this.#word(depth) ?? this.#fail('A file name must follow "<".');
        else
          to = { file: this.#word(depth) ?? this.#fail(`A file name must follow "${arrow}".`), append: arrow === ">>" };
      }
      stages.push(words.length > 0 ? words : this.#fail("A command is missing here."));
    } while (this.#take(/\|(?!\|)\s*/y));
    return { condition, stages, from, to, line };
  }

  #assigned(depth: number): Word {
    this.#take(BLANKS);
    const isStructured = this.#sees(/\{\s/y) || this.#sees(ASSIGNED_LIST);
    return (isStructured ? this.#closureOrList(depth) : this.#word(depth)) ?? [];
  }

  #closureOrList(depth: number): Word | undefined {
    this.#take(BLANKS);
    if (this.#sees(/\{/y)) return [{ closure: this.#closure() }];
    return this.#take(/\[/y) ? [{ list: this.#list(depth) }] : undefined;
  }

  #closure(): Closure {
    const start = this.#offset;
    let open = 0;
    do {
      const token = this.#take(CLOSURE_TOKEN)?.[0] ?? this.#fail('This "{" is never closed.', start);
      if (token === "{") open++;
      if (token === "}") open--;
    } while (open > 0);
    const end = this.#offset;
    let script: Script | undefined;
    return {
      text: this.#source.slice(start, end),
      script: () => {
        script ??= new Reader(this.#source, this.#file, start + 1, end - 1).script(0);
        return script;
      },
    };
  }

  #list(depth: number): Word[] {
    const opened = this.#offset - 1;
    const items: Word[] = [];
    while (!this.#take(/\s*\]/y)) {
      this.#take(/\s*/y);
      if (this.#offset === this.#source.length) this.#fail('This "[" is never closed.', opened);
      items.push(this.#pieces(depth, LIST_ITEM_END, PLAIN_ITEM));
    }
    return items;
  }

  #word(depth: number): Word | undefined {
    this.#take(BLANKS);
    if (this.#sees(WORD_END)) return undefined;
    if (this.#sees(/&(\s|$)/y)) this.#fail('Commands cannot run in the background. Quote "&" to pass it as text.');
    if (this.#take(/%(?=\()/y)) return [{ expression: this.#bracketed() }, ...this.#pieces(depth, WORD_END, PLAIN)];
    return this.#pieces(depth, WORD_END, PLAIN);
  }

  #pieces(depth: number, end: RegExp, plain: RegExp): Piece[] {
    const pieces: Piece[] = this.#take(BRACKETED_COMMAND) ? [{ script: this.script(depth + 1) }] : [];
    while (!this.#sees(end)) {
      const start = this.#offset;
      if (this.#take(/'/y))
        pieces.push(this.#take(/([^']*)'/y)?.[1] ?? this.#fail("This quote is never closed.", start));
      else if (this.#take(/"/y)) pieces.push(...this.#doubleQuoted(depth, start));
      else if (this.#sees(/\(/y)) pieces.push(this.#bracketed());
      else if (!this.#take(/\\(?:\r\n?|\n)/y))
        pieces.push(this.#take(plain)?.[0] ?? this.#expansion(depth, false) ?? this.#take(/\\?([^])/y)![1]!);
    }
    return pieces;
  }

  #doubleQuoted(depth: number, opened: number): Piece[] {
    const pieces: Piece[] = [];
    while (!this.#take(/"/y)) {
      // Any other backslash stays, for regular expressions.
      const piece = this.#expansion(depth, true) ?? this.#take(/\\(["\\$])/y)?.[1] ?? this.#take(/[^][^"\\$]*/y)?.[0];
      pieces.push(piece ?? this.#fail("This quote is never closed.", opened));
    }
    return pieces;
  }

  #expansion(depth: number, quoted: boolean): Piece | undefined {
    if (this.#take(/\$\(/y)) return { script: this.script(depth + 1) };
    const match = this.#take(VARIABLE);
    return match && { variable: match[1] ?? match[2]!, quoted };
  }

  #bracketed(): string {
    const start = this.#offset;
    let open = 0;
    do {
      const token = this.#take(/\\.|./y)?.[0] ?? this.#fail('This "(" is never closed.', start);
      if (token === "(") open++;
      if (token === ")") open--;
    } while (open > 0);
    return this.#source.slice(start, this.#offset);
  }

  #sees(pattern: RegExp): boolean {
    pattern.lastIndex = this.#offset;
    return pattern.test(this.#source);
  }

  #take(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.#offset;
    const match = pattern.exec(this.#source) ?? undefined;
    if (match) this.#offset = pattern.lastIndex;
    return match;
  }

  #lineAt(offset: number): number {
    this.#line += this.#source.slice(this.#linesCountedTo, offset).split(LINE_BREAK).length - 1;
    this.#linesCountedTo = offset;
    return this.#line;
  }

  #fail(message: string, offset = this.#offset): never {
    const lines = this.#source.slice(0, offset).split(LINE_BREAK);
    throw new Problem("SHELL_SYNTAX", {
      at: { file: this.#file, line: lines.length, column: lines.at(-1)!.length + 1 },
      message,
    });
  }
}
