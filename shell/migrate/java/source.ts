// Reads the signatures of a Java source file. It follows brackets only, which is all that a signature needs.
import { simpleNameOf, type Annotation, type Method, type Outline, type Parameter } from "./outline.ts";

const COMMENT_OR_TEXT = /\/\*[^]*?\*\/|\/\/.*|"""[^]*?"""|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'/g;
const MODIFIERS = /\b(?:public|protected|private|static|final|abstract|default|synchronized|native|strictfp)\b/g;
const CLOSERS: Readonly<Record<string, string>> = { "(": ")", "{": "}", "<": ">" };

const blank = (text: string): string => text.replaceAll(/[^\n]/g, " ");

class JavaSource {
  readonly #text: string;
  /** The same length, without comments, texts and annotations. */
  readonly code: string;
  readonly #annotations: (Annotation & { readonly at: number })[] = [];

  constructor(text: string) {
    this.#text = text;
    this.code = text.replaceAll(COMMENT_OR_TEXT, blank);
    let code = "";
    for (const { 0: whole, 1: name, index: at } of this.code.matchAll(/@(?!interface\b)([\w.]+)\s*/g)) {
      if (at < code.length) continue;
      const opening = at + whole.length;
      const end = this.code[opening] === "(" ? this.closing(opening) + 1 : opening;
      this.#annotations.push({ name: simpleNameOf(name!), text: text.slice(opening, end).slice(1, -1), at });
      code += this.code.slice(code.length, at) + blank(this.code.slice(at, end));
    }
    this.code = code + this.code.slice(code.length);
  }

  /** Where the bracket at this place is closed. */
  closing(opening: number): number {
    const opener = this.code[opening]!;
    let depth = 0;
    for (let at = opening; at < this.code.length; at++) {
      if (this.code[at] === opener) depth++;
      if (this.code[at] === CLOSERS[opener]) depth--;
      if (depth === 0) return at;
    }
    return this.code.length;
  }

  annotationsIn(start: number, end: number): Annotation[] {
    return this.#annotations.filter(({ at }) => at >= start && at < end).map(({ name, text }) => ({ name, text }));
  }

  lineAt(at: number): number {
    return this.#text.slice(0, at).split("\n").length;
  }

  parameters(start: number, end: number): Parameter[] {
    const parameters: Parameter[] = [];
    let from = start;
    for (let at = start; at <= end; at++) {
      if (this.code[at] === "<") at = this.closing(at);
      if (at < end && this.code[at] !== ",") continue;
      const [, type, name, brackets] =
        /^(.*\W)([\w$]+)\s*(\[\])?$/s.exec(this.code.slice(from, at).replace(MODIFIERS, "").trim()) ?? [];
      if (name)
        parameters.push({
          name,
          type: type!.replaceAll(/\s/g, "") + (brackets ?? ""),
          annotations: this.annotationsIn(from, at),
        });
      from = at + 1;
    }
    return parameters;
  }

  /** Nothing if what stands there is a field, a nested class, or not public. */
  method(start: number, end: number, className: string, isInterface: boolean): Method | undefined {
    const head = this.code.slice(start, end);
    const [, before, name] = /^([^=(]*?)([\w$]+)\s*\(/.exec(head) ?? [];
    if (name === undefined || /\b(?:class|interface|enum|record|private)\b/.test(before!)) return undefined;
    if (!isInterface && !/\bpublic\b/.test(before!)) return undefined;
    const opening = start + head.indexOf("(");
    return {
      name: name === className ? "constructor" : name,
      parameters: this.parameters(opening + 1, this.closing(opening)),
      returns: before!
        .replace(MODIFIERS, "")
        .trim()
        .replace(/^<.*?>\s/, "")
        .replaceAll(/\s/g, ""),
      isStatic: /\bstatic\b/.test(before!),
      annotations: this.annotationsIn(start, opening),
      line: this.lineAt(opening),
    };
  }
}

export function packageOf(text: string): string | undefined {
  return /^\s*package\s+([\w.]+)/m.exec(text.replaceAll(COMMENT_OR_TEXT, blank))?.[1];
}

/** Of the class of this simple name, which may be nested. */
export function outlineOfSource(text: string, className: string): Outline | undefined {
  const source = new JavaSource(text);
  const { code } = source;
  const declaration = new RegExp(String.raw`(?<![.\w])(class|interface|enum|record)\s+${className}\b([^{;]*)\{`).exec(
    code,
  );
  if (!declaration) return undefined;
  const { 0: whole, 1: kind, 2: heritage, index } = declaration;
  const isInterface = kind === "interface";
  const end = source.closing(index + whole.length - 1);
  const methods: Method[] = [];
  let start = index + whole.length;
  for (let at = start; at < end; at++) {
    if (code[at] === "(") at = source.closing(at);
    if (code[at] !== "{" && code[at] !== ";") continue;
    const method = source.method(start, at, className, isInterface);
    if (method) methods.push(method);
    if (code[at] === "{") at = source.closing(at);
    start = at + 1;
  }
  const names = heritage!.replaceAll(/<.*?>+|\(.*\)/gs, "").match(/[\w.]+/g) ?? [];
  const previousEnd = Math.max(...[";", "{", "}"].map((mark) => code.lastIndexOf(mark, index)));
  return {
    isInterface,
    supertypes: names.filter((name) => name !== "extends" && name !== "implements"),
    annotations: source.annotationsIn(previousEnd + 1, index),
    methods,
    line: source.lineAt(index),
  };
}
