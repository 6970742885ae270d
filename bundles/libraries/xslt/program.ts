// The tables that a stylesheet's top-level elements fill, and that its instructions refer to.
import type { Resolver } from "caravanserai/internal";
import type { XmlNode } from "caravanserai/xml";
import { DEFAULT_SYMBOLS, type Symbols } from "./format-number.ts";
import { Mode, type Expression, type Instruction, type Matcher, type Run, type Template } from "./runtime.ts";

export interface KeyDefinition {
  readonly matches: Matcher;
  readonly use: Expression;
}

/** Names are expanded ones. Every name is entered before any template is compiled. */
export class Program {
  readonly templates = new Map<string, Template>();
  readonly globals = new Map<string, { read: Expression }>();
  readonly keys = new Map<string, KeyDefinition[]>();
  readonly attributeSets = new Map<string, Instruction[]>();
  readonly decimalFormats = new Map<string, Symbols>([["", DEFAULT_SYMBOLS]]);
  /** By the namespace that is written in the stylesheet. */
  readonly aliases = new Map<string, { readonly prefix: string; readonly namespace: string }>();
  /** The names of the instructions, for `element-available()`. */
  readonly instructions: ReadonlySet<string>;
  readonly resolve: Resolver;
  /** Whether a file of version 2.0 or later prints every selected node, as those versions do, and not the first. */
  readonly joinsItems: boolean;
  /** Applies `xsl:strip-space`, to a copy. */
  stripped: (document: XmlNode) => XmlNode = (document) => document;
  readonly #modes = new Map<string, Mode>();

  constructor(instructions: ReadonlySet<string>, resolve: Resolver, joinsItems: boolean) {
    this.instructions = instructions;
    this.resolve = resolve;
    this.joinsItems = joinsItems;
  }

  mode(name: string): Mode {
    if (!this.#modes.has(name)) this.#modes.set(name, new Mode());
    return this.#modes.get(name)!;
  }
}

/** A table that lasts for one run. */
export function tableOf<K, V>(run: Run, owner: unknown): Map<K, V> {
  return run.once(owner, () => new Map<K, V>());
}
