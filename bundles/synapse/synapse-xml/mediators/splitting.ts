// iterate and clone make parts, and aggregate joins the replies to them.
import type { XmlElement } from "caravanserai/internal";
import type { Processor } from "caravanserai/camel-core";
import { stringifyJson } from "caravanserai/json";
import type { Exchange, Step } from "caravanserai/routes";
import { readEndpoint } from "../endpoints/endpoint.ts";
import { reference } from "../flow/calls.ts";
import { branchOff, runBranch, PENDING_FAILURE } from "../flow/flow.ts";
import { compile, step } from "../flow/steps.ts";
import { formatOf, isSoap, newEnvelope, parseEnvelope, setBody, setEnvelope, versionOf } from "../message/envelope.ts";
import { compileExpression, Fragment, nodesOf, type SynapseExpression } from "../message/expressions.ts";
import { ACTION, InternalProperty, TO } from "../message/state.ts";
import {
  attribute,
  attributesOf,
  childrenOf,
  invalid,
  required,
  single,
  type MediatorReader,
  type Reading,
} from "../read/reading.ts";
import { optionalFlag, optionalText, requiredText, wholeNumber } from "../read/values.ts";
import { changeJson, PLAIN_PATH } from "./enrich.ts";
import { sendStep } from "./sending.ts";
import { namedOrInline } from "./sequences.ts";

const PARTS_AT_ONCE = 32;
const MAX_ITERATIONS = 100_000;

export interface Split {
  readonly id: string | undefined;
  readonly size: number;
  /** Each runs once every part has ended. */
  readonly endings: (() => unknown)[];
}

export interface PartOfSplit {
  readonly split: Split;
  readonly index: number;
  readonly outer: PartOfSplit | undefined;
}

export const PART = new InternalProperty<PartOfSplit>("Part");

const splitAttributes = { id: optionalText, continueParent: optionalFlag, sequential: optionalFlag };

function readTarget(element: XmlElement, reading: Reading): Step {
  const written = attributesOf(element, {
    sequence: optionalText,
    endpoint: optionalText,
    to: optionalText,
    soapAction: optionalText,
  });
  const children = childrenOf(element, "sequence", "endpoint");
  const inline = single(children.endpoint);
  const endpoint =
    written.endpoint === undefined
      ? inline && readEndpoint(inline, reading)
      : reference("endpoint", written.endpoint, element, reading);
  const [own] = children.sequence;
  const isBlank =
    own?.children.length === 0 && !attribute(own, "key") && (endpoint !== undefined || written.sequence !== undefined);
  if (own && !isBlank) reading.ignore(element, "sequence", "<target> has a sequence of its own");
  const sequence = namedOrInline(
    element,
    own && !isBlank ? undefined : written.sequence,
    isBlank ? [] : children.sequence,
    reading,
  );
  if (sequence && endpoint)
    reading.warn(
      element,
      "A <target> with a sequence does not use its endpoint.",
      "OPTION_IGNORED",
      "Put a <send> into the sequence.",
    );
  const work = sequence ?? (endpoint && sendStep(element, endpoint));
  if (!work) throw invalid(element, "<target> needs a sequence or an endpoint.");
  return step(element, undefined, {
    steps: [work],
    async create(site) {
      const run = await compile(site, work);
      return (x) => {
        if (written.to !== undefined) TO.set(x, written.to);
        if (written.soapAction !== undefined) ACTION.set(x, written.soapAction);
        return run(x);
      };
    },
  });
}

async function runParts(
  x: Exchange,
  parts: readonly Processor[],
  id: string | undefined,
  sequential: boolean,
): Promise<void> {
  const split: Split = { id, size: parts.length, endings: [] };
  const waiting = parts.entries();
  const work = async (): Promise<void> => {
    for (const [index, run] of waiting) {
      if (x.unit.aborted) return;
      const part = x.copy();
      PART.set(part, { split, index, outer: PART.get(x) });
      await runBranch(part, run);
    }
  };
  await Promise.all(Array.from({ length: sequential ? 1 : Math.min(parts.length, PARTS_AT_ONCE) }, work));
  for (const ending of split.endings) await ending();
  if (parts.length > 0) PENDING_FAILURE.set(x, undefined);
}

function splitter(
  partsOf: (x: Exchange) => Processor[],
  how: { id: string | undefined; continueParent: boolean; sequential: boolean },
): Processor {
  return async (x) => {
    const parts = partsOf(x);
    if (how.continueParent && !how.sequential) return branchOff(x, (copy) => runParts(copy, parts, how.id, false));
    await runParts(x, parts, how.id, how.sequential);
    if (!how.continueParent) x.stop();
  };
}

function listPathOf({ jsonPath = "" }: SynapseExpression): string {
  return jsonPath.replace(/\.?\[\*\]$|\.\*$/, "");
}

/** With an `attachPath`, each item stands there in what is left of the message without the list. */
function jsonBodiesOf(
  x: Exchange,
  expression: SynapseExpression,
  attachPath: string | undefined,
): ((part: Exchange) => void)[] {
  const items = [expression.select(x) ?? []].flat().map((item) => stringifyJson(item));
  if (attachPath === undefined || items.length === 0) return items.map((item) => (part) => setBody(part, item, "json"));
  const rest = x.copy();
  const listPath = listPathOf(expression);
  if (PLAIN_PATH.test(listPath) && /\w/.test(listPath))
    changeJson(rest, listPath, listPath === attachPath ? "replace" : "remove", "");
  return items.map((item) => (part) => {
    part.body = rest.body;
    changeJson(part, attachPath, "replace", new Fragment("json", item));
  });
}

function readAttachPath(
  element: XmlElement,
  written: string | undefined,
  expression: SynapseExpression,
  selection: string,
): SynapseExpression {
  if (expression.jsonPath === undefined) return compileExpression(written ?? `(${selection})/..`, element);
  const attachPath = compileExpression(written ?? `json-eval(${listPathOf(expression)})`, element);
  if (attachPath.jsonPath !== undefined && PLAIN_PATH.test(attachPath.jsonPath)) return attachPath;
  throw invalid(element, "For JSON, attachPath must be a plain path, such as json-eval($.order.line).");
}

function bodiesOf(
  x: Exchange,
  expression: SynapseExpression,
  attachPath: SynapseExpression | undefined,
): ((part: Exchange) => void)[] {
  if (expression.jsonPath !== undefined) return jsonBodiesOf(x, expression, attachPath?.jsonPath);
  const wasSoap = isSoap(formatOf(x));
  const envelope = parseEnvelope(x);
  const selected = nodesOf(expression.select(x, envelope));
  const spot = attachPath && nodesOf(attachPath.select(x, envelope))[0];
  if (attachPath && !spot && selected.length > 0) throw new Error("The attachPath of <iterate> selects nothing.");
  if (!spot)
    return selected.map(
      (node) => (part) => setEnvelope(part, newEnvelope(versionOf(envelope), [node.clone()]), wasSoap),
    );
  const items = selected.map((node) => node.clone());
  for (const node of selected) node.remove();
  return items.map((item) => (part) => {
    spot.append(item);
    setEnvelope(part, envelope, wasSoap);
    item.remove();
  });
}

function iterate(element: XmlElement, reading: Reading): Step {
  const written = attributesOf(element, {
    ...splitAttributes,
    expression: requiredText("Selects the parts."),
    preservePayload: optionalFlag,
    attachPath: optionalText,
  });
  const expression = compileExpression(written.expression, element);
  const attachPath = written.preservePayload
    ? readAttachPath(element, written.attachPath, expression, written.expression)
    : undefined;
  const target = readTarget(required(element, "target", childrenOf(element, "target").target), reading);
  return step(element, written.expression, {
    steps: [target],
    async create(site) {
      const run = await compile(site, target);
      return splitter(
        (x) =>
          bodiesOf(x, expression, attachPath).map((fill) => (part) => {
            fill(part);
            return run(part);
          }),
        written,
      );
    },
  });
}

function repeated(run: Processor, count: number): Processor[] {
  if (count > MAX_ITERATIONS) throw new Error(`<clone> makes at most ${MAX_ITERATIONS} iterations, not ${count}.`);
  return Array.from({ length: count }, (_item, index) => (part) => {
    part.properties.set("CLONED_ITERATION_INDEX", index + 1);
    return run(part);
  });
}

function clone(element: XmlElement, reading: Reading): Step {
  const written = attributesOf(element, { ...splitAttributes, iterations: optionalText });
  const countOf = written.iterations === undefined ? undefined : wholeNumber(written.iterations, element);
  const targets = childrenOf(element, "target").target.map((target) => readTarget(target, reading));
  if (targets.length === 0) throw invalid(element, "<clone> needs a <target>.");
  if (countOf && targets.length > 1) reading.warn(element, 'With "iterations", only the first <target> is used.');
  return step(element, undefined, {
    steps: targets,
    async create(site) {
      const runs: Processor[] = [];
      for (const target of targets) runs.push(await compile(site, target));
      return splitter((x) => (countOf ? repeated(runs[0]!, countOf(x)) : runs), written);
    },
  });
}

export const splittingMediators: Record<string, MediatorReader> = { iterate, clone };
