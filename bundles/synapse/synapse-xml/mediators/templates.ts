// Sequence templates: their parameters, and the arguments that they are called with.
import { flag } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { Step } from "caravanserai/routes";
import { directory } from "../directory.ts";
import { callerOf } from "../flow/calls.ts";
import { HANDLERS } from "../flow/flow.ts";
import { compile, step } from "../flow/steps.ts";
import { libraryOf } from "../libraries/library.ts";
import { DEFERRED_ARGUMENTS, dynamicPart, type SynapseExpression } from "../message/expressions.ts";
import { literalValue } from "../message/fragment.ts";
import { TEMPLATE_ARGUMENTS } from "../message/state.ts";
import { attribute, attributesOf, childrenOf, required } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalFlag, optionalText, requiredText } from "../read/values.ts";
import { around, readSequence } from "./sequences.ts";

/** Such an argument is evaluated each time that the template reads it. */
const IN_DOUBLE_BRACES = /^\{\{[^]*\}\}$/;

export interface Argument {
  readonly name: string;
  readonly value: string;
  readonly deferred: boolean;
  readonly expression: SynapseExpression | undefined;
}

export function argumentOf(name: string, value: string, element: XmlElement): Argument {
  const deferred = IN_DOUBLE_BRACES.test(value);
  return { name, value, deferred, expression: dynamicPart(deferred ? value.slice(1, -1) : value, element) };
}

/** Runs `call` with these arguments. */
export function templateCall(element: XmlElement, target: string, call: Step, parameters: readonly Argument[]): Step {
  const deferredOnes = new Map(
    parameters.flatMap(({ name, deferred, expression }) =>
      deferred && expression ? [[name, expression] as const] : [],
    ),
  );
  return around(element, target, [call], undefined, (x) => {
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
  });
}

/** The step that gives a template's parameters their defaults. */
function templateParameters(template: XmlElement, elements: readonly XmlElement[]): Step {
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

/** As in WSO2, a template does without its `onError` while no such sequence is deployed. */
function withOptionalHandler(template: XmlElement, name: string, steps: readonly Step[]): Step {
  return step(template, `onError=${name}`, {
    steps,
    async create(site) {
      const run = await compile(site, ...steps);
      const call = callerOf(site, "sequence");
      return async (x) => {
        const outer = HANDLERS.get(x);
        if (directory.isRunning("sequence", name)) HANDLERS.set(x, { run: (failed) => call(failed, name), outer });
        await run(x);
        if (x.exception === undefined) HANDLERS.set(x, outer);
      };
    },
  });
}

/** Synapse passes over other children, and nobody can mend a vendor's slip. They stay unread, and are warned of. */
function withoutStrays(template: XmlElement): XmlElement {
  return { ...template, children: template.children.filter(({ name }) => name === "parameter" || name === "sequence") };
}

export function readTemplate(template: XmlElement, reading: Reading): Step[] {
  const { parameter, sequence } = childrenOf(
    libraryOf(template) ? withoutStrays(template) : template,
    "parameter",
    "sequence",
  );
  const steps = [
    templateParameters(template, parameter),
    readSequence(required(template, "sequence", sequence), reading),
  ];
  const onError = attribute(template, "onError");
  return onError ? [withOptionalHandler(template, onError, steps)] : steps;
}
