import { decimal, text } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { Processor, RunningSite } from "caravanserai/camel-core";
import { stringifyJson } from "caravanserai/json";
import type { Exchange, Step } from "caravanserai/routes";
import { XmlNode } from "caravanserai/xml";
import { reference } from "../flow/calls.ts";
import { flowOf, runBranch } from "../flow/flow.ts";
import { block, compile, step } from "../flow/steps.ts";
import { bodyOf, changeEnvelope, setBody } from "../message/envelope.ts";
import { compileExpression, nodesOf, type SynapseExpression } from "../message/expressions.ts";
import { appendAll } from "../message/json-xml.ts";
import {
  attributesOf,
  childrenOf,
  invalid,
  required,
  significantChildren,
  single,
  type Reading,
} from "../read/reading.ts";
import { optionalText, requiredText, wholeNumber } from "../read/values.ts";
import { PART, type PartOfSplit } from "./splitting.ts";

const MAX_OPEN_GROUPS = 10_000;

interface Rules {
  readonly id: string | undefined;
  readonly correlation: SynapseExpression | undefined;
  /** Milliseconds; 0 for none. */
  readonly timeout: number;
  /** Below 1 for none. */
  readonly count: (x: Exchange) => number;
  readonly selection: SynapseExpression;
  readonly enclosingProperty: string | undefined;
}

interface Member {
  readonly x: Exchange;
  readonly index: number;
  readonly release?: (error?: unknown) => void;
}

interface Group {
  readonly members: Member[];
  timer?: NodeJS.Timeout;
  /** Set once it is complete. */
  done?: Promise<void>;
}

function merge(x: Exchange, members: readonly Member[], { selection, enclosingProperty }: Rules): void {
  if (selection.jsonPath !== undefined)
    return setBody(x, stringifyJson(members.map((member) => selection.select(member.x) ?? null)), "json");
  const pieces = members.flatMap((member) => nodesOf(selection.select(member.x)).map((node) => node.clone()));
  const [enclosing] = enclosingProperty === undefined ? [] : nodesOf([x.properties.get(enclosingProperty)]);
  if (enclosingProperty !== undefined && !enclosing)
    throw new Error(`The property ${enclosingProperty} holds no element to enclose the aggregate.`);
  changeEnvelope(x, (envelope) => {
    const body = bodyOf(envelope);
    if (enclosing) {
      body.replaceChildren(appendAll(enclosing.clone(), pieces));
      return;
    }
    const own = nodesOf(selection.select(x, envelope));
    const parent = own[0]?.parent ?? body.replaceChildren();
    for (const node of own) node.remove();
    const isJson = pieces[0]?.name === "jsonObject";
    if (isJson) for (const piece of pieces) piece.name = "jsonElement";
    appendAll(parent, isJson ? [appendAll(XmlNode.element("jsonArray"), pieces)] : pieces);
  });
}

/** Collects the parts of one split or, by `correlateOn`, separate requests, which stay unsettled until their group is through. */
class Aggregator {
  readonly #rules: Rules;
  readonly #onComplete: Processor;
  readonly #bySplit = new WeakMap<object, Map<string, Group>>();
  readonly #acrossFlows = new Map<string, Group>();
  #draining = false;

  constructor(rules: Rules, onComplete: Processor, { ctx }: RunningSite) {
    this.#rules = rules;
    this.#onComplete = onComplete;
    ctx.onResume(() => {
      this.#draining = false;
    });
    ctx.onPause(() => {
      this.#draining = true;
      for (const [key, group] of this.#acrossFlows) void this.#completeAcross(key, group);
    });
  }

  add(x: Exchange): unknown {
    const { id, correlation } = this.#rules;
    let part = PART.get(x);
    while (part && id !== undefined && part.split.id !== id) part = part.outer;
    const member = x.copy();
    x.stop();
    const key = String(correlation?.value(x) ?? "");
    if (part) return this.#addPart(member, key, part);
    if (correlation) return this.#addRequest(member, key);
    throw new Error("<aggregate> got a message that is not a part of an iterate or a clone, and has no correlateOn.");
  }

  #addPart(x: Exchange, key: string, { split, index, outer }: PartOfSplit): unknown {
    const count = this.#rules.count(x);
    const timeout = this.#rules.timeout;
    const groups = this.#bySplit.get(split) ?? this.#bySplit.set(split, new Map()).get(split)!;
    const group = groups.get(key) ?? groups.set(key, { members: [] }).get(key)!;
    PART.set(x, outer);
    // As in Synapse, a part that comes after its aggregate has gone on is left out.
    if (group.done) return undefined;
    if (group.members.push({ x, index }) === 1) {
      if (timeout > 0)
        group.timer = setTimeout(() => {
          void this.#complete(group);
        }, timeout);
      split.endings.push(() => (timeout > 0 || flowOf(x).failure === undefined ? this.#complete(group) : group.done));
    }
    return group.members.length >= (count > 0 ? count : split.size) ? this.#complete(group) : undefined;
  }

  #addRequest(x: Exchange, key: string): unknown {
    const count = this.#rules.count(x);
    const timeout = this.#rules.timeout;
    if (!this.#acrossFlows.has(key) && this.#acrossFlows.size >= MAX_OPEN_GROUPS)
      throw new Error(`More than ${MAX_OPEN_GROUPS} aggregates are open.`);
    const group = this.#acrossFlows.get(key) ?? this.#acrossFlows.set(key, { members: [] }).get(key)!;
    group.members.push({ x, index: group.members.length, release: x.unit.hold() });
    if (timeout > 0)
      group.timer ??= setTimeout(() => {
        void this.#completeAcross(key, group);
      }, timeout);
    return this.#draining || (count > 0 && group.members.length >= count)
      ? this.#completeAcross(key, group)
      : undefined;
  }

  #completeAcross(key: string, group: Group): Promise<void> {
    this.#acrossFlows.delete(key);
    return this.#complete(group);
  }

  #complete(group: Group): Promise<void> {
    clearTimeout(group.timer);
    const members = group.members.toSorted((a, b) => a.index - b.index);
    // Of separate requests, the last one's caller is the one who still waits for a reply.
    const x = members.at(members[0]!.release ? -1 : 0)!.x.copy();
    group.done ??= runBranch(x, () => {
      merge(x, members, this.#rules);
      return this.#onComplete(x);
    }).then(() => members.forEach(({ release }) => release?.(flowOf(x).failure)));
    return group.done;
  }
}

function readCompletion(element: XmlElement | undefined): Pick<Rules, "timeout" | "count"> {
  if (!element) return { timeout: 0, count: () => 0 };
  const { timeout } = attributesOf(element, { timeout: decimal({ doc: "", default: 0, min: 0 }) });
  const counts = single(childrenOf(element, "messageCount").messageCount);
  const written = counts && attributesOf(counts, { min: optionalText, max: optionalText });
  const min = wholeNumber(written?.min ?? "-1", counts ?? element);
  const max = wholeNumber(written?.max ?? "-1", counts ?? element);
  return { timeout: timeout * 1000, count: (x) => (min(x) > 0 ? min(x) : max(x)) };
}

export function aggregate(element: XmlElement, reading: Reading): Step {
  const { id } = attributesOf(element, { id: optionalText });
  const children = childrenOf(element, "correlateOn", "completeCondition", "onComplete");
  const completion = required(element, "onComplete", children.onComplete);
  const { expression, sequence, enclosingElementProperty } = attributesOf(completion, {
    expression: text({ doc: "", default: "$body/*[1]" }),
    sequence: optionalText,
    enclosingElementProperty: optionalText,
    aggregateElementType: optionalText,
  });
  const correlateOn = single(children.correlateOn);
  const correlation =
    correlateOn &&
    compileExpression(
      attributesOf(correlateOn, { expression: requiredText("Its value names the group.") }).expression,
      correlateOn,
    );
  const selection = compileExpression(expression, completion);
  const rules = {
    id,
    correlation,
    selection,
    enclosingProperty: enclosingElementProperty,
    ...readCompletion(single(children.completeCondition)),
  };
  const inline = reading.mediators(significantChildren(completion));
  if (sequence !== undefined && inline.length > 0)
    throw invalid(completion, "<onComplete> has both a sequence and mediators of its own.");
  const onComplete =
    sequence === undefined ? block(completion, inline) : reference("sequence", sequence, completion, reading);
  return step(element, expression, {
    steps: [onComplete],
    async create(site) {
      const aggregator = new Aggregator(rules, await compile(site, onComplete), site);
      return (x) => aggregator.add(x);
    },
  });
}
