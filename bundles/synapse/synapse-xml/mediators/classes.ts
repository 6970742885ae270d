import { Problem } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { Awaitable, Processor } from "caravanserai/camel-core";
import { isOfLibrary } from "caravanserai/camel-dsl";
import type { Exchange, Step } from "caravanserai/routes";
import { toText } from "caravanserai/values";
import { step } from "../flow/steps.ts";
import type { Counterpart } from "../libraries/counterparts/counterpart.ts";
import { counterpartOf } from "../libraries/counterparts/index.ts";
import { libraryOf } from "../libraries/library.ts";
import { compileExpression, type SynapseExpression } from "../message/expressions.ts";
import { inlineValue } from "../message/inline.ts";
import { attributesOf, childrenOf } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalText, requiredText, valueAttributes } from "../read/values.ts";

type Instance = Record<string, unknown>;

interface Field {
  readonly name: string;
  readonly value: unknown;
  readonly computed: SynapseExpression | undefined;
}

/** Text takes the type of the value that the field starts with. */
function convertFor(present: unknown, value: unknown): unknown {
  if (typeof value !== "string") return value;
  if (typeof present === "number") return Number(value);
  return typeof present === "boolean" ? value === "true" : value;
}

function assign(instance: Instance, name: string, value: unknown): void {
  const setter = instance[`set${name[0]!.toUpperCase()}${name.slice(1)}`];
  const converted = convertFor(instance[name], value);
  if (typeof setter === "function") setter.call(instance, converted);
  else instance[name] = converted;
}

function counterpartStep(element: XmlElement, name: string, counterpart: Counterpart, fields: readonly Field[]): Step {
  const field = (x: Exchange, wanted: string): string => {
    const found = fields.find((each) => each.name === wanted);
    return toText(found?.computed?.value(x) ?? found?.value);
  };
  return step(element, name, {
    create:
      ({ ctx }) =>
      (x) =>
        counterpart(x, { ctx, field }),
  });
}

/** A vendor's class is not the project's to write, though a stand-in serves for it too. */
function missingClass(element: XmlElement, className: string, hint: string): Problem {
  const library = libraryOf(element);
  const { at } = element;
  if (!isOfLibrary(className) && !(library && /^org\.(wso2|apache)\./.test(className)))
    return new Problem("CLASS_MISSING", { at, message: `No TypeScript file stands for ${className}.`, hint });
  const message = library
    ? `The library "${library.name}" needs its Java class ${className}, which has no counterpart here.`
    : `The class ${className} is a vendor's, and has no counterpart here.`;
  return new Problem("SYNAPSE_UNSUPPORTED", { at, message, hint });
}

/**
 * The step that calls `method` of a Java class's TypeScript stand-in: an export of the bundle, else a service of that
 * name.
 */
export function classStep(
  element: XmlElement,
  className: string,
  method: string,
  properties: readonly XmlElement[],
  reading: Reading,
): Step {
  const settings = properties.map((child) => {
    const { name, value, expression } = attributesOf(child, {
      name: requiredText("The field's name."),
      ...valueAttributes,
      type: optionalText,
    });
    return {
      name,
      value: value ?? inlineValue(child),
      computed: expression === undefined || value ? undefined : compileExpression(expression, child),
    };
  });
  const path = reading.modules.fileOf(className);
  const library = libraryOf(element);
  const counterpart = library && !path ? counterpartOf(className, library) : undefined;
  if (counterpart) return counterpartStep(element, className, counterpart, settings);
  const beside = library ? `the XML that uses "${library.name}",` : "the XML";
  const hint = `Put ${className.split(".").at(-1)}.ts beside ${beside} in one folder, or register a service named ${className}.`;
  if (!path) {
    reading.needs[`class ${className}`] = { service: className, hint };
    reading.lateChecks.push(() => missingClass(element, className, hint));
  }
  let exported: unknown;
  return step(element, className, {
    callsOut: true,
    async prepare() {
      if (path) exported = await reading.modules.exportOf(className, path, element.at);
    },
    async create({ ctx, scope }): Promise<Processor> {
      const found = path ? exported : ctx.services.get(className);
      const isClass =
        typeof found === "function" && typeof (found.prototype as Instance | undefined)?.[method] === "function";
      const holder = typeof found === "function" ? { [method]: found } : found;
      const instance = (isClass ? new (found as new () => object)() : holder) as Instance;
      if (typeof instance[method] !== "function")
        throw new Problem("CLASS_MISSING", {
          at: element.at,
          message: `${className} has no method ${method}(exchange).`,
        });
      for (const { name, value, computed } of settings) if (!computed) assign(instance, name, value);
      const invoke = (name: string, argument?: unknown): Awaitable<unknown> =>
        (instance[name] as ((argument: unknown) => unknown) | undefined)?.call(instance, argument);
      if (isClass) {
        await invoke("init", ctx);
        scope.own(className, () => invoke("destroy"));
      }
      return async (x: Exchange) => {
        for (const { name, computed } of settings) if (computed) assign(instance, name, String(computed.value(x)));
        if ((await invoke(method, x)) === false) x.stop();
      };
    },
  });
}

export function classMediator(element: XmlElement, reading: Reading): Step {
  const { name } = attributesOf(element, { name: requiredText("The class's name.") });
  return classStep(element, name, "mediate", childrenOf(element, "property").property, reading);
}
