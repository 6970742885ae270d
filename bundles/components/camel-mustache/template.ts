// mustache.js reads the tags. What they stand for follows Mustache.java, which Camel's templates were written for.
import { extname } from "node:path";
import { Problem, type Place } from "caravanserai";
import { includedSource, memberReader, NO_MEMBER } from "caravanserai/camel-core";
import { messageOf, type Resolver, type Source } from "caravanserai/internal";
import { isList, isNothing, refuseStream, toText } from "caravanserai/values";

type Token = readonly [type: string, name: string, start: number, end: number, children?: readonly Token[]];

export interface Context {
  readonly read: (variable: string) => unknown;
  /** What the open sections stand for, outermost first. */
  readonly values: readonly unknown[];
  readonly partials?: number;
}

export type Fill = (context: Context) => string;

const MAX_PARTIALS = 100;
const ENTITIES: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

const SPECIAL = /[&<>"'=`\t-\r]/;
const EACH_SPECIAL = new RegExp(SPECIAL, "g");

function escape(text: string): string {
  if (!SPECIAL.test(text)) return text;
  return text.replaceAll(EACH_SPECIAL, (character) => ENTITIES[character] ?? `&#${character.charCodeAt(0)};`);
}

function compileName(name: string): (context: Context) => unknown {
  if (name === ".") return ({ values }) => values.at(-1);
  const [first, ...rest] = name.split(".");
  const readFirst = memberReader(first!);
  const readers = rest.map(memberReader);
  return (context) => {
    let value: unknown = NO_MEMBER;
    for (let index = context.values.length - 1; index >= 0 && value === NO_MEMBER; index--) {
      const holder = context.values[index];
      if (!isNothing(holder)) value = readFirst(holder);
    }
    if (value === NO_MEMBER) value = context.read(first!);
    for (const read of readers) value = isNothing(value) || value === NO_MEMBER ? null : read(value);
    return value === NO_MEMBER ? null : value;
  };
}

/** What a section is filled for. Zero counts as a value, and the text "false" does not. */
function itemsOf(value: unknown): readonly unknown[] {
  if (isList(value)) return [...value];
  refuseStream(value);
  return isNothing(value) || value === false || value === "" || value === "false" ? [] : [value];
}

export function compileTemplate(principal: Source, resolve: Resolver, parse: (text: string) => unknown): Fill {
  const byFile = new Map<string, Fill>();

  function compileFile(source: Source): void {
    // A partial may name itself.
    byFile.set(source.file, () => "");
    let tokens: readonly Token[];
    try {
      tokens = parse(source.text) as readonly Token[];
    } catch (error) {
      const [, reason, offset = "0"] = /^(.*?)(?: at (\d+))?$/s.exec(messageOf(error))!;
      throw invalid(source, Number(offset), `${reason}.`);
    }
    byFile.set(source.file, compileTokens(tokens, source));
  }

  function compilePartial(name: string, from: Source, offset: number): Fill {
    let source: Source;
    try {
      source = includedSource(extname(name) === "" ? name + extname(from.file) : name, from.file, resolve);
    } catch (error) {
      throw invalid(from, offset, `${messageOf(error)}.`);
    }
    if (!byFile.has(source.file)) compileFile(source);
    return (context) => {
      const partials = (context.partials ?? 0) + 1;
      if (partials <= MAX_PARTIALS) return byFile.get(source.file)!({ ...context, partials });
      const message = `Partials are nested more than ${MAX_PARTIALS} deep.`;
      throw new Problem("TEMPLATE_FAILED", { at: placeOf(from, offset), message });
    };
  }

  function compileToken([type, name, start, , children]: Token, source: Source): Fill {
    if (type === "text") return () => name;
    if (type === "!" || type === "=") return () => "";
    if (type === ">") return compilePartial(name, source, start);
    if (/^[<$]/.test(name)) throw invalid(source, start, "Templates cannot inherit from each other. Use partials.");
    const read = compileName(name);
    if (type === "name") return (context) => escape(toText(read(context)));
    if (type === "&") return (context) => toText(read(context));
    const fill = compileTokens(children!, source);
    if (type === "^") return (context) => (itemsOf(read(context)).length === 0 ? fill(context) : "");
    return (context) => {
      const values = [...context.values, undefined];
      const inner = { read: context.read, values, partials: context.partials };
      let text = "";
      for (const item of itemsOf(read(context))) {
        values[values.length - 1] = item;
        text += fill(inner);
      }
      return text;
    };
  }

  function compileTokens(tokens: readonly Token[], source: Source): Fill {
    const fills = tokens.map((token) => compileToken(token, source));
    return (context) => {
      let text = "";
      for (const fill of fills) text += fill(context);
      return text;
    };
  }

  compileFile(principal);
  return byFile.get(principal.file)!;
}

function placeOf({ file, text }: Source, offset: number): Place {
  return { file, line: text.slice(0, offset).split("\n").length };
}

function invalid(source: Source, offset: number, message: string): Problem {
  return new Problem("TEMPLATE_INVALID", { at: placeOf(source, offset), message });
}
