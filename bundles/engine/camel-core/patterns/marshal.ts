import { flag, text } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import type { DataFormatDefinition, Step } from "caravanserai/routes";
import {
  charsetOfBody,
  declareClass,
  isBytes,
  isPlainObject,
  isNothing,
  toText,
  withCharset,
} from "caravanserai/values";
import { beanStep, setBody } from "../beans/invoke.ts";
import { andThen } from "../runtime/flow.ts";
import type { Action } from "../runtime/step-node.ts";
import { DataFormat } from "../spi/extensions.ts";
import { routeInvalid } from "../spi/problems.ts";
import { stepKind, type StepKind, type StepSite } from "../spi/step.ts";
import { VARIABLE_OPTIONS, withVariables } from "./send-options.ts";

function namedFormat(site: StepSite, step: Step, ref: string | undefined): DataFormatDefinition {
  const named = site.context.dataFormats ?? {};
  const id =
    ref ??
    (step.dataFormat?.name === "ref" || step.dataFormat?.name === "custom"
      ? toText(step.dataFormat.options?.ref)
      : undefined);
  if (id === undefined && !step.dataFormat)
    throw routeInvalid(`<${step.kind}> needs a data format, such as <json/> or <csv/>.`);
  if (id === undefined) return step.dataFormat!;
  return Object.hasOwn(named, id) ? named[id]! : { name: "ref", options: { ref: id } };
}

/** What is read stays plain data, and `${body} is` knows it by the class that the route names. */
function asClass(value: unknown, className: string): unknown {
  for (const item of Array.isArray(value) ? (value as unknown[]) : [value])
    if (isPlainObject(item)) declareClass(item, className.replace(/\[\]$/, ""));
  return value;
}

/** What a format writes from text or data is UTF-8, whichever charset the route has stated for the bytes that it reads. */
function writingUtf8(write: Action): Action {
  return (x) => {
    if (x.property("CamelCharsetName") === undefined || isBytes(x.body)) return write(x);
    return andThen(write(x), () => {
      if (isBytes(x.body)) x.body = withCharset(x.body, charsetOfBody(x.body) ?? "UTF-8");
    });
  };
}

function coder(direction: "marshal" | "unmarshal", summary: string): StepKind {
  return stepKind({
    names: [direction],
    summary,
    shape: { dataFormat: true, label: ["ref"] },
    options: {
      ...VARIABLE_OPTIONS,
      ref: text({ doc: "The id of a data format." }),
      allowNullBody: flag({ doc: "Lets a message with no body pass." }),
    },
    async compile(step, { ref, allowNullBody, ...variables }, outer): Promise<Action> {
      const definition = namedFormat(outer, step, ref);
      const site = outer.with({ at: definition.at ?? outer.at });
      if (definition.name === "ref")
        return withVariables(await beanStep(site, toText(definition.options?.ref), direction), variables);
      const format = await site.extension(DataFormat, "dataformat", definition.name);
      const hint = didYouMean(definition.name, site.offered(DataFormat, "dataformat"));
      if (!format)
        throw site.missingExtension(DataFormat, "dataformat", definition.name, {
          at: site.at,
          message: `No feature has the data format "${definition.name}".`,
          hint,
        });
      const options = site.settings(definition, format, `<${definition.name}>`);
      if (!site.running) return andThen(format.prepare?.(options, site, direction), () => () => undefined);
      const codec = await format.create(options, site, direction);
      if (!codec[direction]) throw routeInvalid(`The data format "${definition.name}" cannot ${direction}.`);
      const convert = codec[direction].bind(codec);
      const className = direction === "unmarshal" ? options.unmarshalType : undefined;
      const run: Action =
        typeof className === "string" ? (x) => andThen(convert(x), (value) => asClass(value, className)) : convert;
      const replace: Action = (x) => setBody(x, run(x));
      const code = direction === "marshal" ? writingUtf8(replace) : replace;
      return withVariables((x) => (allowNullBody && isNothing(x.body) ? undefined : code(x)), variables);
    },
  });
}

export const marshal = coder("marshal", "Writes the body in a data format.");
export const unmarshal = coder("unmarshal", "Reads the body from a data format.");
