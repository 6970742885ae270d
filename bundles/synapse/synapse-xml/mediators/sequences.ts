// Mediators that run other mediators.
import { flag, text } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { Exchange, Step } from "caravanserai/routes";
import { reference } from "../flow/calls.ts";
import { HANDLERS } from "../flow/flow.ts";
import { block, compile, step } from "../flow/steps.ts";
import { DEFERRED_ARGUMENTS, dynamicPart, type SynapseExpression } from "../message/expressions.ts";
import { literalValue } from "../message/fragment.ts";
import { inlineValue } from "../message/inline.ts";
import { TEMPLATE_ARGUMENTS } from "../message/state.ts";
import { attributesOf, childrenOf, invalid, significantChildren, single } from "../read/elements.ts";
import type { MediatorReader, Reading } from "../read/reading.ts";
import { optionalFlag, optionalText, requiredText } from "../read/values.ts";

/** Runs `steps`, and `leave` after them unless they have failed or halted. */
function around(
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

function withFaultHandler(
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

/** Such an argument is evaluated each time that the template reads it. */
const IN_DOUBLE_BRACES = /^\{\{[^]*\}\}$/;

interface Argument {
  readonly name: string;
  readonly value: string;
  readonly deferred: boolean;
  readonly expression: SynapseExpression | undefined;
}

function argumentOf(name: string, value: string, element: XmlElement): Argument {
  const deferred = IN_DOUBLE_BRACES.test(value);
  return { name, value, deferred, expression: dynamicPart(deferred ? value.slice(1, -1) : value, element) };
}

function callTemplate(element: XmlElement, reading: Reading): Step {
  const { target, onError } = attributesOf(element, {
    target: requiredText("The template's name."),
    onError: optionalText,
  });
  const parameters = childrenOf(element, "with-param")["with-param"].map((child) => {
    const { name, value } = attributesOf(child, {
      name: requiredText("The parameter's name."),
      value: text({ doc: "", default: "" }),
    });
    return argumentOf(name, value, child);
  });
  return templateCall(element, target, parameters, onError, reading);
}

/** A connector's operation is a template in WSO2 too. Its child elements are the arguments. */
export function connectorOperation(element: XmlElement, reading: Reading): Step {
  const { configKey } = attributesOf(element, { configKey: optionalText });
  const given = significantChildren(element).map((child) => argumentOf(child.name, String(inlineValue(child)), child));
  const connection = configKey === undefined ? [] : [argumentOf("configKey", configKey, element)];
  return templateCall(element, element.name, [...connection, ...given], undefined, reading);
}

function templateCall(
  element: XmlElement,
  target: string,
  parameters: readonly Argument[],
  onError: string | undefined,
  reading: Reading,
): Step {
  const deferredOnes = new Map(
    parameters.flatMap(({ name, deferred, expression }) =>
      deferred && expression ? [[name, expression] as const] : [],
    ),
  );
  const call = [reference("template", target, element, reading)];
  return around(
    element,
    target,
    onError === undefined ? call : [withFaultHandler(element, call, onError, reading)],
    undefined,
    (x) => {
      const outer = TEMPLATE_ARGUMENTS.get(x);
      const outerDeferred = DEFERRED_ARGUMENTS.get(x);
      TEMPLATE_ARGUMENTS.set(
        x,
        new Map(
          parameters.map(({ name, value, deferred, expression }) => {
            const now = expression && !deferred ? expression.value(x) : literalValue(value);
            return [name, deferred && expression ? expression.value : () => now];
          }),
        ),
      );
      DEFERRED_ARGUMENTS.set(x, deferredOnes);
      return () => {
        TEMPLATE_ARGUMENTS.set(x, outer);
        DEFERRED_ARGUMENTS.set(x, outerDeferred);
      };
    },
  );
}

/** The step that gives a template's parameters their defaults. */
export function templateParameters(template: XmlElement, elements: readonly XmlElement[]): Step {
  const declared = elements.map((child) => {
    const { name, defaultValue, isMandatory, optional } = attributesOf(child, {
      name: requiredText("The parameter's name."),
      defaultValue: { ...optionalText, aliases: ["default"] },
      isMandatory: optionalFlag,
      optional: flag({ doc: "", default: true }),
    });
    const deferred = IN_DOUBLE_BRACES.test(defaultValue ?? "");
    return {
      name,
      defaultValue,
      deferred,
      mandatory: isMandatory || !optional,
      computed: dynamicPart((deferred ? defaultValue!.slice(1, -1) : defaultValue) ?? "", child),
    };
  });
  return step(template, "parameters", (x) => {
    const given = new Map(TEMPLATE_ARGUMENTS.get(x));
    for (const { name, defaultValue, deferred, mandatory, computed } of declared.filter(
      (parameter) => !given.has(parameter.name),
    )) {
      if (mandatory && defaultValue === undefined) throw new Error(`The template needs the parameter "${name}".`);
      if (deferred && computed) {
        given.set(name, computed.value);
        DEFERRED_ARGUMENTS.set(x, new Map(DEFERRED_ARGUMENTS.get(x)).set(name, computed));
        continue;
      }
      const value = computed?.value(x) ?? (defaultValue && literalValue(defaultValue));
      given.set(name, () => value);
    }
    TEMPLATE_ARGUMENTS.set(x, given);
  });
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
  "call-template": callTemplate,
  throwError,
};
