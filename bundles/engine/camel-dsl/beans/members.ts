import { isProblem, Problem } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import { invalid, noEffect, type Report } from "../node.ts";
import { convert, propertyHint, setterOf, type Declarations } from "./declarations.ts";
import type { BeanDefinition, Value } from "./model.ts";

/** Holds a bean's arguments, properties and lifecycle methods against its class, without making it. */
export function checkMembers(bean: BeanDefinition, declared: Declarations, report: Report): void {
  const checkValue = (value: Value, type: string | undefined): void => {
    try {
      if (value.kind === "text") convert(value, type);
    } catch (error) {
      if (!isProblem(error)) throw error;
      report(error);
    }
  };
  bean.arguments.forEach((value, index) => checkValue(value, declared.argument(index)));
  for (const [name, value] of bean.properties) checkValue(value, declared.property(name));

  const words = declared.words();
  if (!words) return;
  for (const [path, value] of bean.properties) {
    const name = path.split(".")[0]!;
    const at = "at" in value ? value.at : bean.at;
    if (words.includes(name) || words.includes(setterOf(name))) continue;
    const hint = propertyHint(name, declared.members());
    const slip =
      hint && new Problem("OPTION_UNKNOWN", { at, message: `${bean.className} has no property "${name}".`, hint });
    report(slip || noEffect(at, `The property "${name}"`, `${bean.className} neither declares nor reads it`));
  }
  for (const name of [bean.initMethod, bean.destroyMethod]) {
    if (name !== undefined && !words.includes(name))
      report(invalid(bean.at, `The bean "${bean.id}" has no method "${name}".`, didYouMean(name, declared.members())));
  }
}
