import type { BundleContext } from "caravanserai";
import {
  component,
  ExchangeView,
  includedSource,
  JAVA_VARIABLES,
  memberReader,
  NO_MEMBER,
  noEffect,
  refused,
  registerComponent,
  TEMPLATE_ENCODING,
  TEMPLATE_OPTIONS,
  templateLoader,
  WHOLE_CONTEXT,
  type TemplateKind,
} from "caravanserai/camel-core";
import { documentOf } from "caravanserai/camel-xpath";
import { messageOf, type Resolver, type Source } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { compileFreeMarker, type Fill } from "./template.ts";

export type { Guard, Position, Print } from "./guard.ts";
export { compileFreeMarker, type Fill };

/** A name is relative to the file that includes it, unless it starts with "/". */
function openIncluded(name: string, from: string, resolve: Resolver): Source {
  if (name.startsWith("/")) return includedSource(name.slice(1), from, resolve);
  try {
    return resolve(encodeURI(name), from);
  } catch (error) {
    throw new Error(`"${name}" cannot be read: ${messageOf(error)}`, { cause: error });
  }
}

const FREEMARKER: TemplateKind<Fill> = {
  headers: { file: "CamelFreemarkerResourceUri", text: "CamelFreemarkerTemplate" },
  compile: ({ file, text }, resolve) =>
    compileFreeMarker(text, { file }, (name, from) => openIncluded(name, from, resolve)),
};

function modelOf(x: Exchange): (name: string) => unknown {
  const view = new ExchangeView(x, "template");
  const given = new Map<string, unknown>();
  return (name) => {
    if (!given.has(name)) given.set(name, JAVA_VARIABLES.get(name)?.(view));
    return given.get(name);
  };
}

function modelIn(object: unknown): (name: string) => unknown {
  return (name) => {
    const value = memberReader(name)(object);
    return value === NO_MEMBER ? undefined : value;
  };
}

const freemarker = component({
  schemes: ["freemarker"],
  summary: "Fills a FreeMarker template from the message.",
  syntax: "freemarker:template.ftl",
  pathParameters: "resourceUri",
  staysInside: true,
  options: { ...TEMPLATE_OPTIONS, encoding: TEMPLATE_ENCODING },
  omitted: [
    WHOLE_CONTEXT,
    noEffect("contentCache=false reads the template for each message.", "templateUpdateDelay"),
    refused("Templates run with FreeMarker's default settings. Change them with #ftl and #setting.", "configuration"),
  ],
  prepare: (endpoint, site) => templateLoader(endpoint, site, FREEMARKER),
  async produce(endpoint, site) {
    const templateFor = await templateLoader(endpoint, site, FREEMARKER);
    const { allowTemplateFromHeader } = endpoint.options;
    return (x) => {
      const own = allowTemplateFromHeader ? x.headers.get("CamelFreemarkerDataModel") : undefined;
      const model = own ? modelIn(own) : modelOf(x);
      const documentFor = (text: string): unknown =>
        text === model("body") && /^\s*</.test(text) ? documentOf(x) : undefined;
      x.body = templateFor(x)(model, documentFor);
    };
  },
});

export function start(ctx: BundleContext): void {
  registerComponent(ctx.services, freemarker);
}
