import { readFileSync } from "node:fs";
import { flag, text } from "caravanserai";
import { decodeDefinition } from "caravanserai/internal";
import { setBody } from "../beans/invoke.ts";
import type { RouteExchange } from "../runtime/exchange.ts";
import { component, type Endpoint } from "../spi/component.ts";
import { noEffect, refused } from "../spi/options.ts";
import { routeInvalid } from "../spi/problems.ts";
import type { Evaluator, Site } from "../spi/site.ts";
import { decodeOption } from "../uri-values.ts";

const options = {
  script: text({ doc: "The expression, in place of the path's." }),
  transform: flag({ doc: "Its value becomes the body.", default: true }),
  resultType: text({ doc: "The type that the value is converted to." }),
  binary: flag({ doc: "The resource's bytes are the value." }),
};

async function evaluatorOf(
  { path, dynamic, options: values }: Endpoint<typeof options>,
  site: Site,
): Promise<Evaluator> {
  const [, language, inPath] = /^([^:]*):?([^]*)$/.exec(path)!;
  const written = values.script ?? inPath!;
  const resource = /^(?:resource:(.+)|((?:classpath|file):.+))$/.exec(written)?.slice(1).find(Boolean);
  if (dynamic)
    throw routeInvalid("language: cannot be a computed endpoint, since a message's text is never run. Use it in a to.");
  if (written === "")
    throw routeInvalid(
      "language: needs an expression.",
      "Write language:simple:TEXT, or language:simple:classpath:FILE.",
    );
  if (values.binary && resource === undefined) throw routeInvalid('"binary" of language: needs a resource.');
  const content = resource === undefined ? undefined : readFileSync(site.resource(resource));
  if (values.binary) return () => Buffer.from(content!);
  const script = content ? site.fill(decodeDefinition(content, resource!)) : (values.script ?? decodeOption(written));
  return site.expression({
    language: language!,
    text: script,
    options: { resultType: values.resultType, trim: false },
  });
}

export const languageComponent = component({
  schemes: ["language"],
  summary: "Evaluates an expression in any language, written in the address or in a file.",
  syntax: "language:name:expression",
  pathParameters: "languageName:resourceUri",
  keepsPattern: true,
  options,
  omitted: [
    noEffect("The expression is read and compiled when the bundle starts.", "contentCache cacheScript"),
    noEffect("An expression sees what it sees in any step.", "allowContextMapAll"),
    refused(
      "A message's text is never run. Choose among written expressions with a choice.",
      "allowTemplateFromHeader",
    ),
  ],
  omittedHeaders: [refused("A message's text is never run.", "CamelLanguageScript")],
  async prepare(endpoint, site) {
    if (!site.running) await evaluatorOf(endpoint, site);
  },
  async produce(endpoint, site) {
    const evaluate = await evaluatorOf(endpoint, site);
    return endpoint.options.transform ? (x) => setBody(x as RouteExchange, evaluate(x)) : evaluate;
  },
});
