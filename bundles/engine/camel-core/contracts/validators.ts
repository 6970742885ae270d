import { text } from "caravanserai";
import { after } from "../runtime/flow.ts";
import type { Action } from "../runtime/step-node.ts";
import { routeInvalid } from "../spi/problems.ts";
import type { StepSite } from "../spi/step.ts";
import { normalType, schemeOf } from "./data-types.ts";
import { customCall, oneStep, TARGET_OPTIONS } from "./transformers.ts";

const VALIDATOR = {
  options: { ...TARGET_OPTIONS, type: text({ doc: "The type that it checks, or a whole scheme.", required: true }) },
};

/** The context's validator for a type, or else for its scheme. */
export async function validatorOf(type: string, outer: StepSite): Promise<Action> {
  const all = (outer.context.validators ?? []).map((definition) => ({
    definition,
    options: outer.settings(definition, VALIDATOR, `<${definition.kind}>`),
  }));
  const declaredFor = (wanted: string): (typeof all)[number] | undefined =>
    all.findLast(({ options }) => normalType(options.type) === wanted);
  const found = declaredFor(type) ?? declaredFor(schemeOf(type));
  if (!found) throw routeInvalid(`No validator checks the type "${type}".`, "Add one to the context's <validators>.");
  const { kind, expression, at } = found.definition;
  const { uri, ref } = found.options;
  const site = outer.with({ at });
  if (kind === "predicateValidator") return oneStep({ kind: "validate", expression }, site);
  if (kind === "customValidator") {
    const validate = await customCall("validate", found.options, site);
    return (x) => validate(x, type);
  }
  const send = await oneStep({ kind: "to", options: { uri, ref } }, site);
  // The failure of a route that validates is new to this route's error handler.
  return (x) =>
    after(send(x), () => {
      x.exhausted = false;
    });
}
