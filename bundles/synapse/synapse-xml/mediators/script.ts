import type { Logger, Place } from "caravanserai";
import { didYouMean, flowClock, type XmlElement } from "caravanserai/internal";
import type { Exchange, Step } from "caravanserai/routes";
import { compileScript, type InlineScript } from "caravanserai/scripts";
import { toText } from "caravanserai/values";
import { step } from "../flow/steps.ts";
import { libraryOf } from "../libraries/library.ts";
import { scriptRegistry } from "../libraries/saved-tokens.ts";
import { adaptedScript } from "../libraries/scripts.ts";
import { attributesOf, childrenOf, invalid, unsupported } from "../read/elements.ts";
import { keyed } from "../read/keyed.ts";
import type { Reading } from "../read/reading.ts";
import { optionalText, requiredText } from "../read/values.ts";
import { MessageContext } from "./script-context.ts";
import { AxiomNode } from "./script-envelope.ts";
import { checkJavaCalls, JAVA_CALL, JAVA_METHODS, javaPackages } from "./script-java.ts";

const JAVASCRIPT = /^(?:js|javascript|(?:nashorn|rhino|graal\.?)js)$/i;
const methodsOf = ({ prototype }: { prototype: object }): string[] =>
  Object.getOwnPropertyNames(prototype).filter((name) => name !== "constructor");
const METHODS = methodsOf(MessageContext);
const AXIOM_METHODS = methodsOf(AxiomNode);
/** What has a name like one of Axiom's methods, and can be called. */
const CALLABLE = new Set([
  ...METHODS,
  ...AXIOM_METHODS,
  ...methodsOf(Date),
  ...JAVA_METHODS,
  "getAddress",
  "hasNext",
  "hasOwnProperty",
]);
const LIKE_AXIOM =
  /\.((?:get|set|add|insert|remove|declare|find|serialize|build|discard|create|has)[A-Z]\w*|serialize|build|discard|toStringWithConsume)\s*\(/g;
const COMMENT = /\/\*[^]*?\*\/|(?<=^|[\s;])\/\/.*/gm;
/** On Java's engines a property is a Java string, which has these. */
const OF_JAVA_STRINGS = /\.(equals|equalsIgnoreCase|isEmpty|length|contains|matches|compareTo|replaceFirst)\(/;
/** Java reads such a text as a regular expression, and JavaScript letter by letter. */
const PATTERN_AS_TEXT = /\.replaceAll\(\s*(["'])(?:(?!\1).)*?(?:\\\\|[[^$|*+?(.])(?:(?!\1).)*\1/;

const definesItself = (code: string, name: string): boolean =>
  new RegExp(`\\b${name}\\s*[:=]\\s*(?:function|\\()`).test(code);

function checkAxiom(code: string, element: XmlElement): void {
  if (!code.includes("getEnvelope(")) return;
  const called = Array.from(code.matchAll(LIKE_AXIOM), ([, name]) => name!);
  const lacking = called.find((name) => !CALLABLE.has(name) && !definesItself(code, name));
  if (lacking !== undefined)
    throw unsupported(element, `There are: ${AXIOM_METHODS.join(", ")}.`, `Axiom's ${lacking}()`);
}

function checkConfiguration(code: string, element: XmlElement): void {
  for (const [, method = ""] of code.matchAll(/\bmc\.getConfiguration\(\)(?:\s*\.getRegistry\(\)\s*\.(\w+))?/g)) {
    if (libraryOf(element) && Object.hasOwn(scriptRegistry, method)) continue;
    throw unsupported(element, "The registry is read-only. Read it with mc.getEntry(key).", "mc.getConfiguration()");
  }
}

function compile(text: string, at: Place, element: XmlElement): InlineScript {
  const code = text.replaceAll(COMMENT, "");
  const called = Array.from(code.matchAll(/(?<![\w$.])mc\.(\w+)\s*\(/g), ([, name]) => name!);
  const lacking = called.find((name) => !METHODS.includes(name));
  if (lacking !== undefined) {
    throw unsupported(element, didYouMean(lacking, METHODS) ?? `There are: ${METHODS.join(", ")}.`, `mc.${lacking}()`);
  }
  checkAxiom(code, element);
  checkConfiguration(code, element);
  checkJavaCalls(code, element);
  const ofJava = OF_JAVA_STRINGS.exec(code)?.[1];
  if (ofJava !== undefined && !definesItself(code, ofJava))
    throw unsupported(
      element,
      "Texts are JavaScript's: compare with ===, search with includes, and read length with no parentheses.",
      `Java's ${ofJava}()`,
    );
  const ambiguous = PATTERN_AS_TEXT.exec(code)?.[0];
  if (ambiguous !== undefined)
    throw unsupported(
      element,
      "Java reads that text as a regular expression, and JavaScript does not. Write it as /…/g.",
      `${ambiguous.slice(1)}, …)`,
    );
  return compileScript(text, { at, names: ["mc", "print", "JSON", "java", "Packages"], java: JAVA_CALL });
}

/** A script that gives `false` ends the flow. */
function run(compiled: InlineScript, x: Exchange, log: Logger): Promise<void> | undefined {
  const serialized = new Set<string>();
  const stringify = (...given: Parameters<typeof JSON.stringify>): string => {
    const text = JSON.stringify(...given);
    if (/^[{[]/.test(text)) serialized.add(text);
    return text;
  };
  const print = (...values: unknown[]): void => log.info("%s", values.map((value) => toText(value)).join(" "));
  const context = new MessageContext(x, log, serialized, compiled.uses("getAddress"));
  let pause = 0;
  const addPause = (ms: number): void => {
    pause += ms;
  };
  const java = compiled.uses("java") ? javaPackages(addPause) : undefined;
  const result = compiled.run(context, print, { parse: JSON.parse, stringify }, java, { java });
  MessageContext.settle(context);
  if (result === false) x.stop();
  return pause > 0 ? flowClock.sleep(pause, x.signal) : undefined;
}

export function script(element: XmlElement, reading: Reading): Step {
  const {
    language,
    key,
    function: name,
  } = attributesOf(element, {
    language: requiredText("js for JavaScript."),
    key: optionalText,
    function: optionalText,
  });
  if (!JAVASCRIPT.test(language))
    throw unsupported(
      element,
      'Write it in JavaScript, or in TypeScript for a <class name="…"/>.',
      `A script in the language "${language}"`,
    );
  const included = childrenOf(element, "include").include.map(
    (child) => attributesOf(child, { key: requiredText("Names the script.") }).key,
  );
  if (key === undefined) {
    if (name !== undefined || included.length > 0)
      throw invalid(element, 'A <script> with "function" or <include> needs "key".');
    const inline = compile(libraryOf(element) ? adaptedScript(element.text) : element.text, element.at, element);
    return step(element, undefined, {
      callsOut: true,
      create:
        ({ log }) =>
        (x) =>
          run(inline, x, log),
    });
  }
  const called = name ?? "mediate";
  if (!/^[\w$]+$/.test(called)) throw invalid(element, `"${called}" is not the name of a function.`);
  const includes = included.map((other) => reading.resource(other, element));
  const stored = keyed(key, element, reading, ({ text, path }, file) => {
    const others = includes.map((read) => read().text).join("\n;");
    if (!`${text}\n${others}`.includes(called)) throw invalid(element, `The script ${file} has no function ${called}.`);
    // What is included runs first, and the script's own lines keep their numbers.
    const at = { file: path ?? file, line: others === "" ? 1 : 1 - others.split("\n").length };
    return compile(`${others && `${others}\n;`}${text}\n;return ${called}(mc);`, at, element);
  });
  return step(element, `${key} ${called}`, {
    callsOut: true,
    prepare: () => included.every((other) => reading.holds(other)) && stored.check(),
    create({ log }) {
      const scriptFor = stored.open();
      return (x) => run(scriptFor(x), x, log);
    },
  });
}
