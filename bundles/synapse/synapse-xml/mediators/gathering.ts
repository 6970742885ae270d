// What `aggregate` waits for: the parts of one split, or separate requests in the engine's stored groups.
import { flowClock, type XmlElement } from "caravanserai/internal";
import type { Processor } from "caravanserai/camel-core";
import type { Exchange, Step } from "caravanserai/routes";
import { resumeFlow } from "../flow/entry.ts";
import { flowOf, PENDING_FAILURE } from "../flow/flow.ts";
import type { Part, Split } from "../flow/split.ts";
import { compile, computed, engineStep, step } from "../flow/steps.ts";
import type { SynapseExpression } from "../message/expressions.ts";
import { InternalProperty } from "../message/state.ts";
import { restoreState, saveState } from "../message/stored.ts";

export interface Completion {
  /** From the first message on, in milliseconds; 0 for none. */
  readonly timeout: number;
  readonly count: (x: Exchange) => number;
}

interface Meeting {
  readonly members: { readonly x: Exchange; readonly index: number }[];
  complete: () => void;
}

/**
 * The parts of a split meet while their request waits, so nothing is stored. The first to come waits for the others,
 * and gets them all in their order. Any other gets nothing, and as in Synapse a late one is left out.
 */
export function partsMeeting({
  timeout,
  count,
}: Completion): (x: Exchange, part: Part) => Promise<Exchange[]> | undefined {
  const meetings = new WeakMap<Split, Meeting>();
  const waitForOthers = async (x: Exchange, split: Split, meeting: Meeting): Promise<Exchange[]> => {
    const timer = timeout > 0 ? flowClock.after(timeout, () => meeting.complete()) : undefined;
    const members = await new Promise<Meeting["members"]>((resolve) => {
      meeting.complete = () => resolve([...meeting.members]);
      split.onEnd(() => (timeout > 0 || flowOf(x).failure === undefined ? meeting.complete() : resolve([])));
    });
    timer?.cancel();
    return members.sort((a, b) => a.index - b.index).map((member) => member.x);
  };
  return (x, { split, index }) => {
    const meeting = meetings.get(split) ?? { members: [], complete: () => undefined };
    meetings.set(split, meeting);
    meeting.members.push({ x: x.copy(), index });
    const gathered = meeting.members.length === 1 ? waitForOthers(x, split, meeting) : undefined;
    if (meeting.members.length >= Math.min(split.size, count(x))) meeting.complete();
    return gathered;
  };
}

/** Stored with each request. */
interface Arrival {
  readonly id: string;
  readonly entry: string;
  readonly key: string;
  readonly count: number;
  readonly at: number;
}

const ARRIVAL = new InternalProperty<Arrival>("Arrival");
const MEMBERS = new InternalProperty<Exchange[]>("Members");

function collect(group: Exchange | undefined, next: Exchange): Exchange {
  const members = group ? MEMBERS.get(group)! : [];
  const member = next.copy();
  restoreState(member);
  members.push(member);
  MEMBERS.set(next, members);
  return next;
}

/** Without the objects of the request's flow, which cannot be stored. */
function storable(x: Exchange): Exchange {
  const input = x.copy();
  saveState(input);
  input.variables.clear();
  for (const [name, value] of input.properties)
    if (!name.startsWith("Camel") || typeof value === "object" || typeof value === "function")
      input.properties.delete(name);
  return input;
}

/** A request is done once the engine has stored it. The one that completes its group can still be answered. */
export function requestsGathering(
  element: XmlElement,
  id: string,
  correlation: SynapseExpression,
  { timeout, count }: Completion,
  onComplete: (x: Exchange, members: readonly Exchange[]) => unknown,
): Step {
  const senders = new Map<string, Exchange>();
  const timeLeft = (group: Exchange): number =>
    timeout && Math.max(1, Math.round(ARRIVAL.get(MEMBERS.get(group)![0]!)!.at + timeout - flowClock.now()));
  const complete: Processor = (group) => {
    const x = group.copy();
    restoreState(x);
    const last = ARRIVAL.get(group)!;
    return resumeFlow(x, last.entry, senders.get(last.id), () => onComplete(x, MEMBERS.get(group)!));
  };
  const aggregator = engineStep(element, "aggregate", {
    id,
    options: { aggregationStrategy: collect },
    expressions: {
      correlationExpression: computed("correlateOn", (x) => ARRIVAL.get(x)!.key),
      completionPredicate: computed("messageCount", (x) => MEMBERS.get(x)!.length >= ARRIVAL.get(x)!.count),
      completionTimeoutExpression: computed("timeout", timeLeft),
    },
    steps: [step(element, "onComplete", complete)],
  });
  return step(element, "requests", {
    steps: [aggregator],
    async create(site) {
      const add = await compile(site, aggregator);
      return async (x) => {
        const input = storable(x);
        const arrival = {
          id: x.id,
          entry: flowOf(x).entry,
          key: String(correlation.value(x)),
          count: count(x),
          at: flowClock.now(),
        };
        if (timeout === 0 && arrival.count === Infinity)
          throw new Error("<aggregate> needs a messageCount or a timeout to gather separate requests.");
        ARRIVAL.set(input, arrival);
        const sender = x.copy();
        PENDING_FAILURE.set(sender, undefined);
        senders.set(arrival.id, sender);
        await add(input);
        senders.delete(arrival.id);
        if (input.exception !== undefined) throw input.exception;
        PENDING_FAILURE.set(x, undefined);
        x.stop();
      };
    },
  });
}
