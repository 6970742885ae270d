// A result takes many times the memory of its rows, and nested queries multiply those.
import { Problem } from "caravanserai";
import { budget, permanent } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { parseWithinBudget } from "caravanserai/values";

/** What an element counts besides its name and its text: its object, and the pieces that it is written in. */
const BYTES_AN_ELEMENT = 64;
/** The budget is asked each time that a result has grown by so much. */
const STEP_BYTES = 64 * 1024;

/** Counts a result against the budget while it grows, until its request ends. */
export class ResultSize {
  readonly #x: Exchange;
  #bytes = 0;
  #counted = 0;

  constructor(x: Exchange) {
    this.#x = x;
  }

  add(name: string, text: string | null): void {
    this.#bytes += BYTES_AN_ELEMENT + 2 * name.length + (text?.length ?? 0);
    if (this.#bytes - this.#counted < STEP_BYTES) return;
    if (this.#bytes > budget.limit)
      throw permanent(
        new Problem("LIMIT_EXCEEDED", {
          message: `The result is larger than memoryBudget, ${Math.round(budget.limit / 2 ** 20)} MB.`,
          hint: "Have callers ask for it in pages, or raise memoryBudget in etc/serai.cfg, and the heap with it.",
        }),
      );
    this.#counted = this.#bytes;
    parseWithinBudget(this.#x, { subject: "The result", bytes: this.#bytes, weight: 1 }, () => undefined);
  }
}
