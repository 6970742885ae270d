// What a script's names mean while it is compiled, and where their values are while it runs.
import type { Run } from "../library/camel.ts";
import type { Conversion } from "../library/conversions.ts";
import { Refusal, type Expression, type Script, type Statement } from "../syntax/tree.ts";
import type { ClassFinder } from "./classes.ts";

/** A closure shares the cells of the variables around it. */
export interface Cell {
  value: unknown;
}

/** One call of the script, of a method or of a closure. */
export interface Frame {
  readonly run: Run;
  readonly cells: Cell[];
  /** What answers for unknown names, the innermost first: the object of a `with`, or a builder. */
  readonly delegates: readonly unknown[];
  /** Set by a statement that leaves those around it. */
  jump: "break" | "continue" | "return" | undefined;
}

export type Evaluate = (frame: Frame) => unknown;

export interface Compiled {
  readonly evaluate: Evaluate;
  /** Where it is known before the script runs. The value may still be null. */
  readonly kind?: string | undefined;
}

export interface Variable {
  readonly slot: number;
  readonly kind: string | undefined;
  /** What its declared type does to each value that it is given. */
  readonly cast: Conversion | undefined;
}

export interface ScriptMethod {
  readonly least: number;
  readonly most: number;
  call(run: Run, values: readonly unknown[]): unknown;
}

/** What the whole script shares. The parts of the compiler reach each other through it. */
export interface Unit {
  readonly script: Script;
  readonly classes: ClassFinder;
  readonly methods: Map<string, ScriptMethod[]>;
  /** The names of the run's bindings, by their slots. */
  readonly bindings: string[];
  readonly beans: Set<string>;
  /** Whether the bundle's own code may have a method of this name. */
  hasOwnMethod(name: string): boolean;
  expression(node: Expression, scope: Scope): Compiled;
  statement(node: Statement, scope: Scope): Evaluate;
}

interface Setting {
  readonly hasDelegate: boolean;
  readonly mayBreak: boolean;
  readonly mayContinue: boolean;
}

export class Scope {
  readonly unit: Unit;
  readonly setting: Setting;
  readonly #variables: Map<string, Variable>;

  constructor(unit: Unit, setting?: Partial<Setting>, variables: Iterable<[string, Variable]> = []) {
    this.unit = unit;
    this.setting = { hasDelegate: false, mayBreak: false, mayContinue: false, ...setting };
    this.#variables = new Map(variables);
  }

  inner(setting?: Partial<Setting>): Scope {
    return new Scope(this.unit, { ...this.setting, ...setting }, this.#variables);
  }

  find(name: string): Variable | undefined {
    return this.#variables.get(name);
  }

  declare(name: string, at: number, kind?: string, cast?: Conversion): Variable {
    if (this.#variables.has(name) && name !== "it") throw new Refusal(`"${name}" is already declared`, at);
    const slot = Math.max(-1, ...Array.from(this.#variables.values(), (variable) => variable.slot)) + 1;
    const variable = { slot, kind, cast };
    this.#variables.set(name, variable);
    return variable;
  }

  expression(node: Expression): Compiled {
    return this.unit.expression(node, this);
  }

  statement(node: Statement): Evaluate {
    return this.unit.statement(node, this);
  }
}
