import type { BundleContext } from "caravanserai";
import { ExchangeView, JAVA_VARIABLES, language, Language, registerNamed, toText } from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { compileScript } from "caravanserai/scripts";

type Read = (exchange: ExchangeView, x: Exchange) => unknown;

const VARIABLES = new Map<string, Read>([
  ...[...JAVA_VARIABLES].filter(([name]) => name !== "in"),
  ["message", ({ message }) => message],
  ["properties", ({ properties }) => properties],
  ["exchangeId", ({ exchangeId }) => exchangeId],
  ["context", ({ context }) => context],
  ["x", (_exchange, x) => x],
]);

/** Camel 2 took what a script assigned to `result` for its value. */
const ASSIGNS_RESULT = /(?<![\w$.])(?<!(?:var|let|const)\s+)result\s*=(?![=>])/;

const javaScript = language({
  names: ["js", "javaScript", "javascript"],
  summary: "JavaScript. Its value is what it returns, or that of its last statement.",
  options: {},
  expression({ text, definition }, site) {
    const variables = new Map(VARIABLES).set("print", () => (value: unknown) => site.log.info(toText(value)));
    // The lines that were trimmed off count, so that an error has the file's own line.
    const above = /^\s*/.exec(definition.text ?? "")![0].replaceAll(/[^\n]/g, "");
    const code = above + (ASSIGNS_RESULT.test(text) ? `${text}\n;result` : text);
    const script = compileScript(code, { at: site.at, names: [...variables.keys()] });
    const readers = [...variables].map(([name, read]) => (script.uses(name) ? read : undefined));
    const run = (x: Exchange): unknown => {
      const view = new ExchangeView(x, "script");
      return script.run(...readers.map((read) => read?.(view, x))) ?? null;
    };
    // A script may act outside the journal, so the exchange's earlier sends must be on disk first.
    return (x) => x.flushed()?.then(() => run(x)) ?? run(x);
  },
});

export function start(ctx: BundleContext): void {
  registerNamed(ctx.services, Language, javaScript);
}
