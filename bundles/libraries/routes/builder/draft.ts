import { callerPlace } from "caravanserai/internal";
import type { Configured, Expression, Settings, Step } from "../model.ts";
import { toExpression } from "./expressions.ts";
import type { ErrorClass, ErrorHandlerOptions, ExceptionOptions } from "./options.ts";

export type DraftStep = { -readonly [Key in keyof Omit<Step, "steps">]: Step[Key] } & { steps?: DraftStep[] };

/** Options that were not given are left out. */
export function settings(options: object = {}): Settings {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}

export function expressions(sources: object): Record<string, Expression> {
  return Object.fromEntries(Object.entries(settings(sources)).map(([name, source]) => [name, toExpression(source)]));
}

export function classNames(classes: ErrorClass | readonly ErrorClass[]): string[] {
  return [classes].flat().map((type) => {
    if (typeof type === "string") return type;
    return type.name === "Error" ? "java.lang.Exception" : type.name;
  });
}

/** Parts an error handler's own options from those of its redelivery policy. */
export function handlerSettings({ useOriginalMessage, onRedelivery, ...policy }: ErrorHandlerOptions): {
  options: Settings;
  redeliveryPolicy?: Configured;
} {
  const redeliveryPolicy = Object.keys(policy).length > 0 ? { options: settings(policy) } : undefined;
  return { options: settings({ useOriginalMessage, onRedeliveryRef: onRedelivery }), redeliveryPolicy };
}

export function exceptionStep(
  classes: ErrorClass | readonly ErrorClass[],
  { onWhen, handled, continued, retryWhile, ...rest }: ExceptionOptions,
): DraftStep {
  const { options, redeliveryPolicy } = handlerSettings(rest);
  const parts = redeliveryPolicy && { redeliveryPolicy };
  return {
    kind: "onException",
    exceptions: classNames(classes),
    expressions: expressions({ onWhen, handled, continued, retryWhile }),
    options,
    parts,
  };
}

/** The steps written so far, and the blocks among them that are still open. */
export class Draft {
  readonly steps: DraftStep[] = [];
  readonly #open: DraftStep[] = [];
  last: DraftStep | undefined;

  add(step: DraftStep): void {
    if (this.#open.at(-1)?.kind === "choice" && step.kind !== "when" && step.kind !== "otherwise")
      throw new Error(`${step.kind}() must follow when() or otherwise().`);
    this.last = { ...step, options: settings(step.options), at: callerPlace() };
    (this.#open.at(-1)?.steps ?? this.steps).push(this.last);
  }

  open(step: DraftStep): void {
    this.add({ ...step, steps: [] });
    this.#open.push(this.last!);
  }

  /** Starts the next branch of the open `choice`, `doTry` or `circuitBreaker`. */
  branch(parent: "choice" | "doTry" | "circuitBreaker", step: DraftStep): void {
    this.#leaveBranch();
    const inner = this.#open.at(-1)?.kind;
    if (inner !== parent)
      throw new Error(`${step.kind}() belongs in ${parent}()${inner ? `; close ${inner}() with end() first` : ""}.`);
    this.open(step);
  }

  close(): void {
    this.#leaveBranch();
    if (!this.#open.pop()) throw new Error("end() has no block to close.");
  }

  #leaveBranch(): void {
    if (["when", "otherwise", "doCatch", "doFinally", "onFallback"].includes(this.#open.at(-1)?.kind ?? ""))
      this.#open.pop();
  }
}
