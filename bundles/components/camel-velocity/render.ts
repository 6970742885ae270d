// Fills a template.
import { isProblem, Problem, type Place } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import { entriesOf, isList, isNothing, refuseStream, toText } from "caravanserai/values";
import { readIndex, readMember, writeIndex, writeProperty } from "./members.ts";
import { isMap, isTruthy, operate } from "./operators.ts";
import type { Access, Call, Macro, Part, Reference, Template, Value } from "./syntax.ts";

/** Velocity's own limits on macros within macros, and on files within files. */
const MAX_MACRO_DEPTH = 20;
const MAX_RANGE = 1_000_000;

export interface Surroundings {
  /** A variable that the template has not set. */
  variable(name: string): unknown;
  /** What becomes of a value that is printed. */
  escape(text: string): string;
  included(name: string, from: string): { readonly text: string; template(): Template };
}

/** `$foreach`. */
class Loop {
  readonly parent: Loop | undefined;
  readonly #length: number;
  index = 0;

  constructor(length: number, parent: Loop | undefined) {
    this.#length = length;
    this.parent = parent;
  }

  get count(): number {
    return this.index + 1;
  }

  get hasNext(): boolean {
    return this.count < this.#length;
  }

  get first(): boolean {
    return this.index === 0;
  }

  get last(): boolean {
    return !this.hasNext;
  }

  get topmost(): Loop {
    return this.parent?.topmost ?? this;
  }
}

/** `#define`'s value and a macro's `$bodyContent`, which are filled each time that they are used. */
class Fragment {
  readonly toString: () => string;

  constructor(fill: () => string) {
    this.toString = fill;
  }
}

function itemsOf(value: unknown): unknown[] {
  if (isList(value)) return [...value];
  refuseStream(value);
  if (isMap(value)) return entriesOf(value).map((entry) => entry.value);
  const isIterable = typeof value === "object" && value !== null && Symbol.iterator in value;
  return isIterable ? [...(value as Iterable<unknown>)] : [];
}

function failed(at: Place, subject: string, error: unknown): unknown {
  if (isProblem(error)) return error;
  const problem = new Problem("TEMPLATE_FAILED", {
    at,
    message: `${subject} failed: ${messageOf(error)}`,
    cause: error,
  });
  return Object.assign(problem, { javaClass: "org.apache.velocity.exception.VelocityException" });
}

/** One filling of a template. */
export class Rendering {
  readonly #surroundings: Surroundings;
  readonly #variables = new Map<string, unknown>();
  readonly #macros: ReadonlyMap<string, Macro>[] = [];
  #output = "";
  #escapes = true;
  #loop: Loop | undefined;
  #depth = 0;
  /** Set by `#break` and `#stop`, until what they leave has been left. */
  #leaving: Loop | "innermost" | "all" | undefined;

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
  }

  whole(template: Template): string {
    this.#macros.push(template.macros);
    this.#write(template.parts);
    return this.#output;
  }

  #write(parts: readonly Part[]): void {
    for (const part of parts) {
      if (part.type === "text") this.#output += part.text;
      else if (part.type === "print") this.#print(part.reference, part.backslashes);
      else if (part.type === "set") this.#assign(part.target, this.#evaluate(part.value));
      else if (part.type === "if") this.#write(part.branches.find(({ test }) => this.#holds(test))?.body ?? []);
      else if (part.type === "foreach") this.#foreach(part);
      else if (part.type === "define") this.#variables.set(part.name, this.#fragment(part.body));
      else this.#call(part);
      if (this.#leaving) return;
    }
  }

  #captured(parts: readonly Part[], escapes: boolean): string {
    const outer = { output: this.#output, escapes: this.#escapes };
    this.#output = "";
    this.#escapes = escapes;
    this.#write(parts);
    const text = this.#output;
    this.#output = outer.output;
    this.#escapes = outer.escapes;
    return text;
  }

  #fragment(parts: readonly Part[]): Fragment {
    return new Fragment(() => this.#within(() => this.#captured(parts, this.#escapes)));
  }

  /** Runs a macro, a file or a block, which is as far as a plain `#break` in it reaches. */
  #within<T>(run: () => T): T {
    if (++this.#depth > MAX_MACRO_DEPTH)
      throw new Error(`macros and files are nested more than ${MAX_MACRO_DEPTH} deep`);
    const result = run();
    this.#depth--;
    if (this.#leaving === "innermost") this.#leaving = undefined;
    return result;
  }

  #print(reference: Reference, backslashes: number): void {
    const value = this.#read(reference);
    const isEscaped = backslashes % 2 === 1;
    if (isNothing(value)) {
      this.#output += "\\".repeat(backslashes) + (reference.isQuiet && !isEscaped ? "" : reference.written);
      return;
    }
    try {
      const text = isEscaped ? reference.written : toText(value);
      const isReady = !this.#escapes || value instanceof Fragment;
      this.#output += "\\".repeat(backslashes >> 1) + (isReady ? text : this.#surroundings.escape(text));
    } catch (error) {
      throw failed(reference.at, reference.written, error);
    }
  }

  #variable(name: string): unknown {
    if (this.#variables.has(name)) return this.#variables.get(name);
    if (name === "foreach") return this.#loop;
    // Velocity 1.7's names.
    if (name === "velocityCount") return this.#loop?.count;
    if (name === "velocityHasNext") return this.#loop?.hasNext;
    return this.#surroundings.variable(name);
  }

  #follow(name: string, path: readonly Access[]): unknown {
    let value = this.#variable(name);
    for (const access of path) {
      if (isNothing(value)) return null;
      value =
        access.type === "index"
          ? readIndex(value, this.#evaluate(access.index))
          : readMember(
              value,
              access.name,
              access.args?.map((argument) => this.#evaluate(argument)),
            );
    }
    return value;
  }

  #read({ name, path, alternative, at, written }: Reference): unknown {
    try {
      const value = this.#follow(name, path);
      return alternative && !isTruthy(value) ? this.#evaluate(alternative) : value;
    } catch (error) {
      throw failed(at, written, error);
    }
  }

  #assign({ name, path, at, written }: Reference, value: unknown): void {
    const last = path.at(-1);
    try {
      if (!last) this.#variables.set(name, value);
      else if (last.type === "member") writeProperty(this.#follow(name, path.slice(0, -1)), last.name, value);
      else writeIndex(this.#follow(name, path.slice(0, -1)), this.#evaluate(last.index), value);
    } catch (error) {
      throw failed(at, `Setting ${written}`, error);
    }
  }

  #holds(test: Value): boolean {
    return isTruthy(this.#evaluate(test));
  }

  #evaluate(value: Value): unknown {
    switch (value.type) {
      case "constant":
        return value.value;
      case "reference":
        return this.#read(value);
      // Its text is escaped once, where it is printed.
      case "interpolated":
        return this.#captured(value.parts, false);
      case "list":
        return value.items.map((item) => this.#evaluate(item));
      case "map":
        return new Map(value.entries.map(([key, item]) => [this.#evaluate(key), this.#evaluate(item)]));
      case "range":
        return range(this.#evaluate(value.from), this.#evaluate(value.to));
      case "not":
        return !this.#holds(value.of);
      case "binary":
        return this.#binary(value.operator, value.left, value.right);
    }
  }

  #binary(operator: string, left: Value, right: Value): unknown {
    if (operator === "&&") return this.#holds(left) && this.#holds(right);
    if (operator === "||") return this.#holds(left) || this.#holds(right);
    const a = this.#evaluate(left);
    const b = this.#evaluate(right);
    if (operator !== "+" || (typeof a !== "string" && typeof b !== "string")) return operate(operator, a, b);
    const textOf = (value: unknown, side: Value): string =>
      isNothing(value) && side.type === "reference" ? side.written : toText(value);
    return textOf(a, left) + textOf(b, right);
  }

  /** Gives the function that takes a local value back, unless it has been set anew. */
  #bind(name: string, value: unknown): (always?: boolean) => void {
    const had = this.#variables.has(name);
    const earlier = this.#variables.get(name);
    this.#variables.set(name, value);
    return (always) => {
      if (!always && this.#variables.get(name) !== value) return;
      if (had) this.#variables.set(name, earlier);
      else this.#variables.delete(name);
    };
  }

  #foreach({ name, items: source, body, otherwise }: Extract<Part, { type: "foreach" }>): void {
    const items = itemsOf(this.#evaluate(source));
    if (items.length === 0) return this.#write(otherwise);
    const loop = new Loop(items.length, this.#loop);
    const restore = this.#bind(name, null);
    this.#loop = loop;
    for (; loop.index < items.length && !this.#leaving; loop.index++) {
      this.#variables.set(name, items[loop.index]);
      this.#write(body);
    }
    if (this.#leaving === "innermost" || this.#leaving === loop) this.#leaving = undefined;
    this.#loop = loop.parent;
    restore(true);
  }

  #call(call: Call): void {
    const { name, at } = call;
    const macro = this.#macros.findLast((macros) => macros.has(name))?.get(name);
    if (!macro && !["stop", "break", "include", "parse"].includes(name)) {
      this.#output += call.written;
      return;
    }
    const args = call.args.map((argument) => this.#evaluate(argument));
    try {
      if (macro) this.#expand(macro, args, call.body);
      else if (name === "stop") this.#leaving = "all";
      else if (name === "break") this.#leaving = args[0] instanceof Loop ? args[0] : "innermost";
      else for (const file of args) this.#include(toText(file), at.file, name === "parse");
    } catch (error) {
      throw failed(at, `#${name}`, error);
    }
  }

  #include(name: string, from: string, parses: boolean): void {
    const included = this.#surroundings.included(name, from);
    if (!parses) {
      this.#output += included.text;
      return;
    }
    const { parts, macros } = included.template();
    if (!this.#macros.includes(macros)) this.#macros.push(macros);
    this.#within(() => this.#write(parts));
  }

  #expand({ parameters, body }: Macro, args: readonly unknown[], content: readonly Part[] | undefined): void {
    const restores = parameters.flatMap(({ name, fallback }, index) => {
      if (index < args.length) return this.#bind(name, args[index]);
      return fallback ? this.#bind(name, this.#evaluate(fallback)) : [];
    });
    if (content) restores.push(this.#bind("bodyContent", this.#fragment(content)));
    this.#within(() => this.#write(body));
    for (const restore of restores) restore();
  }
}

function range(first: unknown, last: unknown): number[] | null {
  const from = Math.trunc(Number(first ?? NaN));
  const to = Math.trunc(Number(last ?? NaN));
  if (Number.isNaN(from + to)) return null;
  const length = Math.abs(to - from) + 1;
  if (length > MAX_RANGE)
    throw new Problem("TEMPLATE_FAILED", { message: `A range holds at most ${MAX_RANGE} numbers.` });
  return Array.from({ length }, (_item, index) => from + (from <= to ? index : -index));
}
