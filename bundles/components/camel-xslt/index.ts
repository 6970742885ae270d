import { choice, flag, isProblem, text, type BundleContext } from "caravanserai";
import {
  andThen,
  component,
  JAVA_CLASSES,
  noEffect,
  refused,
  registerComponent,
  sourceOption,
  sourceReader,
  TEMPLATE_OPTIONS,
  templateLoader,
  type Awaitable,
  type Component,
  type Endpoint,
  type Site,
} from "caravanserai/camel-core";
import { encodeLast, encodersFor } from "caravanserai/charsets";
import type { Resolver, Source } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { isNothing, unsuitable, withCharset } from "caravanserai/values";
import { compileBuiltIn, inputOf, type Result, type Transformer } from "./engine.ts";
import { checkReach } from "./reach.ts";
import { compileWithSaxon, loadSaxon, missingSaxon } from "./saxon.ts";

const HEADERS = { file: "CamelXsltResourceUri", text: "CamelXsltStylesheet" };

const OUTPUTS = {
  string: (result: Result): unknown => result.text(),
  bytes: (result: Result): unknown =>
    withCharset(encodeLast(encodersFor(result.encoding)("The stylesheet's result"), result.text()), result.encoding),
  DOM: (result: Result): unknown => result.document(),
};

const options = {
  ...TEMPLATE_OPTIONS,
  output: choice(["string", "bytes", "DOM"], {
    default: "string",
    doc: "The result is text, bytes in the charset of `xsl:output`, or a document that the next step need not parse.",
  }),
  source: sourceOption,
  failOnNullBody: flag({ default: true, doc: "A message with no body fails." }),
  useJsonBody: flag({ doc: "With Saxon: the body is JSON, which the stylesheet sees as `json-to-xml()` gives it." }),
  saxon: flag({ doc: "Camel 2's way to say `xslt-saxon:`." }),
  transformerFactoryClass: text({ doc: "A class of `net.sf.saxon` says `xslt-saxon:`. Any other is XSLT 1.0." }),
};
type XsltEndpoint = Endpoint<typeof options>;

const omitted = [
  noEffect("One compiled stylesheet serves all messages.", "transformerCacheSize allowStAX xpathTotalOpLimit"),
  noEffect("A stylesheet calls no Java, and opens only the files of its own bundle or folder.", "secureProcessing"),
  refused("Send the result to a file: endpoint.", "deleteOutputFile"),
  refused("For Saxon, write xslt-saxon:. XSLT 1.0 needs no factory.", "transformerFactory"),
  refused(
    JAVA_CLASSES,
    `entityResolver errorListener resultHandlerFactory transformerFactoryConfigurationStrategy uriResolver converter
    xsltMessageLogger saxonConfiguration saxonExtensionFunctions`,
  ),
];

function wantsSaxon({ scheme, options: { saxon, transformerFactoryClass, useJsonBody } }: XsltEndpoint): boolean {
  return (
    scheme === "xslt-saxon" || saxon || useJsonBody || transformerFactoryClass?.startsWith("net.sf.saxon") === true
  );
}

/** A stylesheet of version 1.0 means the same to Saxon and to us, and so needs nothing installed. */
function asVersionOne(source: Source, resolve: Resolver): Transformer | undefined {
  try {
    const { version, transform } = compileBuiltIn(source, resolve);
    return version < 2 ? transform : undefined;
  } catch (error) {
    if (!isProblem(error)) throw error;
    return undefined;
  }
}

async function loader(
  ctx: BundleContext,
  endpoint: XsltEndpoint,
  site: Site,
): Promise<(x: Exchange) => Awaitable<Transformer>> {
  const { useJsonBody } = endpoint.options;
  const saxon = wantsSaxon(endpoint) ? await loadSaxon(ctx) : undefined;
  const compile = (source: Source, resolve: Resolver): Awaitable<Transformer> => {
    if (!wantsSaxon(endpoint)) return compileBuiltIn(source, resolve).transform;
    const builtIn = useJsonBody ? undefined : asVersionOne(source, resolve);
    if (builtIn) return builtIn;
    const reach = checkReach(source, resolve);
    if (saxon) return compileWithSaxon(saxon, reach, useJsonBody);
    if (site.running) throw missingSaxon();
    return () => {
      throw missingSaxon();
    };
  };
  return templateLoader(endpoint, site, { headers: HEADERS, compile });
}

function describe(ctx: BundleContext, scheme: string, summary: string): Component {
  return component({
    schemes: [scheme],
    summary,
    syntax: `${scheme}:stylesheet.xsl`,
    pathParameters: "resourceUri",
    staysInside: true,
    options,
    omitted,
    omittedHeaders: [refused("Send the result to a file: endpoint.", "CamelXsltFileName")],
    prepare: (endpoint, site) => loader(ctx, endpoint, site),
    async produce(endpoint, site) {
      const transformerFor = await loader(ctx, endpoint, site);
      const source = sourceReader(endpoint.options.source);
      const bodyOf = OUTPUTS[endpoint.options.output];
      return (x) => {
        const job = { x, source, log: site.log, forText: endpoint.options.output !== "DOM" };
        if (endpoint.options.failOnNullBody && isNothing(inputOf(job)))
          throw unsuitable(
            `There is no ${source?.name ?? "body"} to transform.`,
            "To allow that, set failOnNullBody=false.",
          );
        return andThen(transformerFor(x), (transform) => {
          x.body = bodyOf(transform(job));
        });
      };
    },
  });
}

export function start(ctx: BundleContext): void {
  registerComponent(ctx.services, describe(ctx, "xslt", "Transforms XML with an XSLT 1.0 stylesheet."));
  registerComponent(ctx.services, describe(ctx, "xslt-saxon", "Transforms XML with an XSLT 2.0 or 3.0 stylesheet."));
}
