// foreach runs a sequence for each item, and puts what that makes of the item in its place.
import { choice, flag } from "caravanserai";
import { messageOf, type XmlElement } from "caravanserai/internal";
import { stringifyJson } from "caravanserai/json";
import type { Exchange, Step } from "caravanserai/routes";
import { bodyOf, isSoap, newEnvelope } from "caravanserai/soap";
import { isOutage, validationError } from "caravanserai/values";
import { appendAll, isXmlNode, replaceEach, XmlNode } from "caravanserai/xml";
import { eachStep, PARTS_AT_ONCE, runEach } from "../flow/each.ts";
import { attempt, branchOff, HANDLERS, isHalted, PENDING_FAILURE, runBranch, takeOver } from "../flow/flow.ts";
import { compile, step } from "../flow/steps.ts";
import { copyBody } from "../message/copying.ts";
import { separateCredentials } from "../message/credentials.ts";
import { envelopeOf, formatOf, jsonOf, parseEnvelope, setBody, setEnvelope } from "../message/envelope.ts";
import { compileExpression, nodesOf, type SynapseExpression } from "../message/expressions.ts";
import { Fragment } from "../message/fragment.ts";
import { copyOf } from "../message/json-xml.ts";
import { insideBraces } from "../message/shorthand.ts";
import { attribute, attributesOf, childrenOf, invalid } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalFlag, optionalText, requiredText } from "../read/values.ts";
import { changeJson, PLAIN_PATH } from "./enrich.ts";
import { listPathOf } from "./parts.ts";
import { namedOrInline } from "./sequences.ts";

/** The items of one message. */
interface Items {
  readonly count: number;
  /** Makes the item the body of a copy of the message. */
  fill(part: Exchange, index: number): void;
  /** Keeps what the sequence has made of it. */
  take(part: Exchange, index: number): void;
  /** Puts the results where the items stood. */
  putBack(x: Exchange): void;
}

const payloadOf = (part: Exchange): XmlNode[] =>
  bodyOf(envelopeOf(part))
    .elements.slice(0, 1)
    .map((node) => copyOf(node));

function jsonItems(list: readonly unknown[], expression: SynapseExpression): Items {
  const results = [...list];
  return {
    count: list.length,
    fill: (part, index) => setBody(part, stringifyJson(list[index]), "json"),
    take(part, index) {
      results[index] = jsonOf(part);
    },
    putBack(x) {
      const changed = new Fragment("json", stringifyJson(results));
      if (expression.variable === undefined) changeJson(x, listPathOf(expression), "replace", changed);
      else x.variables.set(expression.variable, changed);
    },
  };
}

function xmlItems(whole: Exchange, expression: SynapseExpression): Items {
  const format = formatOf(whole);
  const envelope = parseEnvelope(whole);
  const nodes = nodesOf(expression.select(whole, envelope));
  if (nodes.some(({ kind }) => kind !== "element")) throw new Error("<foreach> must select elements.");
  const results = new Map<XmlNode, XmlNode[]>();
  return {
    count: nodes.length,
    fill: (part, index) =>
      setEnvelope(part, newEnvelope(isSoap(format) ? format : "soap11", [copyOf(nodes[index]!)]), isSoap(format)),
    take: (part, index) => results.set(nodes[index]!, payloadOf(part)),
    putBack(x) {
      if (nodes.some((node) => node.root !== envelope.root))
        throw new Error("<foreach> can put its results back only into the message.");
      replaceEach(results);
      setEnvelope(x, envelope, isSoap(format));
    },
  };
}

function readItems(written: string, element: XmlElement, putsBack: boolean): (x: Exchange) => Items {
  const expression = compileExpression(written, element);
  const isXPath = expression.jsonPath === undefined && (insideBraces(written)?.startsWith("xpath(") ?? true);
  if (isXPath) return (x) => xmlItems(x, expression);
  const hasPlace =
    expression.variable !== undefined || (expression.jsonPath !== undefined && PLAIN_PATH.test(listPathOf(expression)));
  if (putsBack && !hasPlace)
    throw invalid(
      element,
      "<foreach> can put its results back only at a plain path or in a variable.",
      'Write the path as $.order.lines, or set update-original="false".',
    );
  return (x) => {
    const list = expression.select(x);
    if (!Array.isArray(list) || list.some(isXmlNode)) throw validationError(`The message has no list at ${written}.`);
    return jsonItems(list, expression);
  };
}

function readBody(element: XmlElement, name: string | undefined, reading: Reading): Step {
  const body = namedOrInline(element, name, childrenOf(element, "sequence").sequence, reading);
  if (!body) throw invalid(element, "<foreach> needs a sequence.");
  return body;
}

/** The form with `expression`: one item after the other, all with the same properties. */
function inTurn(element: XmlElement, reading: Reading): Step {
  const { id, expression, sequence, continueLoopOnFailure } = attributesOf(element, {
    id: optionalText,
    expression: requiredText("Selects the items."),
    sequence: optionalText,
    continueLoopOnFailure: optionalFlag,
  });
  const itemsOf = readItems(expression, element, true);
  const body = readBody(element, sequence, reading);
  const prefix = id === undefined ? "" : `${id}_`;
  return step(element, expression, {
    steps: [body],
    async create(site) {
      const run = await compile(site, body);
      const passesOver = ({ exception, unit }: Exchange): boolean =>
        continueLoopOnFailure && !unit.aborted && !(isOutage(exception) && unit.redelivers);
      return async (x) => {
        const items = itemsOf(x);
        const whole = x.copy();
        x.properties.set(`${prefix}FOREACH_ORIGINAL_MESSAGE`, envelopeOf(x));
        x.properties.set(`${prefix}FOREACH_COUNTER`, 0);
        for (let index = 0; index < items.count; index++) {
          const part = x.copy();
          items.fill(part, index);
          await attempt(run, part);
          takeOver(x, part);
          copyBody(x, whole);
          if (part.exception === undefined) items.take(part, index);
          else if (passesOver(part))
            site.log.warn("<foreach> leaves item %d as it is: %s", index + 1, messageOf(part.exception));
          else throw part.exception;
          HANDLERS.set(x, HANDLERS.get(whole));
          x.properties.set(`${prefix}FOREACH_COUNTER`, index + 1);
          if (isHalted(part) && !continueLoopOnFailure) break;
        }
        if (items.count > 0) items.putBack(x);
      };
    },
  });
}

const COLLECTION_ATTRIBUTES = {
  collection: requiredText("Selects the items."),
  "parallel-execution": flag({ doc: "", default: true }),
  "update-original": flag({ doc: "", default: true }),
  "continue-without-aggregation": optionalFlag,
  "counter-variable": optionalText,
  "target-variable": optionalText,
  "result-content-type": choice(["JSON", "XML"], { doc: "" }),
  "result-enclosing-element": optionalText,
};

/** Gives what puts the finished parts' payloads in the target variable. */
function readTarget(element: XmlElement): (x: Exchange, parts: readonly Exchange[]) => void {
  const written = attributesOf(element, COLLECTION_ATTRIBUTES);
  const { "target-variable": name, "result-content-type": type, "result-enclosing-element": root } = written;
  if (name === undefined || type === undefined || (type === "XML" && root === undefined))
    throw invalid(
      element,
      '<foreach update-original="false"> needs "target-variable", "result-content-type" and, for XML, "result-enclosing-element".',
    );
  return (x, parts) =>
    x.variables.set(
      name,
      type === "JSON"
        ? new Fragment("json", stringifyJson(parts.map(jsonOf)))
        : appendAll(XmlNode.element(root!), parts.flatMap(payloadOf)),
    );
}

/** The form with `collection`: each item is a message of its own. The flow goes on only if all come through. */
function asMessages(element: XmlElement, reading: Reading): Step {
  const written = attributesOf(element, COLLECTION_ATTRIBUTES);
  const { collection, "parallel-execution": parallel, "counter-variable": counter } = written;
  const gathers = !written["continue-without-aggregation"];
  const toVariable = gathers && !written["update-original"] ? readTarget(element) : undefined;
  const itemsOf = readItems(collection, element, gathers && !toVariable);
  const body = readBody(element, undefined, reading);
  const each = eachStep(element, parallel ? PARTS_AT_ONCE : 1);
  return step(element, collection, {
    steps: [each, body],
    async create(site) {
      const fanOut = await compile(site, each);
      const mediate = await compile(site, body);
      const runParts = async (x: Exchange, items: Items): Promise<Exchange[]> => {
        const finished: Exchange[] = [];
        const work =
          (index: number) =>
          async (part: Exchange): Promise<void> => {
            items.fill(part, index);
            if (counter !== undefined) part.variables.set(counter, index);
            await mediate(part);
            if (!gathers || part.exception !== undefined || isHalted(part)) return;
            items.take(part, index);
            finished[index] = part;
            // As after any call, a back end's refusal stands until the flow answers or hands the message on.
            PENDING_FAILURE.set(x, PENDING_FAILURE.get(x) ?? PENDING_FAILURE.get(part));
            PENDING_FAILURE.set(part, undefined);
          };
        const run = (index: number): unknown => {
          const part = x.copy();
          separateCredentials(part);
          PENDING_FAILURE.set(part, undefined);
          return runBranch(part, work(index));
        };
        await runEach(fanOut, x, { count: items.count, run });
        return finished.filter(Boolean);
      };
      return async (x) => {
        const items = itemsOf(x);
        if (!gathers && parallel) return branchOff(x, (copy) => runParts(copy, items));
        const parts = await runParts(x, items);
        if (!gathers) return;
        if (parts.length < items.count) x.stop();
        else if (toVariable) toVariable(x, parts);
        else if (items.count > 0) items.putBack(x);
      };
    },
  });
}

export function foreach(element: XmlElement, reading: Reading): Step {
  return attribute(element, "collection") ? asMessages(element, reading) : inTurn(element, reading);
}
