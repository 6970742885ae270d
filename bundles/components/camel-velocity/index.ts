import { choice, type BundleContext } from "caravanserai";
import {
  component,
  ExchangeView,
  includedSource,
  JAVA_VARIABLES,
  noEffect,
  refused,
  registerComponent,
  TEMPLATE_ENCODING,
  TEMPLATE_OPTIONS,
  templateLoader,
  WHOLE_CONTEXT,
  type TemplateKind,
} from "caravanserai/camel-core";
import type { Exchange } from "caravanserai/routes";
import { escapeAttribute } from "caravanserai/xml";
import { readIndex } from "./members.ts";
import { parseTemplate } from "./parse.ts";
import { Rendering, type Surroundings } from "./render.ts";
import type { Template } from "./syntax.ts";

const ESCAPES = {
  none: (text: string): string => text,
  xml: (text: string): string => escapeAttribute(text).replaceAll("'", "&#39;"),
  json: (text: string): string => JSON.stringify(text).slice(1, -1),
};

type Fill = (x: Exchange, escape: Surroundings["escape"], supplement: unknown) => string;

const VELOCITY: TemplateKind<Fill> = {
  headers: { file: "CamelVelocityResourceUri", text: "CamelVelocityTemplate" },
  compile({ file, text }, resolve) {
    const template = parseTemplate(text, file);
    const byFile = new Map<string, ReturnType<Surroundings["included"]>>();
    const included: Surroundings["included"] = (name, from) => {
      const source = includedSource(name, from, resolve);
      let parsed: Template | undefined;
      const parse = (): Template => {
        parsed ??= parseTemplate(source.text, source.file);
        return parsed;
      };
      if (!byFile.has(source.file)) byFile.set(source.file, { text: source.text, template: parse });
      return byFile.get(source.file)!;
    };
    // A name that the template itself holds is looked for once.
    const byName = new Map<string, ReturnType<Surroundings["included"]>>();
    const remembered: Surroundings["included"] = (name, from) => {
      const key = `${from}\n${name}`;
      const found = byName.get(key) ?? included(name, from);
      if (text.includes(name)) byName.set(key, found);
      return found;
    };
    return (x, escape, supplement) => {
      const view = new ExchangeView(x, "template");
      const given = new Map<string, unknown>();
      const variable = (name: string): unknown => {
        if (!given.has(name))
          given.set(name, (supplement ? readIndex(supplement, name) : null) ?? JAVA_VARIABLES.get(name)?.(view));
        return given.get(name);
      };
      return new Rendering({ variable, escape, included: remembered }).whole(template);
    };
  },
};

const velocity = component({
  schemes: ["velocity"],
  summary: "Fills a Velocity template from the message.",
  syntax: "velocity:template.vm",
  pathParameters: "resourceUri",
  staysInside: true,
  options: {
    ...TEMPLATE_OPTIONS,
    encoding: TEMPLATE_ENCODING,
    escape: choice(["none", "xml", "json"], {
      default: "none",
      doc: "Escapes each printed value, so that it stays text within XML or HTML, or within a JSON string.",
    }),
  },
  omitted: [
    WHOLE_CONTEXT,
    noEffect("contentCache also governs the files that a template includes.", "loaderCache"),
    refused("Templates run with Velocity 2's default settings. Load shared macros with #parse.", "propertiesFile"),
  ],
  omittedHeaders: [
    refused("Put the variables in CamelVelocitySupplementalContext, as an object.", "CamelVelocityContext"),
  ],
  prepare: (endpoint, site) => templateLoader(endpoint, site, VELOCITY),
  async produce(endpoint, site) {
    const templateFor = await templateLoader(endpoint, site, VELOCITY);
    const { escape, allowTemplateFromHeader } = endpoint.options;
    return (x) => {
      const supplement = allowTemplateFromHeader ? x.headers.get("CamelVelocitySupplementalContext") : undefined;
      x.body = templateFor(x)(x, ESCAPES[escape], supplement);
    };
  },
});

export function start(ctx: BundleContext): void {
  registerComponent(ctx.services, velocity);
}
