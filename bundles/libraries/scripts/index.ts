// JavaScript that stands in a route or a proxy. It is the bundle's own code, and as trusted as a TypeScript bean:
// never compile text that came with a message.
import { compileFunction, Script } from "node:vm";
import { isProblem, Problem, type Place } from "caravanserai";
import { isOutage, isPermanent, messageOf } from "caravanserai/internal";

export interface ScriptSettings {
  /** Where the script's first line stands. */
  readonly at?: Place;
  /** The variables that it is given. */
  readonly names: readonly string[];
  /** The uses of Java that those variables serve. A global pattern. */
  readonly java?: RegExp;
}

export interface InlineScript {
  /** Whether the script names a variable, so that a costly one need not be made for nothing. */
  uses(name: string): boolean;
  /**
   * Takes a value for each of `names`. Gives what the script returns, else the value of its last statement. Nothing
   * that it assigns outlasts the call. Throws `SCRIPT_FAILED`.
   */
  run(...values: unknown[]): unknown;
}

const FILE_NAME = "inline-script";
const LINE_IN_STACK = new RegExp(`${FILE_NAME}:(\\d+)`);
const TEXT_OR_COMMENT = /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\/\/.*|\/\*[^]*?\*\//g;
const USE_OF_JAVA =
  /(?<![\w$.])(?:Java\.\w+|Packages\.\w+|import(?:Package|Class)\b|javax?\.[a-z]+\.\w+|org\.apache\.)/;
const ASSIGNED_NAME = /(?<![\w$.])([\p{L}_$][\p{L}\p{N}_$]*)(?:\s*=(?![=>])|\s+(?:in|of)\s)/gu;

function placeOf(at: Place | undefined, error: unknown): Place | undefined {
  const line = LINE_IN_STACK.exec((error as Error | undefined)?.stack ?? "")?.[1];
  if (at === undefined || line === undefined || line === "1") return at;
  return { file: at.file, line: (at.line ?? 1) + Number(line) - 1 };
}

function parses(compile: () => unknown): boolean {
  try {
    compile();
    return true;
  } catch {
    return false;
  }
}

/**
 * Old scripts assign to names that they never declare. Those would become globals, and carry one message's values to the
 * next, so each call gets variables of its own for them. A name too many does no harm.
 */
function undeclaredNames(text: string): string[] {
  const assigned = new Set(Array.from(text.matchAll(ASSIGNED_NAME), ([, name]) => name!));
  const isBuiltIn = (name: string): boolean => name in globalThis && /^[A-Z]|^eval$|^undefined$/.test(name);
  return [...assigned].filter((name) => !isBuiltIn(name) && parses(() => new Script(`"use strict"; var ${name}`)));
}

function refuseJava(text: string, at: Place | undefined): void {
  const found = USE_OF_JAVA.exec(text.replaceAll(TEXT_OR_COMMENT, ""))?.[0];
  if (found === undefined) return;
  throw new Problem("SCRIPT_INVALID", {
    at,
    message: `The script calls Java ("${found}").`,
    hint: "Use what JavaScript and Node have, such as Date, Buffer and crypto.randomUUID(), or call a TypeScript bean.",
  });
}

/** The body of a function that gives the script's value. Every form keeps the script's line numbers. */
function bodyOf(text: string, at: Place | undefined): string {
  try {
    compileFunction(text, [], { filename: FILE_NAME });
  } catch (error) {
    if (parses(() => new Script(`(${text}\n)`))) return `return (${text}\n);`;
    const hint = /[=(]\s*<[a-z]|\.\.[\w*]|\.@|\w::\w/i.test(text)
      ? "XML within JavaScript (E4X) is no part of the language. Build the XML as text, or with XSLT."
      : undefined;
    const message = `The script is not JavaScript: ${messageOf(error)}.`;
    throw new Problem("SCRIPT_INVALID", { at: placeOf(at, error), message, hint });
  }
  const hasReturn = !parses(() => new Script(text));
  if (hasReturn) return text;
  const isExpression = !/^\s*function\b/.test(text) && parses(() => new Script(`(${text}\n)`));
  if (isExpression) return `return (${text}\n);`;
  // Only eval gives the value of the last statement. V8 compiles the same text once.
  return `return eval(${JSON.stringify(`${text}\n//# sourceURL=${FILE_NAME}`)});`;
}

/** Throws `SCRIPT_INVALID`, with the line. */
export function compileScript(text: string, { at, names, java }: ScriptSettings): InlineScript {
  refuseJava(java ? text.replaceAll(java, "") : text, at);
  const variables = [...new Set([...names, ...undeclaredNames(text)])];
  // In a block, `let` may take any of those names for itself, while `var body = body + 1` still sees the given one.
  const call = compileFunction(`{${bodyOf(text, at)}\n}`, variables, { filename: FILE_NAME });
  const words = new Set(text.match(/[\w$]+/g));
  return {
    uses: (name) => words.has(name),
    run(...values) {
      try {
        return call.apply({}, values);
      } catch (error) {
        // What the caller's own objects throw keeps its class.
        if (isProblem(error) || isOutage(error) || isPermanent(error)) throw error;
        const message = `The script failed: ${messageOf(error)}`;
        const problem = new Problem("SCRIPT_FAILED", { at: placeOf(at, error), message, cause: error });
        throw Object.assign(problem, { javaClass: "javax.script.ScriptException" });
      }
    },
  };
}
