// scatter-gather runs several sequences on copies of the message, and goes on with what they have made.
import { choice, flag, integer } from "caravanserai";
import { flowClock, type XmlElement } from "caravanserai/internal";
import type { Processor } from "caravanserai/camel-core";
import { stringifyJson } from "caravanserai/json";
import type { Exchange, Step } from "caravanserai/routes";
import { bodyOf, detached } from "caravanserai/soap";
import { appendAll, isXmlNode, parseDocument, XmlNode } from "caravanserai/xml";
import { eachStep, PARTS_AT_ONCE, runEach } from "../flow/each.ts";
import { branchOff, HANDLERS, isHalted, PENDING_FAILURE, runBranch, takeOver } from "../flow/flow.ts";
import { compile, step } from "../flow/steps.ts";
import { separateCredentials } from "../message/credentials.ts";
import { envelopeOf, formatOf, isXml, readingMessage, setBody, setPayload } from "../message/envelope.ts";
import { compileExpression, type SynapseExpression } from "../message/expressions.ts";
import { Fragment } from "../message/fragment.ts";
import { copyOf } from "../message/json-xml.ts";
import { insideBraces } from "../message/shorthand.ts";
import { axis2 } from "../message/state.ts";
import { attributesOf, childrenOf, invalid, required } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalText, requiredText, wholeNumber } from "../read/values.ts";
import { namedOrInline } from "./sequences.ts";

const ATTRIBUTES = {
  "parallel-execution": flag({ doc: "", default: true }),
  "result-content-type": choice(["JSON", "XML"], { doc: "JSON or XML.", required: true }),
  "result-enclosing-element": optionalText,
  target: choice(["Body", "Variable"], { doc: "Body or Variable.", required: true }),
  "target-variable": optionalText,
};

interface Aggregation {
  readonly expression: SynapseExpression;
  /** The expression is the whole payload, which may be XML. */
  readonly isPayload: boolean;
  readonly condition: SynapseExpression | undefined;
  /** From the first result on, in milliseconds; 0 for none. */
  readonly timeout: number;
  /** How many results are enough. */
  readonly enough: (x: Exchange) => number;
}

function readAggregation(element: XmlElement): Aggregation {
  const written = attributesOf(element, {
    expression: requiredText("Selects the result of each sequence."),
    condition: optionalText,
    timeout: integer({ doc: "", default: 0 }),
    "min-messages": optionalText,
    "max-messages": optionalText,
  });
  const counts = [written["min-messages"], written["max-messages"]]
    .filter((count) => count !== undefined)
    .map((count) => wholeNumber(count, element));
  return {
    expression: compileExpression(written.expression, element),
    isPayload: insideBraces(written.expression)?.trim() === "payload",
    condition: written.condition === undefined ? undefined : compileExpression(written.condition, element),
    timeout: written.timeout,
    enough: (x) => Math.min(...counts.map((count) => count(x)).filter((count) => count > 0)),
  };
}

function jsonResult(part: Exchange, { expression }: Aggregation): unknown {
  const selected = expression.select(part) ?? null;
  return [selected].flat().some(isXmlNode) ? String(expression.value(part)) : selected;
}

function xmlResult(part: Exchange, { expression, isPayload }: Aggregation): XmlNode[] {
  const selected = isPayload && isXml(formatOf(part)) ? bodyOf(envelopeOf(part)).elements : expression.select(part);
  const elements = [selected].flat().filter((node): node is XmlNode => isXmlNode(node) && node.kind === "element");
  if (elements.length > 0) return elements.map((node) => copyOf(detached(node)));
  return readingMessage(() => parseDocument(String(expression.value(part)))).elements;
}

/** Gives what puts the results in the body or in the variable. */
function readTarget(element: XmlElement, aggregation: Aggregation): (x: Exchange, parts: readonly Exchange[]) => void {
  const written = attributesOf(element, ATTRIBUTES);
  const { target, "target-variable": name, "result-content-type": type, "result-enclosing-element": root } = written;
  if (type === "XML" && root === undefined)
    throw invalid(element, 'For XML, <scatter-gather> needs "result-enclosing-element".');
  if (target === "Variable" && name === undefined)
    throw invalid(element, '<scatter-gather target="Variable"> needs "target-variable".');
  return (x, parts) => {
    const result =
      type === "JSON"
        ? new Fragment("json", stringifyJson(parts.map((part) => jsonResult(part, aggregation))))
        : appendAll(
            XmlNode.element(root!),
            parts.flatMap((part) => xmlResult(part, aggregation)),
          );
    if (target === "Variable") {
      x.variables.set(name!, result);
    } else {
      const handlers = HANDLERS.get(x);
      const pending = PENDING_FAILURE.get(x);
      takeOver(x, parts.at(-1)!);
      HANDLERS.set(x, handlers);
      PENDING_FAILURE.set(x, pending);
      axis2.set(x, "messageType", type === "JSON" ? "application/json" : "application/xml");
      axis2.set(x, "NO_ENTITY_BODY", undefined);
      if (result instanceof Fragment) setBody(x, result.text, "json");
      else setPayload(x, result, "pox");
    }
  };
}

/** The results of one message, in the order of the sequences. A sequence that ends after the completion is left out. */
class Gathering {
  readonly results: Promise<Exchange[]>;
  /** As after any call, a back end's refusal stands until the flow answers or hands the message on. */
  refusal: unknown;
  readonly #aggregation: Aggregation;
  readonly #parts = new Map<number, Exchange>();
  #resolve: ((parts: Exchange[]) => void) | undefined;
  #timer: { cancel(): void } | undefined;
  #arrived = 0;

  constructor(aggregation: Aggregation) {
    this.#aggregation = aggregation;
    this.results = new Promise((resolve) => {
      this.#resolve = resolve;
    });
  }

  add(part: Exchange, index: number): void {
    const { condition, enough, timeout } = this.#aggregation;
    if (!this.#resolve) return;
    const counts = condition?.test(part) ?? true;
    this.#arrived++;
    if (!counts) return;
    this.#parts.set(index, part.copy());
    this.refusal ??= PENDING_FAILURE.get(part);
    PENDING_FAILURE.set(part, undefined);
    if (this.#parts.size >= enough(part)) this.#complete();
    else if (timeout > 0) this.#timer ??= flowClock.after(timeout, () => this.#complete());
  }

  /** Without a timeout, the flow does not go on if one of the sequences has failed or has ended its message. */
  end(sequences: number): void {
    if (this.#arrived < sequences && this.#aggregation.timeout <= 0) this.#complete([]);
    else this.#complete();
  }

  #complete(parts = [...this.#parts].sort(([a], [b]) => a - b).map(([, part]) => part)): void {
    this.#timer?.cancel();
    this.#resolve?.(parts);
    this.#resolve = undefined;
  }
}

export function scatterGather(element: XmlElement, reading: Reading): Step {
  const { "parallel-execution": parallel } = attributesOf(element, ATTRIBUTES);
  const children = childrenOf(element, "aggregation", "sequence");
  const aggregation = readAggregation(required(element, "aggregation", children.aggregation));
  const putResults = readTarget(element, aggregation);
  if (children.sequence.length === 0) throw invalid(element, "<scatter-gather> needs a <sequence>.");
  const sequences = children.sequence.map((sequence) => namedOrInline(element, undefined, [sequence], reading)!);
  const each = eachStep(element, parallel ? PARTS_AT_ONCE : 1);
  return step(element, undefined, {
    steps: [each, ...sequences],
    async create(site) {
      const fanOut = await compile(site, each);
      const branches: Processor[] = [];
      for (const sequence of sequences) branches.push(await compile(site, sequence));
      const scatter = async (whole: Exchange, gathering: Gathering): Promise<void> => {
        const run = (index: number): unknown => {
          const copy = whole.copy();
          separateCredentials(copy);
          return runBranch(copy, async (part) => {
            await branches[index]!(part);
            if (part.exception === undefined && !isHalted(part)) gathering.add(part, index);
          });
        };
        try {
          await runEach(fanOut, whole, { count: branches.length, run });
        } finally {
          gathering.end(branches.length);
        }
      };
      return async (x) => {
        const gathering = new Gathering(aggregation);
        const pending = PENDING_FAILURE.get(x);
        PENDING_FAILURE.set(x, undefined);
        // Beside the flow, which may go on before the slowest sequence has ended.
        branchOff(x, (whole) => scatter(whole, gathering));
        const parts = await gathering.results;
        PENDING_FAILURE.set(x, pending ?? gathering.refusal);
        if (parts.length === 0) x.stop();
        else putResults(x, parts);
      };
    },
  });
}
