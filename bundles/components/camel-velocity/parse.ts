// Reads a template. As in Velocity 2, a line that holds only a directive leaves nothing in the output.
import type { Place } from "caravanserai";
import type { Macro, Part, Template, Value } from "./syntax.ts";
import { ARGUMENTS_START, ValueReader } from "./value-reader.ts";

/** A run of parts, with the directive that ended it; none at the end of the text. */
interface Block {
  readonly parts: Part[];
  readonly ending: string | undefined;
}

const DIRECTIVE = /(\\*)#(?:\{(@?\w+)\}|(@?[A-Za-z_]\w*))/y;
const COMMENT = /##.*(?:\r?\n|\r|$)|#\*[^]*?\*#/y;
const RAW_TEXT = /#\[\[([^]*?)\]\]#/y;
const INDENTATION = /[ \t]*/y;
const REST_OF_LINE = /[ \t]*(?:\r?\n|\r)/y;
/** Up to the next mark or line. */
const TEXT = /[^$#\\\n]*\n|[^$#\\\n]+|[^]/y;
const ENDINGS = ["end", "else", "elseif"];
const BUILT_IN = [
  ...ENDINGS,
  "set",
  "if",
  "foreach",
  "macro",
  "define",
  "parse",
  "include",
  "break",
  "stop",
  "evaluate",
];
const ALWAYS: Value = { type: "constant", value: true };

class TemplateReader extends ValueReader {
  readonly #macros: Map<string, Macro>;
  /** Whether nothing of the present line has been read. */
  #atLineStart = true;

  constructor(text: string, start: Place, macros: Map<string, Macro>) {
    super(text, start);
    this.#macros = macros;
  }

  whole(): Part[] {
    const { parts, ending } = this.#block();
    if (ending !== undefined) this.refuse(`#${ending} belongs to no #if or #foreach.`);
    return parts;
  }

  protected interpolate(text: string): Part[] {
    return new TemplateReader(text, this.place(), this.#macros).whole();
  }

  #block(): Block {
    const parts: Part[] = [];
    while (this.position < this.text.length) {
      const start = this.position;
      const startsLine = this.#atLineStart;
      this.#atLineStart = false;
      const indentation = startsLine ? this.take(INDENTATION)![0] : "";
      const [, backslashes, braced, bare] = this.take(DIRECTIVE) ?? [];
      const name = braced ?? bare;
      if (name === undefined || backslashes !== "") {
        this.position = start + indentation.length;
        addPart(parts, { type: "text", text: indentation });
        addPart(parts, name === undefined ? this.#content() : this.#escaped(name, backslashes!.length));
      } else if (ENDINGS.includes(name)) {
        return { parts, ending: name };
      } else {
        addPart(
          parts,
          this.nested(() => this.#directive(name, start, startsLine)),
        );
      }
    }
    return { parts, ending: undefined };
  }

  /** Before a directive, two backslashes stand for one, and a last odd one makes it text. */
  #escaped(name: string, backslashes: number): Part {
    if (!BUILT_IN.includes(name) && !this.#macros.has(name)) return { type: "text", text: this.take(DIRECTIVE)![0] };
    this.position += backslashes;
    const literal = backslashes % 2 === 1 ? this.take(DIRECTIVE)![0] : "";
    return { type: "text", text: "\\".repeat(backslashes >> 1) + literal };
  }

  #content(): Part {
    const comment = this.take(COMMENT)?.[0];
    if (comment !== undefined) {
      this.#atLineStart = comment.startsWith("##");
      return { type: "text", text: "" };
    }
    const raw = this.take(RAW_TEXT)?.[1];
    if (raw !== undefined) return { type: "text", text: raw };
    const backslashes = this.take(/\\*/y)![0];
    const reference = this.reference();
    if (reference) return { type: "print", reference, backslashes: backslashes.length };
    const text = backslashes || (this.take(TEXT)?.[0] ?? "");
    this.#atLineStart = text.endsWith("\n");
    return { type: "text", text };
  }

  #endLine(): void {
    this.#atLineStart = this.take(REST_OF_LINE) !== null;
  }

  #inParentheses<T>(read: () => T): T {
    this.expect("(");
    const inside = read();
    this.expect(")");
    return inside;
  }

  /** What follows an opening directive, up to one of `endings`. */
  #body(name: string, start: number, ...endings: string[]): Block {
    this.#endLine();
    const block = this.#block();
    if (block.ending === undefined) this.refuse(`This #${name} has no #end.`, start);
    if (block.ending !== "end" && !endings.includes(block.ending)) this.refuse(`#${block.ending} cannot stand here.`);
    return block;
  }

  #directive(name: string, start: number, startsLine: boolean): Part {
    const part = this.#read(name, start);
    if (startsLine) this.#endLine();
    else this.#atLineStart = false;
    return part.type === "call" ? { ...part, written: this.text.slice(start, this.position) } : part;
  }

  #read(name: string, start: number): Part {
    switch (name) {
      case "set":
        return this.#inParentheses(() => {
          const target = this.variable();
          this.expect("=");
          return { type: "set", target, value: this.value() };
        });
      case "if":
        return this.#if(start);
      case "foreach":
        return this.#foreach(start);
      case "macro":
        return this.#macro(start);
      case "define": {
        const variable = this.#inParentheses(() => this.variable());
        return { type: "define", name: variable.name, body: this.#body(name, start).parts };
      }
      case "evaluate":
        return this.refuse(
          "#evaluate is not supported: what a message holds is never run as code.",
          start,
          "Use #parse or a macro.",
        );
      default:
        return this.#call(name, start);
    }
  }

  #if(start: number): Part {
    const branches: { test: Value; body: Part[] }[] = [];
    for (let opening: string | undefined = "if"; opening !== "end";) {
      const isLast: boolean = opening === "else";
      const test = isLast ? ALWAYS : this.#inParentheses(() => this.value());
      const { parts, ending }: Block = this.#body("if", start, ...(isLast ? [] : ENDINGS));
      branches.push({ test, body: parts });
      opening = ending;
    }
    return { type: "if", branches };
  }

  #foreach(start: number): Part {
    const { name, items } = this.#inParentheses(() => {
      const variable = this.variable();
      this.expect("in");
      return { name: variable.name, items: this.value() };
    });
    const { parts, ending } = this.#body("foreach", start, "else");
    const otherwise = ending === "else" ? this.#body("foreach", start).parts : [];
    return { type: "foreach", name, items, body: parts, otherwise };
  }

  #macro(start: number): Part {
    this.expect("(");
    const name = this.take(/\s*(\w+)/y)?.[1] ?? this.refuse("A macro's name is expected here.");
    const parameters: Macro["parameters"][number][] = [];
    while (!this.accept(")")) {
      this.accept(",");
      parameters.push({ name: this.variable().name, fallback: this.accept("=") ? this.operand() : undefined });
    }
    const { parts } = this.#body("macro", start);
    if (!this.#macros.has(name)) this.#macros.set(name, { parameters, body: parts });
    return { type: "text", text: "" };
  }

  #call(written: string, start: number): Part {
    const at = this.place(start);
    const name = written.replace("@", "");
    const afterName = this.position;
    this.take(INDENTATION);
    const hasArguments = this.take(ARGUMENTS_START) !== null;
    if (!hasArguments) this.position = afterName;
    const args: Value[] = [];
    while (hasArguments && !this.accept(")")) {
      this.accept(",");
      args.push(this.operand());
    }
    const body = written === name || !hasArguments ? undefined : this.#body(written, start).parts;
    return { type: "call", name, args, body, written: "", at };
  }
}

function addPart(parts: Part[], part: Part): void {
  const last = parts.at(-1);
  if (part.type !== "text") parts.push(part);
  else if (last?.type === "text") parts[parts.length - 1] = { type: "text", text: last.text + part.text };
  else if (part.text !== "") parts.push(part);
}

/** Throws `TEMPLATE_INVALID`, with the place. */
export function parseTemplate(text: string, file: string): Template {
  const macros = new Map<string, Macro>();
  return { parts: new TemplateReader(text, { file }, macros).whole(), macros };
}
