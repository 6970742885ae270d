// A route's inputType and outputType: its message is transformed and validated on the way in and on the way out.
import { flag, Problem, text } from "caravanserai";
import type { Configured } from "caravanserai/routes";
import { javaError } from "caravanserai/values";
import type { CompilerSite } from "../compile/frame.ts";
import { enterStep } from "../compile/steps.ts";
import { after } from "../runtime/flow.ts";
import type { Action, Flow } from "../runtime/step-node.ts";
import { converterTo, isJava, normalType, noteType, typeOf } from "./data-types.ts";
import { Transformers } from "./transformers.ts";
import { validatorOf } from "./validators.ts";

const DECLARED_TYPE = {
  options: {
    urn: text({ doc: "The type, as `scheme:name`.", required: true }),
    validate: flag({ doc: "Checks the message with the context's validator for that type." }),
  },
};

async function transformation(urn: string, site: CompilerSite): Promise<Action> {
  const to = normalType(urn);
  const transformers = await Transformers.leadingTo(to, site);
  const convert = await converterTo(urn, site);
  const hasAny = Boolean(site.context.transformers?.length);
  return (x) => {
    const from = typeOf(x);
    if (from === to) return undefined;
    const transform = from === undefined ? undefined : transformers.find(from);
    // A body that nobody has declared a type for is taken to have the right one.
    if (!transform && hasAny && from !== undefined && !isJava(from))
      throw javaError("IllegalArgumentException", `No transformer turns ${from} into ${to}.`);
    return after(transform?.(x, from!, to), () => {
      if (x.exception !== undefined) return;
      convert(x);
      noteType(x, to);
    });
  };
}

async function actionOf(declared: Configured, kind: string, site: CompilerSite): Promise<Action> {
  const { urn, validate } = site.settings(declared, DECLARED_TYPE, `<${kind}>`);
  const transform = await transformation(urn, site);
  if (!validate && !isJava(urn) && !site.context.transformers?.length) {
    const message = `"${kind}" has no effect here: the context declares no transformers.`;
    site.report(new Problem("NO_EFFECT", { severity: "warning", message }));
  }
  if (!validate) return transform;
  const check = await validatorOf(normalType(urn), site);
  return (x) => after(transform(x), () => (x.exception === undefined ? check(x) : undefined));
}

/** It shows as a step. As in Camel, the route's error handler is given for the input only. */
export async function compileDeclaredType(
  outer: CompilerSite,
  kind: "inputType" | "outputType",
  declared: Configured | undefined,
): Promise<Flow | undefined> {
  if (!declared) return undefined;
  const site = enterStep(outer, { kind, at: declared.at, description: declared.options?.urn as string }, undefined);
  const { node } = site;
  node.action = (await site.guard(() => actionOf(declared, kind, site))) ?? node.action;
  node.handler = site.frame.handler;
  node.retries = node.handler?.retries === true;
  return (x) => node.run(x);
}

export function withContract(flow: Flow, input: Flow | undefined, output: Flow | undefined): Flow {
  const entered: Flow = input ? (x) => after(input(x), () => (x.halted ? undefined : flow(x))) : flow;
  if (!output) return entered;
  return (x) =>
    after(entered(x), () => {
      if (x.exception !== undefined) return undefined;
      // A reply has the declared type even if the route stopped early, or handled a failure.
      const { stopped } = x;
      x.stopped = false;
      return after(output(x), () => {
        x.stopped ||= stopped;
      });
    });
}
