import { text, type BundleContext } from "caravanserai";
import {
  component,
  ExchangeView,
  JAVA_VARIABLES,
  registerComponent,
  TEMPLATE_ENCODING,
  TEMPLATE_OPTIONS,
  templateLoader,
  WHOLE_CONTEXT,
  type Endpoint,
  type Site,
} from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { compileTemplate, type Fill } from "./template.ts";

const options = {
  ...TEMPLATE_OPTIONS,
  encoding: TEMPLATE_ENCODING,
  startDelimiter: text({ doc: "What opens a tag, in place of two braces." }),
  endDelimiter: text({ doc: "What closes a tag, in place of two braces." }),
};

async function loader(endpoint: Endpoint<typeof options>, site: Site): Promise<(x: Exchange) => Fill> {
  const { default: mustache } = await import("mustache");
  const { startDelimiter = "{{", endDelimiter = "}}" } = endpoint.options;
  // A writer of its own, since the shared one keeps every template for ever.
  const parse = (template: string): unknown => new mustache.Writer().parse(template, [startDelimiter, endDelimiter]);
  return templateLoader(endpoint, site, {
    headers: { file: "CamelMustacheResourceUri", text: "CamelMustacheTemplate" },
    compile: (source, resolve) => compileTemplate(source, resolve, parse),
  });
}

const mustache = component({
  schemes: ["mustache"],
  summary: "Fills a Mustache template from the message.",
  syntax: "mustache:template.mustache",
  pathParameters: "resourceUri",
  staysInside: true,
  options,
  omitted: [WHOLE_CONTEXT],
  prepare: loader,
  async produce(endpoint, site) {
    const templateFor = await loader(endpoint, site);
    return (x) => {
      const view = new ExchangeView(x, "template");
      x.body = templateFor(x)({ read: (name) => JAVA_VARIABLES.get(name)?.(view), values: [] });
    };
  },
});

export function start(ctx: BundleContext): void {
  registerComponent(ctx.services, mustache);
}
