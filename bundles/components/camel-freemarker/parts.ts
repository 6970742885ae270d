// A template as a tree, between reading it and joining it into one function.
import type { Source } from "caravanserai/internal";
import type { Context, ExpressionReader } from "./expressions.ts";
import type { Guard } from "./guard.ts";
import type { Expression, Macro, Render, Template } from "./run.ts";
import type { Scanner } from "./scanner.ts";

export interface Part {
  /** A directive's name, or "text", "print", "comment", "call", "branch" or "template". */
  readonly name: string;
  readonly start: number;
  end: number;
  text?: string;
  children: Part[];
  parent?: Part;
  /** Called when white space has been stripped. */
  build(part: Part): Render;
}

/** The context of the expressions, and what else the directives around them have settled. */
export interface Setting extends Context {
  readonly escapes: readonly ((value: Expression) => Expression)[];
  /** The directives around, up to the nearest macro. */
  readonly within: readonly string[];
  readonly guard: Guard | undefined;
  /** The template has asked that values are printed as they are. */
  readonly isRaw?: boolean;
}

/** A tag whose name has been read. */
export interface Tag {
  readonly name: string;
  readonly start: number;
  readonly scanner: Scanner;
  readonly expressions: ExpressionReader;
  readonly setting: Setting;
  readonly macros: Macro[];
  readonly files: Files;
  /** Reads the end of the tag. True for "/>". */
  close(): boolean;
  /** Reads content up to one of these tags, such as "else" or "/if". Gives that tag, whose name has been read. */
  content(ends: readonly string[], setting?: Partial<Setting>): [children: Part[], end: Tag];
}

/** The files that a template may include. */
export interface Files {
  source(name: string): Source;
  template(name: string): Template;
}

export function partOf(tag: Tag, build: Part["build"], children: Part[] = [], name = tag.name): Part {
  return { name, start: tag.start, end: tag.scanner.position, children, build };
}

export function leaf(tag: Tag, render: Render): Part {
  tag.close();
  return partOf(tag, () => render);
}

/** Reads the rest of the tag, its content and its end tag. */
export function enclosed(tag: Tag, setting?: Partial<Setting>): Part[] {
  if (tag.close()) return [];
  const [children, end] = tag.content([`/${tag.name}`], setting);
  end.close();
  return children;
}

export function inSequence({ children }: Part): Render {
  const renders = children.map((child) => child.build(child));
  if (renders.length === 1) return renders[0]!;
  return (run) => {
    for (const render of renders) {
      const jump = render(run);
      if (jump) return jump;
    }
    return undefined;
  };
}

/** Gives a failure the place of the tag, as far as it has been read. */
export function placed<A extends unknown[], T>(
  { scanner, start }: Tag,
  work: (...values: A) => T,
): (...values: A) => T {
  const end = scanner.position;
  return (...values) => {
    try {
      return work(...values);
    } catch (error) {
      throw scanner.failure(error, start, end);
    }
  };
}
