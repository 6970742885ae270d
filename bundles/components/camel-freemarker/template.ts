// Reads a template's text, tags and header, and compiles it into one function.
import type { Place } from "caravanserai";
import { memoize, type Source } from "caravanserai/internal";
import { CONTROL } from "./directives/control.ts";
import { DEFINITIONS, readCall } from "./directives/definitions.ts";
import { OUTPUT, readPrint, textPart } from "./directives/output.ts";
import { ExpressionReader, snakeCase } from "./expressions.ts";
import type { Guard } from "./guard.ts";
import { formatOfFile, outputFormat } from "./markup.ts";
import { queriesFor, type Prefixes } from "./nodes.ts";
import { inSequence, partOf, type Files, type Part, type Setting, type Tag } from "./parts.ts";
import { Run, type Macro, type Render, type Template } from "./run.ts";
import { Scanner } from "./scanner.ts";
import { asBoolean, asEntries, asString } from "./values.ts";
import { stripWhiteSpace } from "./white-space.ts";

const DIRECTIVES = new Map<string, (tag: Tag) => Part>(Object.entries({ ...CONTROL, ...DEFINITIONS, ...OUTPUT }));
const TEXT = /[^]+?(?=[$#]\{|<\/?@|<\/?#[a-zA-Z]|<#--|$)/y;
const OPENING = /([$#])\{|<(\/?)#([a-zA-Z]+)|<#--|<@|<\/@[^\s>]*/y;
const HEADER_KEYS = [
  "output_format",
  "auto_esc",
  "strip_whitespace",
  "ns_prefixes",
  "encoding",
  "attributes",
  "strict_syntax",
];

function nameOf([opening, sign, slash, directive]: RegExpExecArray): string {
  if (directive !== undefined) return slash + directive.toLowerCase();
  if (sign !== undefined) return sign === "$" ? "print" : "#{";
  if (opening === "<#--") return "comment";
  return opening === "<@" ? "@" : "/@";
}

/** What a template has in common with the files that it includes. */
type Shared = Pick<Setting, "guard" | "literals">;

class TemplateReader {
  readonly #scanner: Scanner;
  readonly #files: Files;
  readonly #shared: Shared;
  readonly #macros: Macro[] = [];

  constructor(scanner: Scanner, files: Files, shared: Shared) {
    this.#shared = shared;
    this.#scanner = scanner;
    this.#files = files;
  }

  read(file: string): Template {
    const scanner = this.#scanner;
    if (scanner.sees(/\[#ftl\b/y)) scanner.refuse("Tags in square brackets are not built.", 0, "Write <#…> for [#…].");
    const [setting, strips] = scanner.checking(0, () => this.#header(file));
    const [children] = this.#content([], setting);
    const root: Part = { name: "template", start: 0, end: scanner.position, children, build: inSequence };
    stripWhiteSpace(root, scanner.text, strips);
    return { render: inSequence(root), macros: this.#macros };
  }

  #header(file: string): [setting: Setting, strips: boolean] {
    const scanner = this.#scanner;
    const plain = {
      ...this.#shared,
      format: formatOfFile(file),
      autoEscapes: false,
      queryFor: queriesFor({}),
      escapes: [],
      within: [],
    };
    const header = new Map<string, unknown>();
    if (scanner.takeHere(/\s*<#ftl\b/y)) {
      const expressions = new ExpressionReader(scanner, plain, true);
      while (!scanner.take(/\/?>(?:[ \t]*(?:\r\n?|\n))?/y)) {
        const key = snakeCase(expressions.name());
        scanner.expect(/=/y, '"="');
        header.set(key, expressions.expression().read(new Run(() => undefined)));
        if (!HEADER_KEYS.includes(key)) throw new Error(`#ftl cannot take ${key}`);
      }
    }
    if (header.get("strict_syntax") === false) throw new Error("Tags without # are not built");
    const format = header.has("output_format") ? outputFormat(asString(header.get("output_format"))) : plain.format;
    const prefixes = Object.fromEntries(asEntries(header.get("ns_prefixes") ?? {}) as [string, string][]) as Prefixes;
    const autoEscapes = format.escape !== undefined && asBoolean(header.get("auto_esc") ?? true);
    const strips = asBoolean(header.get("strip_whitespace") ?? true);
    return [{ ...plain, format, autoEscapes, queryFor: queriesFor(prefixes) }, strips];
  }

  #tag(name: string, start: number, setting: Setting): Tag {
    const scanner = this.#scanner;
    return {
      name,
      start,
      scanner,
      setting,
      expressions: new ExpressionReader(scanner, setting, true),
      macros: this.#macros,
      files: this.#files,
      close: () => scanner.expect(/\/?>/y, '">"')[0] === "/>",
      content: (ends, changed) => {
        const [children, end] = this.#content(ends, { ...setting, within: [...setting.within, name], ...changed });
        return [children, end ?? scanner.refuse(`${name === "@" ? "The call" : `#${name}`} is not closed.`, start)];
      },
    };
  }

  #content(ends: readonly string[], setting: Setting): [children: Part[], end?: Tag] {
    const scanner = this.#scanner;
    const parts: Part[] = [];
    while (scanner.position < scanner.text.length) {
      const start = scanner.position;
      const opening = scanner.takeHere(OPENING);
      const tag = opening && this.#tag(nameOf(opening), start, setting);
      if (tag && ends.includes(tag.name)) return [parts, tag];
      parts.push(tag ? this.#part(tag, opening[0]) : textPart(scanner.takeHere(TEXT)![0], start));
    }
    return [parts];
  }

  #part(tag: Tag, opening: string): Part {
    const scanner: Scanner = this.#scanner;
    const { name, start } = tag;
    if (name === "print") return readPrint(tag);
    if (name === "@") return readCall(tag);
    if (name === "#{") scanner.refuse("#{…} is not built.", start, 'Write ${…?string("0.00")}.');
    if (name === "comment") {
      if (!scanner.takeHere(/[^]*?-->/y)) scanner.refuse("The comment is not closed.", start);
      return partOf(tag, () => () => undefined);
    }
    const read = DIRECTIVES.get(name);
    if (read) return read(tag);
    if (/^(?:\/.*|else|elseif|case|on|default|recover|ftl)$/.test(name))
      scanner.refuse(`${opening}> has no place here.`, start);
    return scanner.refuse(
      `#${name} is not among the directives here.`,
      start,
      `There are ${[...DIRECTIVES.keys()].join(", ")}.`,
    );
  }
}

/** Gives the text for the variables that `model` knows. `model` may add to `own` the texts that are markup or JSON. */
export type Fill = (model: (name: string, own: Set<string>) => unknown, documentFor?: Run["documentFor"]) => string;

/** `open` finds a file that the file `from` includes. The template's first character stands `at`. */
export function compileFreeMarker(
  text: string,
  at: Place,
  open: (name: string, from: string) => Source,
  guard?: Guard,
): Fill {
  const shared = { guard, literals: new Set<string>() };
  const byFile = new Map<string, Template>();

  function compile(written: string, start: Place): Template {
    // It is known before it is read, since a file may include itself.
    const template: { macros: readonly Macro[]; render: Render } = { macros: [], render: () => undefined };
    byFile.set(start.file, template);
    const source = memoize((name) => open(name, start.file), 100);
    const files: Files = {
      source,
      template: (name) => byFile.get(source(name).file) ?? compile(source(name).text, { file: source(name).file }),
    };
    try {
      return Object.assign(template, new TemplateReader(new Scanner(written, start), files, shared).read(start.file));
    } catch (error) {
      byFile.delete(start.file);
      throw error;
    }
  }

  const main = compile(text, at);
  return (model, documentFor) => {
    const run: Run = new Run((name) => model(name, run.captured), documentFor);
    run.guard = guard;
    run.position = guard?.start ?? "";
    run.include(main);
    return run.out;
  };
}
