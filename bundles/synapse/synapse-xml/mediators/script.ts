import type { Logger, Place } from "caravanserai";
import { didYouMean, type XmlElement } from "caravanserai/internal";
import type { Exchange, Step } from "caravanserai/routes";
import { compileScript, type InlineScript } from "caravanserai/scripts";
import { toText } from "caravanserai/values";
import { step } from "../flow/steps.ts";
import { attributesOf, childrenOf, invalid, unsupported } from "../read/elements.ts";
import { keyed } from "../read/keyed.ts";
import type { Reading } from "../read/reading.ts";
import { optionalText, requiredText } from "../read/values.ts";
import { MessageContext } from "./script-context.ts";

const JAVASCRIPT = /^(?:js|javascript|(?:nashorn|rhino|graal\.?)js)$/i;
const METHODS = Object.getOwnPropertyNames(MessageContext.prototype).filter((name) => name !== "constructor");
const COMMENT = /\/\*[^]*?\*\/|(?<=^|[\s;])\/\/.*/gm;
/** On Java's engines a property is a Java string, which has these. */
const OF_JAVA_STRINGS = /\.(equals|equalsIgnoreCase|isEmpty|length|contains|matches|compareTo|replaceFirst)\(/;
/** Java reads such a text as a regular expression, and JavaScript letter by letter. */
const PATTERN_AS_TEXT = /\.replaceAll\(\s*(["'])(?:(?!\1).)*?(?:\\\\|[[^$|*+?(.])(?:(?!\1).)*\1/;

function compile(text: string, at: Place, element: XmlElement): InlineScript {
  const code = text.replaceAll(COMMENT, "");
  const called = Array.from(code.matchAll(/(?<![\w$.])mc\.(\w+)\s*\(/g), ([, name]) => name!);
  const lacking = called.find((name) => !METHODS.includes(name));
  if (lacking !== undefined) {
    const axiom =
      lacking === "getEnvelope" ? "It gives Java's objects. Use mc.getEnvelopeXML(), <enrich> or <xslt>." : undefined;
    throw unsupported(
      element,
      axiom ?? didYouMean(lacking, METHODS) ?? `There are: ${METHODS.join(", ")}.`,
      `mc.${lacking}()`,
    );
  }
  const ofJava = OF_JAVA_STRINGS.exec(code)?.[1];
  if (ofJava !== undefined && !new RegExp(`\\b${ofJava}\\s*[:=]\\s*(?:function|\\()`).test(code))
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
  return compileScript(text, { at, names: ["mc", "print", "JSON"] });
}

/** A script that gives `false` ends the flow. */
function run(compiled: InlineScript, x: Exchange, log: Logger): void {
  const serialized = new Set<string>();
  const stringify = (...given: Parameters<typeof JSON.stringify>): string => {
    const text = JSON.stringify(...given);
    if (/^[{[]/.test(text)) serialized.add(text);
    return text;
  };
  const print = (...values: unknown[]): void => log.info("%s", values.map((value) => toText(value)).join(" "));
  if (compiled.run(new MessageContext(x, log, serialized), print, { parse: JSON.parse, stringify }) === false) x.stop();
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
    const inline = compile(element.text, element.at, element);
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
