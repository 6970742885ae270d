import { dirname } from "node:path";
import { isProblem, Problem } from "caravanserai";
import type { Processor } from "caravanserai/camel-core";
import { isInside, type XmlElement } from "caravanserai/internal";
import type { Exchange, Step } from "caravanserai/routes";
import { bodyOf, detached, headerOf, isEnvelope } from "caravanserai/soap";
import { validationError } from "caravanserai/values";
import { parseDocument, XmlNode } from "caravanserai/xml";
import { compileStylesheet, filesWithin, type Resolver, type Stylesheet, type Transformed } from "caravanserai/xslt";
import { step } from "../flow/steps.ts";
import { envelopeOf, parseEnvelope, PAYLOAD_NAMESPACE, setEnvelope } from "../message/envelope.ts";
import { compileExpression, dynamicPart, nodesOf } from "../message/expressions.ts";
import { attributesOf, childrenOf } from "../read/elements.ts";
import { keyed } from "../read/keyed.ts";
import type { Reading, Resource } from "../read/reading.ts";
import { optionalText, requiredText, valueAttributes, valueSource } from "../read/values.ts";

const LATER_VERSION = /<[\w.-]*:?(?:stylesheet|transform)\s[^>]*?\bversion\s*=\s*["'][2-9]/;
const NEEDS_A_FILE =
  "A stylesheet of XSLT 2.0 or 3.0 must be a file of the registry or a local entry's src, with a fixed key and no <resource>.";

/** The address of the endpoint that runs a stylesheet which needs more than XSLT 1.0. */
type SaxonUri = string;
type Parameters = ReadonlyMap<string, ReturnType<typeof valueSource>>;

/** A stylesheet opens what `resource` elements name, and the files of its own bundle, registry or folder. */
function resolverOf(path: string | undefined, named: ReadonlyMap<string, () => Resource>, reading: Reading): Resolver {
  const roots = [reading.ctx.bundle.root, ...reading.registryFolders];
  return (href, base) => {
    const resource = named.get(href)?.();
    if (resource) return { file: resource.path ?? href, text: resource.text };
    if (path === undefined) throw new Error(`a local entry has no folder; add <resource location="${href}" key="…"/>`);
    return filesWithin(roots.find((root) => isInside(root, path)) ?? dirname(path))(href, base);
  };
}

function resultOf(transformed: Transformed): XmlNode {
  return transformed.method === "text"
    ? XmlNode.element("text", PAYLOAD_NAMESPACE, transformed.text())
    : transformed.document().elements[0]!;
}

/** It sees the mediator's parameters, and no other header or property. */
async function bySaxon(send: Processor, x: Exchange, node: XmlNode, parameters: Parameters): Promise<XmlNode> {
  const job = x.copy();
  for (const scope of [job.headers, job.properties, job.variables]) scope.clear();
  for (const [name, source] of parameters) job.headers.set(name, source(x).toString());
  job.body = detached(node).toString();
  await send(job);
  if (job.exception !== undefined) throw job.exception;
  const text = job.text();
  return text.trimStart().startsWith("<")
    ? parseDocument(text.trimStart()).elements[0]!
    : XmlNode.element("text", PAYLOAD_NAMESPACE, text);
}

/** Of the result for a SOAP body or header only the children count, as in Synapse. */
function replace(x: Exchange, envelope: XmlNode, source: XmlNode, result: XmlNode): void {
  if (source === envelope) {
    if (!isEnvelope(result)) throw new Error("The stylesheet is given the SOAP envelope, and has not made one.");
    return setEnvelope(x, result, true);
  }
  if (source === bodyOf(envelope) || source === headerOf(envelope))
    source.replaceChildren(...result.elements.map((child) => detached(child)));
  else source.replaceWith(result);
  setEnvelope(x, envelope);
}

export function xslt(element: XmlElement, reading: Reading): Step {
  const { key, source, target } = attributesOf(element, {
    key: requiredText("Names the stylesheet."),
    source: optionalText,
    target: optionalText,
  });
  const children = childrenOf(element, "property", "resource");
  const parameters = new Map(
    children.property.map((child) => {
      const written = attributesOf(child, { name: requiredText("The parameter's name."), ...valueAttributes });
      return [written.name, valueSource(child, written)];
    }),
  );
  const resourceKeys = new Map(
    children.resource.map((child) => {
      const written = attributesOf(child, {
        location: requiredText("What the stylesheet writes."),
        key: requiredText("What that stands for."),
      });
      return [written.location, written.key];
    }),
  );
  const named = new Map([...resourceKeys].map(([location, name]) => [location, reading.resource(name, element)]));
  const selection = source === undefined ? undefined : compileExpression(source, element);
  const isPlain = named.size === 0 && !dynamicPart(key, element);
  const stylesheet = keyed(key, element, reading, ({ text, path }, name): Stylesheet | SaxonUri => {
    const resolve = resolverOf(path, named, reading);
    try {
      return compileStylesheet({ file: path ?? name, text }, { resolve, joinsItems: true });
    } catch (error) {
      if (!isProblem(error) || !LATER_VERSION.test(text)) throw error;
      if (path !== undefined && isPlain) return `xslt-saxon:file:${path}`;
      throw new Problem(error.code, { at: element.at, message: `${name}: ${error.message}`, hint: NEEDS_A_FILE });
    }
  });
  const envelopeFor = target === undefined ? parseEnvelope : envelopeOf;
  const inputIn = (x: Exchange, envelope: XmlNode): XmlNode => {
    const [node] = selection ? nodesOf(selection.select(x, envelope)) : bodyOf(envelope).elements;
    if (node?.kind === "element") return node;
    throw validationError(`The message has no element${source ? ` at ${source}` : ""} to transform.`);
  };
  const keep = (x: Exchange, envelope: XmlNode, node: XmlNode, result: XmlNode): void => {
    if (target === undefined) replace(x, envelope, node, result);
    else x.properties.set(target, result);
  };
  return step(element, key, {
    prepare(site) {
      const checked = [...resourceKeys.values()].every((name) => reading.holds(name)) && stylesheet.check();
      return typeof checked === "string" && site.checkEndpoint(checked);
    },
    async create(site) {
      const fixed = stylesheet.fixed?.();
      if (typeof fixed === "string") {
        const send = await site.producer(fixed);
        return async (x) => {
          const envelope = envelopeFor(x);
          const node = inputIn(x, envelope);
          keep(x, envelope, node, await bySaxon(send, x, node, parameters));
        };
      }
      const stylesheetFor = fixed ? () => fixed : stylesheet.open();
      return (x) => {
        const envelope = envelopeFor(x);
        const node = inputIn(x, envelope);
        const transformed = (stylesheetFor(x) as Stylesheet).transform(node, {
          parameter: (name) => parameters.get(name)?.(x).toString(),
          message: (text) => site.log.warn("%s: %s", key, text),
        });
        keep(x, envelope, node, resultOf(transformed));
      };
    },
  });
}
