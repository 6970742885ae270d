import { text } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import type { Step } from "caravanserai/routes";
import { reference } from "../flow/calls.ts";
import { checkWithoutZip } from "../libraries/needing-java.ts";
import { libraryTemplate } from "../libraries/operations.ts";
import { inlineValue } from "../message/inline.ts";
import { attributesOf, childrenOf, significantChildren } from "../read/elements.ts";
import type { Reading } from "../read/reading.ts";
import { optionalText, requiredText } from "../read/values.ts";
import { withFaultHandler } from "./sequences.ts";
import { argumentOf, templateCall } from "./templates.ts";

/** The name of a library's template starts with the library's package. */
function templateNamed(target: string, element: XmlElement, reading: Reading): Step {
  const found = /^[\w-]+(\.[\w-]+)+$/.test(target) ? reading.lookUp("template", target, element) : undefined;
  if (!found) checkWithoutZip(target, ["template", target], element, reading);
  return found?.library
    ? libraryTemplate(found.library, found.element, element, reading)
    : reference("template", target, element, reading);
}

export function callTemplate(element: XmlElement, reading: Reading): Step {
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
  const call = templateNamed(target, element, reading);
  return templateCall(element, target, withFaultHandler(element, [call], onError, reading), parameters);
}

/** An operation for which the bundle has a template of that name. Its child elements are the arguments. */
export function ownOperation(element: XmlElement, reading: Reading): Step {
  const { configKey } = attributesOf(element, { configKey: optionalText });
  const given = significantChildren(element).map((child) => argumentOf(child.name, String(inlineValue(child)), child));
  const connection = configKey === undefined ? [] : [argumentOf("configKey", configKey, element)];
  return templateCall(element, element.name, reference("template", element.name, element, reading), [
    ...connection,
    ...given,
  ]);
}
