// MVEL and its kin need a JVM, and so does some of Groovy. The error that says so shows the TypeScript to start from.
import type { Expression } from "caravanserai/routes";

const JVM_LANGUAGES = [
  "groovy",
  "mvel",
  "ognl",
  "spel",
  "el",
  "joor",
  "java",
  "jxpath",
  "python",
  "ruby",
  "php",
  "beanshell",
];
const MAX_LINES = 12;

const MESSAGE = String.raw`(?<![\w.])(?:exchange\.)?(?:request|response|message|in|out|get(?:In|Out|Message)\(\))`;
/** A quoted name, and after it the class that Java converts the value to. */
const NAME = String.raw`\(\s*("[^"]*"|'[^']*')\s*(?:,\s*[\w.]+\s*)?\)`;
const PROPERTIES = String.raw`(?:exchange\.properties|exchangeProperties|exchangeProperty)`;

/** Each sees what those before it have left. */
const REWRITINGS: readonly (readonly [pattern: string, replacement: string])[] = [
  [String.raw`^[#$]\{(.*)\}$`, "$1"],
  [String.raw`^\s*import\s.*\n`, ""],
  [String.raw`^(\s*)(?:def|[A-Z]\w*(?:<.*>)?|int|long|double|boolean)\s+(\w+\s*=)`, "$1let $2"],
  [String.raw`\s\?:\s`, " || "],
  [String.raw`${MESSAGE}\.getHeader${NAME}`, "x.headers.get($1)"],
  [String.raw`${MESSAGE}\.setHeader\(`, "x.headers.set("],
  [String.raw`${MESSAGE}\.setBody\((.*)\)`, "x.body = $1"],
  [String.raw`(?:${MESSAGE}\.|(?<![\w.]))(?:getBody\(String(?:\.class)?\)|bodyAs\(String(?:\.class)?\))`, "x.text()"],
  [String.raw`(?:${MESSAGE}\.|(?<![\w.'"]))(?:getBody\([\w.]*\)|body\b)`, "x.body"],
  [String.raw`(?:${MESSAGE}\.|(?<![\w.]))headers?(?:\.get\(([^()]*)\)|\[([^[\]]*)\])`, "x.headers.get($1$2)"],
  [String.raw`(?:${MESSAGE}\.|(?<![\w.]))headers?\.(\w+)\b(?!\()`, 'x.headers.get("$1")'],
  [String.raw`exchange\.getProperty${NAME}|${PROPERTIES}\[([^[\]]*)\]`, "x.properties.get($1$2)"],
  [String.raw`${PROPERTIES}\.(\w+)\b(?!\()`, 'x.properties.get("$1")'],
  [String.raw`exchange\.setProperty\(`, "x.properties.set("],
  [String.raw`(?<![\w.])variables?\.(\w+)\b(?!\()`, 'x.variables.get("$1")'],
  [String.raw`\.get\(([^()]*)\)\s*=\s(.*?);?$`, ".set($1, $2);"],
  [String.raw`\.(?:size|length)\(\)`, ".length"],
  [String.raw`\.contains\(`, ".includes("],
];

function rewritten(script: string): string[] {
  let text = script.trim();
  for (const [pattern, replacement] of REWRITINGS) text = text.replaceAll(new RegExp(pattern, "gm"), replacement);
  const lines = text.split(/\r?\n/).filter((line) => line.trim() !== "");
  if (lines.length > MAX_LINES) return [...lines.slice(0, MAX_LINES).map((line) => line.trim()), "// and so on"];
  // The value of the last line is the script's.
  const isValue = (line: string): boolean => !/^(?:return\b|let\b|if\b|\}|\/\/|x\.body = )|\.set\(/.test(line);
  return lines
    .map((line) => line.trim())
    .map((line, index) => (index === lines.length - 1 && isValue(line) ? `return ${line.replace(/;$/, "")};` : line));
}

/** Undefined for a language that is not one of Java's. */
export function typeScriptFor({ language, text = "" }: Expression): string | undefined {
  if (!JVM_LANGUAGES.includes(language)) return undefined;
  const isInFile = /^\s*resource:/.test(text);
  const lines = isInFile ? [`// What ${text.trim()} does`] : rewritten(text);
  return [
    `${language === "groovy" ? "" : "It needs Java. "}Write <method beanType="Script"/> in its place, and in Script.ts finish this draft:`,
    `  import type { Exchange } from "caravanserai/routes";`,
    "  export class Script {",
    '    static parameters = { evaluate: ["exchange"] };',
    "    evaluate(x: Exchange) {",
    ...lines.map((line) => `      ${line}`),
    "    }",
    "  }",
    "A short one can stay in the route, as <js>, which has the same x and Camel's body, headers and exchange.",
  ].join("\n");
}
