// A TypeScript mapping has no schema files: its interfaces, and the comments above them, say the same.
import { Problem } from "caravanserai";
import { parseJson } from "caravanserai/json";
import { namespacesOf, type Schema, type Shape } from "./schema.ts";

const TOKEN = /\/\*[^]*?\*\/|\/\/.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[\p{L}\p{N}_$]+|\S/gu;
const COMMENT = /\/\*[^]*?\*\//g;
const SCALARS = new Set(["string", "number", "boolean"]);
const NOTHING = new Set(["null", "undefined"]);

const scalar = (type: string): Shape => ({ type, isList: false, fields: new Map() });

/** Reads types as far as WSO2's editor writes them: objects, lists, unions and the names of other interfaces. */
class TypeReader {
  readonly #tokens: readonly string[];
  readonly #file: string;
  readonly #declared = new Map<string, Shape>();
  #next = 0;

  constructor(source: string, file: string) {
    this.#tokens = (source.match(TOKEN) ?? []).filter((token) => !/^\/[/*]/.test(token));
    this.#file = file;
  }

  /** The type of the first parameter of `mapFunction`. */
  input(): Shape {
    this.#next = this.#tokens.findIndex((token, at) => token === "mapFunction" && this.#tokens[at + 3] === ":") + 4;
    if (this.#next < 4) throw this.#problem("Write it as: export function mapFunction(input: Root).");
    return this.#union();
  }

  #problem(hint: string): Problem {
    const message = "The type of the mapping's input cannot be read.";
    return new Problem("SYNAPSE_INVALID", { at: { file: this.#file }, message, hint });
  }

  #takes(...tokens: string[]): boolean {
    if (!tokens.every((token, index) => this.#tokens[this.#next + index] === token)) return false;
    this.#next += tokens.length;
    return true;
  }

  #expect(token: string): void {
    if (this.#takes(token)) return;
    const found = this.#tokens.slice(this.#next - 1, this.#next + 2).join(" ");
    throw this.#problem(`"${token}" is expected at "${found}". Use objects, lists, string, number and boolean.`);
  }

  #union(): Shape {
    const options: Shape[] = [];
    do {
      let shape = this.#single();
      while (this.#takes("[", "]")) shape = { ...shape, isList: true };
      options.push(shape);
    } while (this.#takes("|"));
    return options.find(({ type }) => !NOTHING.has(type)) ?? scalar("string");
  }

  #single(): Shape {
    if (this.#takes("{")) return this.#members(new Map());
    const isList = this.#takes("Array", "<");
    if (isList || this.#takes("(")) {
      const inner = this.#union();
      this.#expect(isList ? ">" : ")");
      return isList ? { ...inner, isList } : inner;
    }
    const name = this.#tokens[this.#next++] ?? "";
    return SCALARS.has(name) || NOTHING.has(name) ? scalar(name) : this.#named(name);
  }

  #members(fields: Map<string, Shape>): Shape {
    while (!this.#takes("}")) {
      const name = this.#tokens[this.#next++] ?? "";
      this.#takes("?");
      this.#expect(":");
      fields.set(name.replace(/^(["'])(.*)\1$/, "$2"), this.#union());
      if (!this.#takes(";")) this.#takes(",");
    }
    return { type: "object", isList: false, fields };
  }

  #named(name: string): Shape {
    const known = this.#declared.get(name);
    if (known) return known;
    const start = this.#tokens.findIndex(
      (token, at) => (token === "interface" || token === "type") && this.#tokens[at + 1] === name,
    );
    if (start < 0) return scalar("string");
    // It is noted before its fields are read, since they may refer to it.
    const fields = new Map<string, Shape>();
    this.#declared.set(name, { type: "object", isList: false, fields });
    const resume = this.#next;
    this.#next = start + 2;
    if (this.#takes("{") || this.#takes("=", "{")) this.#members(fields);
    else {
      this.#expect("=");
      this.#declared.set(name, this.#union());
    }
    if (this.#takes("[", "]")) this.#declared.set(name, { type: "object", isList: true, fields });
    this.#next = resume;
    return this.#declared.get(name)!;
  }
}

/** Only XML and CSV need the shape, so it is read when it is first asked for. */
export function schemaInSource(source: string, file: string, side: "inputType" | "outputType"): Schema {
  const comment = source.match(COMMENT)?.find((text) => new RegExp(`\\b${side}\\s*:`).test(text)) ?? "";
  const setting = (name: string): string | undefined => new RegExp(`\\b${name}\\s*:\\s*"([^"]*)"`).exec(comment)?.[1];
  const namespaces = /\bnamespaces\s*:\s*(\[[^]*\])/.exec(comment)?.[1];
  let shape: Shape | undefined;
  return {
    title: setting("title") ?? "root",
    format: setting(side),
    namespaces: namespacesOf(namespaces && parseJson(namespaces, file)),
    get shape() {
      shape ??= new TypeReader(source, file).input();
      return shape;
    },
  };
}
