import { choice, decimal, text } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { Processor } from "caravanserai/camel-core";
import type { Exchange, Step } from "caravanserai/routes";
import { reference } from "../flow/calls.ts";
import { JOINED, PART, type Part } from "../flow/split.ts";
import { block, compile, compileOptional, step } from "../flow/steps.ts";
import { copyBody } from "../message/copying.ts";
import { compileExpression } from "../message/expressions.ts";
import { attributesOf, childrenOf, invalid, required, significantChildren, single } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalText, requiredText, wholeNumber } from "../read/values.ts";
import { partsMeeting, requestsGathering, type Completion } from "./gathering.ts";
import { merge, type Merging } from "./merging.ts";

function readCompletion(element: XmlElement | undefined): Completion {
  if (!element) return { timeout: 0, count: () => Infinity };
  const { timeout } = attributesOf(element, { timeout: decimal({ doc: "", default: 0, min: 0 }) });
  const counts = single(childrenOf(element, "messageCount").messageCount);
  const written = counts && attributesOf(counts, { min: optionalText, max: optionalText });
  const limits = [written?.min, written?.max].map((limit) => wholeNumber(limit ?? "-1", counts ?? element));
  return {
    timeout: timeout * 1000,
    count: (x) => Math.min(...limits.map((limitOf) => limitOf(x)).filter((limit) => limit > 0)),
  };
}

function readOnComplete(element: XmlElement, reading: Reading): [Merging, Step] {
  const { expression, sequence, enclosingElementProperty, aggregateElementType } = attributesOf(element, {
    expression: text({ doc: "", default: "$body/*[1]" }),
    sequence: optionalText,
    enclosingElementProperty: optionalText,
    aggregateElementType: choice(["root", "child"], { doc: "" }),
  });
  const merging = {
    selection: compileExpression(expression, element),
    enclosingProperty: enclosingElementProperty,
    intoObject: aggregateElementType === "child",
  };
  const inline = significantChildren(element);
  if (sequence === undefined && inline.length === 0) return [merging, step(element, "drop", (x) => x.stop())];
  if (sequence === undefined) return [merging, block(element, reading.mediators(inline))];
  if (inline.length > 0) throw invalid(element, "<onComplete> has both a sequence and mediators of its own.");
  return [merging, reference("sequence", sequence, element, reading)];
}

/** The parts that the message is in, from the innermost out to the one of the split with this id. */
function partsUpTo(x: Exchange, id: string | undefined): Part[] {
  const parts: Part[] = [];
  for (let part = PART.get(x); part; part = part.split.outer) {
    parts.push(part);
    if (id === undefined || part.split.id === id) return parts;
  }
  return [];
}

export function aggregate(element: XmlElement, reading: Reading, following: () => Step[]): Step {
  const { id } = attributesOf(element, { id: optionalText });
  const children = childrenOf(element, "correlateOn", "completeCondition", "onComplete");
  const completion = readCompletion(single(children.completeCondition));
  const [merging, onComplete] = readOnComplete(required(element, "onComplete", children.onComplete), reading);
  const behind = block(element, following());
  const correlateOn = single(children.correlateOn);
  const key = correlateOn && attributesOf(correlateOn, { expression: requiredText("It names the group.") }).expression;
  const correlation = key === undefined ? undefined : compileExpression(key, correlateOn!);
  let goOn: Processor;
  const finish = (x: Exchange, members: readonly Exchange[]): unknown => {
    merge(x, members, merging);
    return goOn(x);
  };
  const requests =
    correlation && requestsGathering(element, reading.stepId(`aggregate ${key}`), correlation, completion, finish);
  return step(element, key, {
    steps: [requests, onComplete, behind],
    async create(site) {
      const gather = await compileOptional(site, requests);
      const passBy = await compile(site, behind);
      goOn = await compile(site, onComplete, step(element, "go on", passBy));
      const meet = partsMeeting(completion);
      const join = async (x: Exchange, parts: readonly Part[]): Promise<unknown> => {
        const part = parts.at(-1)!;
        const gathered = meet(x, part);
        if (gathered) for (const { release } of parts) release();
        const members = await gathered;
        if (!members?.[0]) return x.stop();
        PART.set(x, part.split.outer);
        JOINED.set(x, part.split);
        copyBody(x, members[0]);
        return finish(x, members);
      };
      return (x) => {
        if (correlation?.select(x) === false) return passBy(x);
        const parts = partsUpTo(x, id);
        if (parts.length > 0) return join(x, parts);
        if (gather) return gather(x);
        throw new Error(
          "<aggregate> got a message that is not a part of an iterate or a clone, and has no correlateOn.",
        );
      };
    },
  });
}
