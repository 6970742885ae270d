import type { Place } from "../../core/api/index.ts";
import { formatPlace } from "../../core/internal/index.ts";
import type { CountedStep, RouteTesting } from "./engine.ts";

export interface CoveredStep {
  readonly routeId: string;
  /** Such as `to[mock:out]`. */
  readonly label: string;
  readonly at: Place | undefined;
  readonly ran: boolean;
}

function hasRun({ total, steps }: CountedStep): boolean {
  // A clause such as `when` does not count, but its steps do.
  return total > 0 || steps.some(hasRun);
}

function withInnerSteps(steps: readonly CountedStep[]): CountedStep[] {
  return steps.flatMap((step) => [step, ...withInnerSteps(step.steps)]);
}

/** Which steps of the routes have run. A step that is written once counts once, however many routes, deployments and containers have it. */
export class StepCoverage {
  readonly #steps = new Map<string, CoveredStep>();

  get steps(): CoveredStep[] {
    return [...this.#steps.values()];
  }

  /** The steps that never ran. */
  get missed(): CoveredStep[] {
    return this.steps.filter(({ ran }) => !ran);
  }

  /** Rounded down, so that 100 means every step. */
  get percent(): number {
    const { size } = this.#steps;
    return size === 0 ? 0 : Math.floor((100 * (size - this.missed.length)) / size);
  }

  /** The test kit calls this. */
  record(routes: ReturnType<RouteTesting["steps"]>): void {
    for (const { bundle, routeId, steps } of routes) {
      for (const step of withInnerSteps(steps)) {
        // A copy, since a place in TypeScript is computed on demand and would keep its revision alive.
        const at = step.at && { file: step.at.file, line: step.at.line, column: step.at.column };
        const key = `${bundle} ${at?.line === undefined ? `${routeId} ${step.id}` : formatPlace(at)} ${step.label}`;
        const known = this.#steps.get(key);
        const ran = known?.ran === true || hasRun(step);
        this.#steps.set(key, { routeId: known?.routeId ?? routeId, label: step.label, at, ran });
      }
    }
  }

  /** Each route's figure, with the steps that never ran. */
  toString(): string {
    const all = this.steps;
    const lines = [...new Set(all.map(({ routeId }) => routeId))].flatMap((routeId) => {
      const own = all.filter((step) => step.routeId === routeId);
      const missed = own.filter(({ ran }) => !ran);
      const places = missed.map(({ label, at }) => `  never ran: ${label}${at ? ` at ${formatPlace(at)}` : ""}`);
      return [`${routeId}: ${own.length - missed.length} of ${own.length}`, ...places];
    });
    return [...lines, `${all.length - this.missed.length} of ${all.length} steps ran (${this.percent}%)`].join("\n");
  }

  /** So that `console.log` prints the report. */
  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return this.toString();
  }
}
