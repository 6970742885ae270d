// The state of one filling of a template.
import { clock } from "caravanserai/internal";
import type { Guard, Position } from "./guard.ts";
import type { Scanner } from "./scanner.ts";

export type Variables = Map<string, unknown>;

/** How a part of a template ends, if not by reaching its end. */
export type Jump = "break" | "continue" | "return" | undefined;
export type Render = (run: Run) => Jump;

/** For a part that never jumps. */
export function straight(work: (run: Run) => unknown): Render {
  return (run) => {
    work(run);
    return undefined;
  };
}

export function printing(text: string): Render {
  const moves = new Map<Position, Position>();
  return (run) => {
    run.out += text;
    if (!run.guard) return undefined;
    const { position } = run;
    run.position = moves.get(position) ?? run.guard.after(position, text);
    moves.set(position, run.position);
    return undefined;
  };
}

export interface Template {
  readonly macros: readonly Macro[];
  readonly render: Render;
}

export interface Parameter {
  readonly name: string;
  readonly fallback: ((run: Run) => unknown) | undefined;
}

export interface Macro {
  readonly name: string;
  readonly isFunction: boolean;
  readonly parameters: readonly Parameter[];
  /** The parameter that takes all further arguments. */
  readonly rest: string | undefined;
  readonly body: Render;
}

/** A macro or function, with the namespace that it was defined in. */
export class Defined {
  readonly macro: Macro;
  readonly namespace: Variables;

  constructor(macro: Macro, namespace: Variables) {
    this.macro = macro;
    this.namespace = namespace;
  }
}

/** The variables of a loop, a lambda or a macro's nested content. */
export interface Loop {
  readonly names: readonly string[];
  readonly values: unknown[];
  index: number;
  readonly size: number;
  readonly outer: Loop | undefined;
}

/** The main template, or one call of a macro or function. */
export interface Frame {
  readonly namespace: Variables;
  readonly locals: Variables | undefined;
  loop: Loop | undefined;
  readonly nested: ((values: unknown[]) => void) | undefined;
}

export interface Formats {
  readonly number: string;
  readonly boolean: string | undefined;
  readonly date: string;
  readonly time: string;
  readonly datetime: string;
  readonly timeZone: string | undefined;
}

const DEFAULT_FORMATS: Formats = {
  number: "number",
  boolean: undefined,
  date: "medium",
  time: "medium",
  datetime: "medium",
  timeZone: undefined,
};
/** Nothing else runs meanwhile. */
const MAX_SECONDS = 10;
/** Each turn leaves pieces of text in memory. */
const MAX_STEPS = 10_000_000;
const STEPS_BETWEEN_LOOKS = 64;

export class Run {
  out = "";
  frame: Frame = { namespace: new Map(), locals: undefined, loop: undefined, nested: undefined };
  readonly main = this.frame.namespace;
  readonly globals: Variables = new Map();
  readonly imported = new Map<Template, Variables>();
  readonly model: (name: string) => unknown;
  /** The document that a text stands for, since a route holds XML as text. */
  readonly documentFor: ((text: string) => unknown) | undefined;
  formats = DEFAULT_FORMATS;
  /** Above zero within `(a.b)!` and the like, where a missing value is expected. */
  tolerance = 0;
  returned: unknown;
  /** What an `#items` is to list. */
  listed: unknown;
  /** The message of the failure that a `#recover` handles. */
  error: string | undefined;
  guard: Guard | undefined;
  /** Where the output stands, for the guard. */
  position: Position = "";
  /** The texts that were captured as markup or JSON, trimmed. */
  readonly captured = new Set<string>();
  /** No `#recover` goes on after that. */
  isOverdue = false;
  #deadline: number | undefined;
  #steps = 0;

  constructor(model: Run["model"], documentFor?: Run["documentFor"]) {
    this.model = model;
    this.documentFor = documentFor;
  }

  variable(name: string): unknown {
    const { frame } = this;
    for (let { loop } = frame; loop; loop = loop.outer) {
      const { names } = loop;
      const value = names[0] === name ? loop.values[0] : loopVariable(loop, name);
      if (value !== undefined && value !== null) return value;
    }
    return frame.locals?.get(name) ?? frame.namespace.get(name) ?? this.globals.get(name) ?? this.model(name);
  }

  /** Comes with each turn of a loop and each call, since a message may decide how many there are. */
  step(): void {
    if (++this.#steps % STEPS_BETWEEN_LOOKS !== 0) return;
    this.#deadline ??= clock.monotonic() + MAX_SECONDS * 1000;
    this.isOverdue = this.#steps > MAX_STEPS || clock.monotonic() > this.#deadline;
    if (this.isOverdue)
      throw new Error(`it takes more than ${MAX_SECONDS} seconds, or ${MAX_STEPS} turns of loops and calls`);
  }

  /** What `render` prints, in place of printing it. */
  capture(render: Render, start = this.position): [text: string, jump: Jump, end: Position] {
    const { out, position } = this;
    this.out = "";
    this.position = start;
    try {
      const jump = render(this);
      return [this.out, jump, this.position];
    } finally {
      this.out = out;
      this.position = position;
    }
  }

  within<T>(frame: Frame, work: (run: Run) => T): T {
    const outer = this.frame;
    this.frame = frame;
    try {
      return work(this);
    } finally {
      this.frame = outer;
    }
  }

  /** Runs a template in the current namespace. Its macros can be called before their definitions. */
  include(template: Template): void {
    this.step();
    const { namespace } = this.frame;
    for (const macro of template.macros) namespace.set(macro.name, new Defined(macro, namespace));
    template.render(this);
  }
}

function loopVariable({ names, values, index, size }: Loop, name: string): unknown {
  const place = names.indexOf(name);
  if (place >= 0) return values[place];
  const item = names[0];
  if (item === undefined || !name.startsWith(item)) return undefined;
  if (name === `${item}_index`) return index;
  return name === `${item}_has_next` ? index + 1 < size : undefined;
}

export interface Expression {
  /** Null or undefined for a value that is missing. */
  readonly read: (run: Run) => unknown;
  readonly scanner: Scanner;
  readonly start: number;
  readonly end: number;
  readonly isBracketed?: boolean;
  /** Set for a plain variable. */
  readonly name?: string;
  /** Set for a string without interpolations. */
  readonly literal?: string;
}
