// JAX-RS's path templates, such as /orders/{id: \d+}.
import { escapeRegExp } from "caravanserai/internal";
import { javaRegExp, toText, unsuitable } from "caravanserai/values";

const VARIABLE = /\{\s*([\w.-]+)\s*(?::\s*((?:[^{}]|\{[^{}]*\})*?)\s*)?\}/g;

export class PathTemplate {
  readonly text: string;
  readonly names: readonly string[];
  readonly #pattern: RegExp;
  readonly #literalLength: number;
  readonly #patternCount: number;

  constructor(...paths: string[]) {
    const segments = paths.map((path) => path.trim().replaceAll(/^\/+|\/+$/g, "")).filter(Boolean);
    this.text = segments.map((segment) => `/${segment}`).join("");
    const variables = [...this.text.matchAll(VARIABLE)];
    const literals = this.text.replaceAll(VARIABLE, "\0").split("\0");
    const pieces = literals.map((literal, index) => {
      const variable = variables[index];
      const encoded = escapeRegExp(encodeURI(literal).replaceAll("%25", "%"));
      return variable ? `${encoded}(?<v${index}>${variable[2] || "[^/]+?"})` : encoded;
    });
    this.names = variables.map(([, name]) => name!);
    this.#pattern = javaRegExp(`^${pieces.join("")}/?$`);
    this.#literalLength = literals.join("").length;
    this.#patternCount = variables.filter(([, , pattern]) => pattern).length;
  }

  /** The values of its variables, still percent-encoded. */
  match(path: string): Map<string, string> | undefined {
    const found = this.#pattern.exec(path);
    return found ? new Map(this.names.map((name, index) => [name, found.groups![`v${index}`]!])) : undefined;
  }

  /** Each value stays inside its own segment. */
  fill(valueOf: (name: string, index: number) => unknown): string {
    let index = 0;
    return this.text.replaceAll(VARIABLE, (_whole, name: string) => {
      const value = toText(valueOf(name, index++));
      if (value === "" || value === ".")
        throw unsuitable(`The path ${this.text} has no value for {${name}}.`, "Give it among the parameters.");
      return encodeURIComponent(value);
    });
  }

  /** JAX-RS's order: more literal characters first, then more variables, then more with a pattern of their own. */
  static compare(a: PathTemplate, b: PathTemplate): number {
    return b.#literalLength - a.#literalLength || b.names.length - a.names.length || b.#patternCount - a.#patternCount;
  }
}
