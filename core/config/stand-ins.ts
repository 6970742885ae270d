import { Problem, type Place } from "../api/index.ts";

/** It reads as a text, a number, a port, a duration and a size, and is unlikely to be written by anybody. */
const STAND_IN = "48611";

/** Lets a check go on without the secrets and environment variables that only production has. */
export class StandIns {
  readonly #places: Place[] = [];
  #warnings: Problem[] = [];

  /** Returns what to fill the placeholder with. */
  valueFor(name: string, at: Place | undefined): string {
    const message = `The placeholder \${${name}} has no value here, so what depends on its value is not checked.`;
    const isKnown = this.#warnings.some((warning) => warning.message === message && warning.at === at);
    if (!isKnown)
      this.#warnings.push(
        new Problem("PLACEHOLDER_INVALID", { severity: "warning", at, message, hint: "A start needs it." }),
      );
    if (at) this.#places.push(at);
    return STAND_IN;
  }

  /** The warnings since the last call. */
  takeWarnings(): Problem[] {
    const taken = this.#warnings;
    this.#warnings = [];
    return taken;
  }

  /** Whether the problem is only that a stand-in is not the real value. */
  caused({ code, severity, message, at }: Problem): boolean {
    if (severity !== "error" || code === "OPTION_UNKNOWN" || code === "PLACEHOLDER_INVALID") return false;
    return message.includes(STAND_IN) || this.#places.some(({ file, line }) => file === at?.file && line === at.line);
  }
}
