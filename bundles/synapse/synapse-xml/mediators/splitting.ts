// iterate and clone are the engine's split and multicast.
import type { Values } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { Processor } from "caravanserai/camel-core";
import type { Exchange, Step } from "caravanserai/routes";
import { isOutage } from "caravanserai/values";
import { readEndpoint } from "../endpoints/endpoint.ts";
import { reference } from "../flow/calls.ts";
import { PARTS_AT_ONCE } from "../flow/each.ts";
import { branchOff, flowOf, PENDING_FAILURE, takeOver } from "../flow/flow.ts";
import { JOINED, PART, Split } from "../flow/split.ts";
import { block, compile, computed, engineStep, step } from "../flow/steps.ts";
import { ACTION, CALLED, InternalProperty, TO } from "../message/state.ts";
import { attribute, attributesOf, childrenOf, invalid, required, single } from "../read/elements.ts";
import type { MediatorReader, Reading } from "../read/reading.ts";
import { optionalFlag, optionalText, requiredText, wholeNumber } from "../read/values.ts";
import { readParts, type Filler } from "./parts.ts";
import { sendStep } from "./sending.ts";
import { namedOrInline } from "./sequences.ts";

const MAX_ITERATIONS = 100_000;

interface Splitting {
  readonly split: Split;
  readonly whole: Exchange;
  readonly fillers: readonly Filler[];
  /** The mediators behind the split. */
  readonly goOn: Processor;
}

/** For the steps inside the engine's split or multicast. */
const SPLITTING = new InternalProperty<Splitting>("Splitting");

const splitAttributes = { id: optionalText, continueParent: optionalFlag, sequential: optionalFlag };

export function readTarget(element: XmlElement, reading: Reading): Step {
  const written = attributesOf(element, {
    sequence: optionalText,
    endpoint: optionalText,
    to: optionalText,
    soapAction: optionalText,
  });
  const children = childrenOf(element, "sequence", "endpoint");
  const inline = single(children.endpoint);
  if (inline) reading.ignore(element, "endpoint", "<target> has an endpoint of its own");
  const named =
    inline || written.endpoint === undefined ? undefined : reference("endpoint", written.endpoint, element, reading);
  const endpoint = inline ? readEndpoint(inline, reading) : named;
  const [own] = children.sequence;
  const isBlank =
    own?.children.length === 0 && !attribute(own, "key") && (endpoint !== undefined || written.sequence !== undefined);
  if (isBlank) attributesOf(own, { name: optionalText });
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
  if (written.to === undefined && written.soapAction === undefined) return work;
  const address = step(element, written.to, (x) => {
    if (written.to !== undefined) TO.set(x, written.to);
    if (written.soapAction !== undefined) ACTION.set(x, written.soapAction);
  });
  return block(element, [address, work]);
}

/** As in WSO2's Synapse, a part that has made a `call` goes on with the mediators behind the split. */
function goOnStep(element: XmlElement): Step {
  return step(element, "end of part", (x) => {
    const { goOn } = SPLITTING.get(x)!;
    return CALLED.get(x) && goOn(x);
  });
}

/** A branch of the engine's step. Each part has fault handlers of its own, so the engine sees no failure. */
function partStep(element: XmlElement, reading: Reading, indexProperty: string): Step {
  const steps = [readTarget(element, reading), goOnStep(element)];
  return step(element, undefined, {
    steps,
    async create(site) {
      const run = await compile(site, ...steps);
      return (branch) => {
        const { split, whole, fillers } = SPLITTING.get(branch)!;
        // The source will deliver the whole message again.
        if (whole.unit.redelivers && isOutage(flowOf(whole).failure)) return undefined;
        const index = branch.properties.get(indexProperty) as number;
        return split.run(whole.copy(), index, (part) => {
          fillers[index]!(part);
          return run(part);
        });
      };
    },
  });
}

function splitStep(element: XmlElement, target: XmlElement, label: string, reading: Reading): Step {
  return engineStep(element, "split", {
    expression: computed(label, (x) => [...SPLITTING.get(x)!.fillers.keys()]),
    steps: [partStep(target, reading, "CamelSplitIndex")],
  });
}

/** Runs the engine's step over the parts that `fillersOf` gives, and waits for all that they set in motion. */
function splitter(
  element: XmlElement,
  { id, continueParent, sequential }: Values<typeof splitAttributes>,
  fillersOf: (x: Exchange) => Filler[],
  fanOut: Step,
  following: () => Step[],
): Step {
  const sender = { ...fanOut, options: { concurrency: String(sequential ? 1 : PARTS_AT_ONCE) } };
  const behind = continueParent ? [] : following();
  const keepResult = step(element, "end", (x) => {
    const split = JOINED.get(x);
    if (!split) return;
    JOINED.set(x, undefined);
    split.result = x.copy();
    PENDING_FAILURE.set(x, undefined);
  });
  return step(element, attribute(element, "expression"), {
    steps: [sender, ...behind, keepResult],
    async create(site) {
      const send = await compile(site, sender);
      const goOn = await compile(site, ...behind, keepResult);
      const runParts = async (x: Exchange, fillers: readonly Filler[]): Promise<Exchange | undefined> => {
        const split = new Split(id, fillers.length, PART.get(x));
        const whole = x.copy();
        SPLITTING.set(whole, { split, whole, fillers, goOn });
        await send(whole.copy());
        await split.end();
        if (fillers.length > 0) PENDING_FAILURE.set(x, undefined);
        return split.result;
      };
      return async (x) => {
        const fillers = fillersOf(x);
        if (continueParent && !sequential) return branchOff(x, (copy) => runParts(copy, fillers));
        const outer = SPLITTING.get(x);
        const result = await runParts(x, fillers);
        if (continueParent) return;
        if (!result) return x.stop();
        takeOver(x, result);
        SPLITTING.set(x, outer);
      };
    },
  });
}

function iterate(element: XmlElement, reading: Reading, following: () => Step[]): Step {
  const written = attributesOf(element, {
    ...splitAttributes,
    expression: requiredText("Selects the parts."),
    preservePayload: optionalFlag,
    attachPath: optionalText,
  });
  if (!written.preservePayload) reading.ignore(element, "attachPath", 'preservePayload is not "true"');
  const target = required(element, "target", childrenOf(element, "target").target);
  const fanOut = splitStep(element, target, written.expression, reading);
  return splitter(element, written, readParts(element, written), fanOut, following);
}

function iterations(count: number): Filler[] {
  if (count > MAX_ITERATIONS) throw new Error(`<clone> makes at most ${MAX_ITERATIONS} iterations, not ${count}.`);
  return Array.from({ length: count }, (_item, index) => (part) => {
    part.properties.set("CLONED_ITERATION_INDEX", index + 1);
  });
}

function clone(element: XmlElement, reading: Reading, following: () => Step[]): Step {
  const written = attributesOf(element, { ...splitAttributes, iterations: optionalText });
  const { target: targets } = childrenOf(element, "target");
  if (!targets[0]) throw invalid(element, "<clone> needs a <target>.");
  if (written.iterations === undefined) {
    const steps = targets.map((target) => partStep(target, reading, "CamelMulticastIndex"));
    const unchanged = targets.map((): Filler => () => undefined);
    return splitter(element, written, () => unchanged, engineStep(element, "multicast", { steps }), following);
  }
  const countOf = wholeNumber(written.iterations, element);
  const fanOut = splitStep(element, targets[0], written.iterations, reading);
  return splitter(element, written, (x) => iterations(countOf(x)), fanOut, following);
}

export const splittingMediators: Record<string, MediatorReader> = { iterate, clone };
