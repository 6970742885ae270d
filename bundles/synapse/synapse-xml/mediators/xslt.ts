import { dirname } from "node:path";
import { isInside, type XmlElement } from "caravanserai/internal";
import type { Exchange, Step } from "caravanserai/routes";
import { bodyOf, detached, headerOf, isEnvelope } from "caravanserai/soap";
import { validationError } from "caravanserai/values";
import { XmlNode } from "caravanserai/xml";
import { compileStylesheet, filesWithin, type Resolver, type Stylesheet, type Transformed } from "caravanserai/xslt";
import { step } from "../flow/steps.ts";
import { envelopeOf, parseEnvelope, PAYLOAD_NAMESPACE, setEnvelope } from "../message/envelope.ts";
import { compileExpression, nodesOf } from "../message/expressions.ts";
import { attributesOf, childrenOf } from "../read/elements.ts";
import { keyed } from "../read/keyed.ts";
import type { Reading, Resource } from "../read/reading.ts";
import { optionalText, requiredText, valueAttributes, valueSource } from "../read/values.ts";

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
  const stylesheet = keyed(key, element, reading, ({ text, path }, name): Stylesheet =>
    compileStylesheet({ file: path ?? name, text }, { resolve: resolverOf(path, named, reading), joinsItems: true }),
  );
  return step(element, key, {
    prepare: () => [...resourceKeys.values()].every((name) => reading.holds(name)) && stylesheet.check(),
    create({ log }) {
      const stylesheetFor = stylesheet.open();
      return (x) => {
        const envelope = target === undefined ? parseEnvelope(x) : envelopeOf(x);
        const [node] = selection ? nodesOf(selection.select(x, envelope)) : bodyOf(envelope).elements;
        if (node?.kind !== "element")
          throw validationError(`The message has no element${source ? ` at ${source}` : ""} to transform.`);
        const transformed = stylesheetFor(x).transform(node, {
          parameter: (name) => parameters.get(name)?.(x).toString(),
          message: (text) => log.warn("%s: %s", key, text),
        });
        if (target === undefined) replace(x, envelope, node, resultOf(transformed));
        else x.properties.set(target, resultOf(transformed));
      };
    },
  });
}
