// Java's regular expressions, written again in JavaScript's syntax.

/** As the contents of a character class. */
const CLASSES = new Map(
  Object.entries({
    Alpha: "a-zA-Z",
    Digit: "0-9",
    Alnum: "a-zA-Z0-9",
    Upper: "A-Z",
    Lower: "a-z",
    Space: "\\t-\\r ",
    Blank: " \\t",
    XDigit: "0-9a-fA-F",
    Punct: "\\x21-\\x2f\\x3a-\\x40\\x5b-\\x60\\x7b-\\x7e",
    ASCII: "\\x00-\\x7f",
    Print: " -\\x7e",
    Graph: "\\x21-\\x7e",
    Cntrl: "\\x00-\\x1f\\x7f",
    s: "\\t-\\r ",
    h: " \\t\\xa0\\u1680\\u180e\\u2000-\\u200a\\u202f\\u205f\\u3000",
    v: "\\n-\\r\\x85\\u2028\\u2029",
  }),
);
const PROPERTIES = new Map(
  Object.entries({
    javaLowerCase: "Lowercase",
    javaUpperCase: "Uppercase",
    javaWhitespace: "White_Space",
    javaLetter: "L",
    javaDigit: "Nd",
    Digit: "Nd",
    WhiteSpace: "White_Space",
  }),
);
const START = "(?<![\\s\\S])";
const END = "(?![\\s\\S])";
/** Java's `$` also matches before a line break that ends the text. */
const LAST_LINE_END = `(?:${END}|(?=\\r\\n?${END})|(?<!\\r)(?=\\n${END}))`;
/** To JavaScript, one line ends and another starts between the two characters of a CRLF. */
const OUTSIDE_CRLF = "(?!(?<=\\r)\\n)";
const OUTSIDE_CLASSES = new Map(
  Object.entries({
    "\\A": START,
    "\\z": END,
    "\\Z": LAST_LINE_END,
    "\\R": "(?:\\r\\n|[\\n\\r])",
    "]": "\\]",
    "(?>": "(?:",
  }),
);
const CHARACTERS = new Map(Object.entries({ "\\e": "\\x1b", "\\a": "\\x07" }));
const SIGN = /^[ -/:-@[-`{-~]$/;
const SET = /^(?:\\[dDwWsShHvVpP]|\[)/;
/** A "-" makes a range only between two characters. */
const RANGE_SIGN = /-(?![[\]]|\\[dDwWsShHvVpP])/y;
const IN_CLASS =
  /\\[pP](?:\{[\w=]+\}|\w)|\\x\{[\da-fA-F]+\}|\\0(?:[0-3][0-7]{2}|[0-7]{1,2})|\\x..|\\u....|\\c.|\\[^]|\[\^?|&&|[^]/uy;
const OUTSIDE = new RegExp(String.raw`\(\?>|(?:[*+?]|\{\d+(?:,\d*)?\})\+?|${IN_CLASS.source}`, "uy");
const MAX_CLASS_DEPTH = 100;

const coded = (sign: string): string => `\\x${sign.charCodeAt(0).toString(16)}`;

/** Java's `IsLatin` may name a script or a property, and JavaScript wants to be told which. */
function propertyName(written: string): string {
  const name = written.replace(/^Is/, "");
  try {
    return new RegExp(`\\p{Script=${name}}`, "u").source.slice(3, -1);
  } catch {
    return PROPERTIES.get(name) ?? name.replace(/^script=/, "Script=");
  }
}

class Translation {
  /** Unicode properties and classes within classes need the flag `v`, which is slower. */
  needsSets = false;
  readonly source: string;
  readonly #pattern: string;
  #position = 0;
  #depth = 0;

  constructor(pattern: string, multiline: boolean) {
    this.#pattern = pattern.replaceAll(
      /\\Q([^]*?)(?:\\E|$)|\\[^]/g,
      (match, quoted?: string) => quoted?.replaceAll(/[^]/g, (each) => (SIGN.test(each) ? `\\${each}` : each)) ?? match,
    );
    let source = "";
    for (let token = this.#take(OUTSIDE); token !== ""; token = this.#take(OUTSIDE)) {
      if (token.startsWith("[")) source += this.#class(token);
      else if (token === "$") source += multiline ? `${OUTSIDE_CRLF}$` : LAST_LINE_END;
      else if (token === "^" && multiline) source += `${OUTSIDE_CRLF}^(?!${END})`;
      else if (token === "}") source += "\\}";
      else
        source +=
          OUTSIDE_CLASSES.get(token) ??
          (token.startsWith("\\") ? this.#escape(token, false) : token.replace(/(?<=.)\+$/, ""));
    }
    this.source = source;
  }

  #take(shape: RegExp): string {
    shape.lastIndex = this.#position;
    const token = shape.exec(this.#pattern)?.[0] ?? "";
    this.#position += token.length;
    return token;
  }

  #sets(source: string): string {
    this.needsSets = true;
    return source;
  }

  #escape(token: string, inClass: boolean): string {
    const letter = token.charAt(1);
    const rest = token.slice(2).replace(/^\{(.*)\}$/, "$1");
    if (SIGN.test(letter)) return coded(letter);
    if ("xuc".includes(letter)) return token.startsWith("\\x{") ? this.#sets(`\\u{${rest}}`) : token;
    if (letter === "0" && rest) return `\\x${Number.parseInt(rest, 8).toString(16).padStart(2, "0")}`;
    const members = CLASSES.get(rest || letter.toLowerCase());
    if (!members) return rest ? this.#sets(`\\${letter}{${propertyName(rest)}}`) : (CHARACTERS.get(token) ?? token);
    if (letter === letter.toLowerCase()) return inClass ? members : `[${members}]`;
    return inClass ? this.#sets(`[^${members}]`) : `[^${members}]`;
  }

  #class(opening: string): string {
    if (++this.#depth > MAX_CLASS_DEPTH)
      throw new SyntaxError(
        `Invalid regular expression: its character classes are nested more than ${MAX_CLASS_DEPTH} deep`,
      );
    const operands = [""];
    // A "]" that comes first is a member.
    for (let token = this.#take(IN_CLASS); token !== "]" || operands.join("") === ""; token = this.#take(IN_CLASS)) {
      if (token === "")
        throw new SyntaxError(`Invalid regular expression: /${this.#pattern}/: Unterminated character class`);
      if (token === "&&") operands.push("");
      else
        operands[operands.length - 1] +=
          this.#member(token) +
          (!SET.test(token) && this.#take(RANGE_SIGN) ? `-${this.#member(this.#take(IN_CLASS))}` : "");
    }
    this.#depth--;
    return `${opening}${operands.length > 1 ? this.#sets(operands.map((operand) => `[${operand}]`).join("&&")) : operands[0]}]`;
  }

  #member(token: string): string {
    if (token.startsWith("[")) return this.#sets(this.#class(token));
    if (token.startsWith("\\")) return this.#escape(token, true);
    return SIGN.test(token) ? coded(token) : token;
  }
}

/** Flags count only at the start. Possessive quantifiers and atomic groups become ordinary ones. */
export function javaRegExp(pattern: string, how: { readonly whole?: boolean; readonly flags?: string } = {}): RegExp {
  const [, anchor = "", inline = "", rest = ""] = /^(\^?)(?:\(\?([imsu]+)\))?([^]*)$/.exec(pattern)!;
  const { source, needsSets } = new Translation(anchor + rest, inline.includes("m"));
  const flags = new Set(inline.replace("u", "") + (how.flags ?? "") + (needsSets ? "v" : ""));
  // Compiled alone first, or the wrapper would close what the pattern left open.
  const expression = new RegExp(source, [...flags].join(""));
  return how.whole ? new RegExp(`${START}(?:${source})${END}`, expression.flags) : expression;
}
