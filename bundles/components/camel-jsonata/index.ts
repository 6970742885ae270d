import { choice, flag, Problem, type BundleContext } from "caravanserai";
import {
  component,
  JAVA_CLASSES,
  noEffect,
  refused,
  registerComponent,
  TEMPLATE_OPTIONS,
  templateLoader,
  type Endpoint,
  type Site,
} from "caravanserai/camel-core";
import type { Source } from "caravanserai/internal";
import { parseJson, stringifyJson } from "caravanserai/json";
import type { Exchange } from "caravanserai/routes";

/** An evaluation never lets other work run, so one that does not end must be cut off. */
const LIMITS = { timeout: 10_000, stack: 1000 };

const options = {
  contentCache: TEMPLATE_OPTIONS.contentCache,
  outputType: choice(["Jackson", "JsonString"], {
    default: "Jackson",
    doc: "The result is plain objects and lists (`Jackson`), or JSON text (`JsonString`).",
  }),
  inputType: choice(["Jackson", "JsonString"], { doc: "JSON text and plain objects are both always read." }),
  prettyPrint: flag({ doc: "Indents JSON text." }),
};

/** The library throws plain objects. */
function problemOf(code: string, { file, text }: Source, error: unknown): Problem {
  const { message, position } = error as { message: string; position?: number };
  const line = position === undefined ? undefined : text.slice(0, position).split("\n").length;
  return new Problem(code, { at: { file, line }, message: `JSONata: ${message}` });
}

async function loader(
  endpoint: Endpoint<typeof options>,
  site: Site,
): Promise<(x: Exchange) => (input: unknown) => Promise<unknown>> {
  const { default: jsonata } = await import("jsonata");
  return templateLoader(endpoint, site, {
    compile(source) {
      try {
        const expression = jsonata(source.text, LIMITS);
        return (input: unknown) =>
          expression.evaluate(input).catch((error: unknown) => {
            throw problemOf("TEMPLATE_FAILED", source, error);
          });
      } catch (error) {
        throw problemOf("TEMPLATE_INVALID", source, error);
      }
    },
  });
}

const jsonata = component({
  schemes: ["jsonata"],
  summary: "Reshapes JSON with a JSONata expression.",
  syntax: "jsonata:expression.jsonata",
  pathParameters: "resourceUri",
  staysInside: true,
  options,
  omitted: [
    noEffect("The expression is the file's, and sees only the body.", "allowContextMapAll allowTemplateFromHeader"),
    refused(JAVA_CLASSES, "frameBinding"),
  ],
  prepare: loader,
  async produce(endpoint, site) {
    const expressionFor = await loader(endpoint, site);
    const { outputType, prettyPrint } = endpoint.options;
    return async (x) => {
      const text = stringifyJson(await expressionFor(x)(x.json()), prettyPrint ? 2 : undefined);
      // The library's own lists and objects carry its marks, and share parts with the old body.
      x.body = outputType === "JsonString" ? text : parseJson(text);
    };
  },
});

export function start(ctx: BundleContext): void {
  registerComponent(ctx.services, jsonata);
}
