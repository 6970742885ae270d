// Mediators that run other mediators.
import { text } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { Exchange, Step } from "caravanserai/routes";
import { reference } from "../flow/calls.ts";
import { HANDLERS } from "../flow/flow.ts";
import { block, compile, step } from "../flow/steps.ts";
import { dynamicPart } from "../message/expressions.ts";
import { attributesOf, childrenOf, invalid, significantChildren, single } from "../read/elements.ts";
import type { MediatorReader, Reading } from "../read/reading.ts";
import { optionalText } from "../read/values.ts";

/** Runs `steps`, and `leave` after them unless they have failed or halted. */
export function around(
  element: XmlElement,
  detail: string | undefined,
  steps: readonly Step[],
  extra: Step | undefined,
  enter: Entering,
): Step {
  return step(element, detail, {
    steps: [...steps, extra],
    async create(site) {
      const run = await compile(site, ...steps);
      const other = extra && (await compile(site, extra));
      return async (x) => {
        const leave = enter(x, other);
        await run(x);
        if (x.exception === undefined) leave();
      };
    },
  });
}

type Entering = (x: Exchange, extra: ((x: Exchange) => unknown) | undefined) => () => void;

export function withFaultHandler(
  element: XmlElement,
  steps: readonly Step[],
  onError: string | undefined,
  reading: Reading,
): Step {
  if (onError === undefined) return block(element, steps);
  return around(element, `onError=${onError}`, steps, reference("sequence", onError, element, reading), (x, run) => {
    const outer = HANDLERS.get(x);
    HANDLERS.set(x, { run: run!, outer });
    return () => HANDLERS.set(x, outer);
  });
}

/** Reads `sequence`, `inSequence` and the like: a reference by `key`, or mediators. */
export function readSequence(element: XmlElement, reading: Reading): Step {
  const { key, onError } = attributesOf(element, { key: optionalText, name: optionalText, onError: optionalText });
  const children = significantChildren(element);
  if (key === undefined) return withFaultHandler(element, reading.mediators(children), onError, reading);
  if (children.length > 0) throw invalid(element, `<${element.name}> has both a key and mediators of its own.`);
  reading.ignore(element, "onError", "the sequence that the key names has its own");
  return reference("sequence", key, element, reading);
}

/** A sequence that an attribute names or a child holds. */
export function namedOrInline(
  parent: XmlElement,
  name: string | undefined,
  children: readonly XmlElement[],
  reading: Reading,
): Step | undefined {
  const inline = single(children);
  return name === undefined ? inline && readSequence(inline, reading) : reference("sequence", name, parent, reading);
}

function throwError(element: XmlElement): Step {
  const { type, errorMessage } = attributesOf(element, {
    type: text({ doc: "", default: "0" }),
    errorMessage: text({ doc: "", default: "Error occurred in the mediation flow" }),
  });
  childrenOf(element);
  const computed = dynamicPart(errorMessage, element);
  return step(element, type, (x) => {
    throw Object.assign(new Error(String(computed?.value(x) ?? errorMessage)), { errorType: type });
  });
}

/** The mediators of a branch such as `onAccept`, or the sequence that an attribute of that name refers to. */
export function readBranch(
  parent: XmlElement,
  name: string | undefined,
  children: readonly XmlElement[],
  reading: Reading,
): Step | undefined {
  const inline = single(children);
  const { sequence = name } = inline ? attributesOf(inline, { sequence: optionalText }) : {};
  if (sequence !== undefined) return reference("sequence", sequence, parent, reading);
  // Editors leave an empty element for a branch that is not used.
  const mediators = inline ? significantChildren(inline) : [];
  return mediators.length === 0 ? undefined : block(inline!, reading.mediators(mediators));
}

export const sequenceMediators: Record<string, MediatorReader> = {
  sequence: readSequence,
  throwError,
};
