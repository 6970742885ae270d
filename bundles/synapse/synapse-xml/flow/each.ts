// Runs a job for each of several things, on the engine's split.
import type { XmlElement } from "caravanserai/internal";
import type { Processor } from "caravanserai/camel-core";
import type { Exchange, Step } from "caravanserai/routes";
import { InternalProperty } from "../message/state.ts";
import { computed, engineStep, step } from "./steps.ts";

export const PARTS_AT_ONCE = 32;

interface Job {
  readonly count: number;
  run(index: number): unknown;
}

const JOB = new InternalProperty<Job>("Job");

export function eachStep(element: XmlElement, concurrency: number): Step {
  const part = step(element, "part", (x) => JOB.get(x)!.run(x.properties.get("CamelSplitIndex") as number));
  return engineStep(element, "split", {
    options: { concurrency: String(concurrency) },
    expression: computed("each", (x) => Array.from({ length: JOB.get(x)!.count }, (_, index) => index)),
    steps: [part],
  });
}

/** `each` is a compiled `eachStep`. */
export async function runEach(each: Processor, x: Exchange, job: Job): Promise<void> {
  const whole = x.copy();
  JOB.set(whole, job);
  await each(whole);
  if (whole.exception !== undefined) throw whole.exception;
}
