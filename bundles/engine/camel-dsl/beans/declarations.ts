// Spring converts a value to the type that the class declares. TypeScript's types are gone at run time, so they are
// read from its text.
import { decimal, flag, Problem, type Place } from "caravanserai";
import { didYouMean, messageOf } from "caravanserai/internal";

const CONVERSIONS = { number: decimal({ doc: "" }), boolean: flag({ doc: "" }) };
const JAVA_NUMBER = /(^|\.)(int|integer|long|short|byte|double|float)$/i;
/** A type that stands alone, or beside `undefined` or `null`. */
const TYPE = String.raw`[!?]?\s*:\s*(\w+)(?:\s*\|\s*(?:undefined|null))*\s*(?=[=;,)}\n]|$)`;
const INITIAL_VALUE = String.raw`\s*=\s*(?:(-?\d[\d_.]*)|(true|false)|["'\x60].*)\s*(?=[;,)}\n]|$)`;

export interface TextValue {
  readonly kind: "text";
  readonly text: string;
  /** A Java type. */
  readonly type?: string;
  readonly at: Place;
}

function scriptType(javaType: string): string | undefined {
  if (JAVA_NUMBER.test(javaType)) return "number";
  return /boolean$/i.test(javaType) ? "boolean" : undefined;
}

/** Text becomes a number or a boolean when its own `type` says so, or else the `wanted` one. */
export function convert(value: TextValue, wanted: string | undefined): unknown {
  const type = value.type === undefined ? wanted : scriptType(value.type);
  if (type !== "number" && type !== "boolean") return value.text;
  try {
    return CONVERSIONS[type].parse(value.text);
  } catch (error) {
    throw new Problem("OPTION_INVALID", { at: value.at, message: `"${value.text}" must be ${messageOf(error)}.` });
  }
}

export const setterOf = (name: string): string => `set${name.charAt(0).toUpperCase()}${name.slice(1)}`;

/** Names the field or setter among `members` that a property is a slip for. */
export function propertyHint(name: string, members: readonly string[]): string | undefined {
  return name.length < 4
    ? undefined
    : didYouMean(
        name,
        members.map((member) => member.replace(/^set([A-Z])/, (_whole, letter: string) => letter.toLowerCase())),
      );
}

function typesIn(text: string, before: string): string[] {
  return [...text.matchAll(new RegExp(`${before}(?:${TYPE}|${INITIAL_VALUE})`, "g"))].map(([, type, digits, truth]) => {
    if (type) return type;
    if (digits) return "number";
    return truth ? "boolean" : "string";
  });
}

/** What the text of a class says of its members. Where it says two things or nothing, no type is given. */
export class Declarations {
  readonly #source: string;
  readonly #text: string;

  /** A class at the top of its module ends where a line starts with a brace or with the next class. */
  constructor(source: string, className: string) {
    const [, text = ""] =
      new RegExp(String.raw`\bclass\s+${className}\b([^]*?)(?:\n}|\n(?:export|class)\b|$)`).exec(source) ?? [];
    this.#source = source;
    this.#text = text.replaceAll(/(?<=\s)(?:\/\*[^]*?\*\/|\/\/.*)/g, "");
  }

  /** Every word of the module, unless the class may have members that are declared elsewhere. */
  words(): string[] | undefined {
    return this.#text === "" || /^[^{]*\bextends\b|Object\.assign|Proxy/.test(this.#text)
      ? undefined
      : (this.#source.match(/[\w$]+/g) ?? []);
  }

  /** The words that stand where a field or a method would. */
  members(): string[] {
    return this.#text.match(/(?<![\w$]|new )[\w$]+(?=[!?]?\s*[:=(])/g) ?? [];
  }

  property(name: string): string | undefined {
    if (!/^\w+$/.test(name)) return undefined;
    const setters = typesIn(this.#text, String.raw`\b(?:${setterOf(name)}|set\s+${name})\s*\(\s*\w+`);
    const types = new Set(
      setters.length > 0 ? setters : typesIn(this.#text, String.raw`(?<![\w.]|(?:const|let|var)\s)${name}`),
    );
    return types.size === 1 ? [...types][0] : undefined;
  }

  /** The methods whose first parameter is declared as a class, each with that class's name. */
  firstParameters(): (readonly [method: string, type: string])[] {
    const methods = this.#text.matchAll(new RegExp(String.raw`([\w$]+)\s*\(\s*[\w$]+${TYPE}`, "g"));
    return Array.from(methods, ([, method, type]) => [method!, type!] as const).filter(([, type]) =>
      /^[A-Z]/.test(type),
    );
  }

  argument(index: number): string | undefined {
    const [, list = ""] = /\bconstructor\s*\(([^)]*)/.exec(this.#text) ?? [];
    const plain = list.replaceAll(/<[^<>]*>|\{[^{}]*\}|\[[^[\]]*\]|"[^"]*"|'[^']*'/g, "~");
    // Past a nested type, commas no longer tell the parameters apart.
    const parameters = plain.split(",").slice(0, index + 1);
    return parameters.length <= index || /[<{[(]/.test(parameters.join())
      ? undefined
      : typesIn(parameters[index]!, String.raw`\w`)[0];
  }
}
