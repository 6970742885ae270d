import { choice, serviceKey, type Values } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { Queries, ExternalQuery } from "caravanserai/camel-xquery";
import type { Exchange, Step } from "caravanserai/routes";
import { bodyOf, detached } from "caravanserai/soap";
import { toText, validationError } from "caravanserai/values";
import { asString, parseDocument, XmlNode, type XPathValue } from "caravanserai/xml";
import { step } from "../flow/steps.ts";
import { parseEnvelope, setEnvelope } from "../message/envelope.ts";
import { compileExpression, nodesOf } from "../message/expressions.ts";
import { ownText } from "../message/json-xml.ts";
import { attributesOf, childrenOf } from "../read/elements.ts";
import { keyed } from "../read/keyed.ts";
import type { Reading } from "../read/reading.ts";
import { optionalText, requiredText, valueAttributes } from "../read/values.ts";

// By name, since the feature camel-xquery is installed only once a file needs it.
const QUERIES = serviceKey<Queries>("serai.XQueries");

const VARIABLE = {
  name: requiredText("The variable's name."),
  type: choice(
    ["STRING", "BOOLEAN", "INT", "INTEGER", "LONG", "SHORT", "BYTE", "FLOAT", "DOUBLE", "DOCUMENT", "ELEMENT"],
    { doc: "", required: true },
  ),
  key: optionalText,
  ...valueAttributes,
};

type Found = XmlNode | string | undefined;

interface Variable {
  readonly name: string;
  /** Once the bundle starts. */
  open(): (x: Exchange, envelope: XmlNode) => XmlNode | string | number | bigint | boolean;
}

function typed(found: Found, { name, type }: Values<typeof VARIABLE>): XmlNode | string | number | bigint | boolean {
  if (type === "DOCUMENT" || type === "ELEMENT") {
    if (found === undefined) throw validationError(`The message has nothing for the variable $${name}.`);
    return typeof found === "string" ? parseDocument(found.trim(), `$${name}`) : XmlNode.document(detached(found));
  }
  const text = typeof found === "object" && found.kind === "element" ? ownText(found) : toText(found);
  if (type === "STRING") return text;
  if (type === "BOOLEAN") return text.trim().toLowerCase() === "true";
  const isDecimal = type === "FLOAT" || type === "DOUBLE";
  if (isDecimal && text.trim() !== "" && !Number.isNaN(Number(text))) return Number(text);
  if (/^\s*[+-]?\d+\s*$/.test(text) && Number.isSafeInteger(Number(text))) return BigInt(text);
  throw validationError(`The variable $${name} is of type ${type}, and "${text.slice(0, 80)}" is not.`);
}

/** Its own value, else what its expression finds in the message or in the document that `key` names. */
function readVariable(element: XmlElement, reading: Reading): Variable {
  const written = attributesOf(element, VARIABLE);
  const { name, value, key } = written;
  if (value) return { name, open: () => () => typed(value.trim(), written) };
  const expression = written.expression === undefined ? undefined : compileExpression(written.expression, element);
  const resource = key === undefined ? undefined : reading.resource(key, element);
  const findIn = (x: Exchange, root: XmlNode): Found => {
    const selected = expression!.select(x, root) as XPathValue;
    if (expression!.jsonPath !== undefined) return expression!.value(x).toString();
    return typeof selected === "object" ? nodesOf(selected)[0] : asString(selected);
  };
  return {
    name,
    open() {
      const text = resource?.().text;
      if (text === undefined)
        return (x, envelope) => typed(expression ? findIn(x, envelope) : bodyOf(envelope).elements[0], written);
      if (!expression) {
        const fixed = typed(text, written);
        return () => fixed;
      }
      const root = parseDocument(text.trim(), key).elements[0]!;
      return (x) => typed(findIn(x, root), written);
    },
  };
}

/** A query that is kept as XML is the text of its root element. */
function queryText(text: string): string {
  return /^\s*(?:<\?xml[^>]*>\s*)?(?:<!--[^]*?-->\s*)*<[^>]*>\s*(?:<!\[CDATA\[|declare\s|xquery\s)/.test(text)
    ? parseDocument(text.trim()).text
    : text;
}

export function xquery(element: XmlElement, reading: Reading): Step {
  const { key, target } = attributesOf(element, { key: requiredText("Names the query."), target: optionalText });
  const variables = childrenOf(element, "variable").variable.map((child) => readVariable(child, reading));
  const selection = target === undefined ? undefined : compileExpression(target, element);
  let compile: Awaited<ReturnType<Queries["compiler"]>>;
  const query = keyed(key, element, reading, ({ text, path }, name): ExternalQuery =>
    compile(
      queryText(text),
      variables.map((variable) => variable.name),
      { file: path ?? name },
    ),
  );
  return step(element, key, {
    async prepare(site) {
      await site.provide(`service:${QUERIES.name}`);
      site.need(QUERIES);
    },
    async create(site) {
      compile = await site.need(QUERIES)().compiler();
      const queryFor = query.open();
      const sources = variables.map((variable) => variable.open());
      return (x) => {
        const envelope = parseEnvelope(x);
        // As in Synapse, only the first item counts.
        const [first] = queryFor(x)(sources.map((read) => read(x, envelope)));
        if (!first) return;
        const [place] = selection ? nodesOf(selection.select(x, envelope)) : bodyOf(envelope).elements;
        const result = first.isMarkup ? parseDocument(String(first.value)).elements[0]! : toText(first.value);
        if (!place && (selection || typeof result === "string"))
          throw validationError(`The message has no element${target ? ` at ${target}` : ""} for the query's result.`);
        if (typeof result === "string") place!.text = result;
        else if (place) place.replaceWith(result);
        else bodyOf(envelope).append(result);
        setEnvelope(x, envelope);
      };
    },
  });
}
