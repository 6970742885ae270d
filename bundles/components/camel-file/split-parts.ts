// The parts of a split all have their whole's file name, unless the route gives them others.

import { LRUCache, permanent } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { notWritten } from "./content.ts";

const MOST_NAMES = 100_000;

type Writer = Pick<Exchange, "id" | "correlationId">;

/** Remembers which part last wrote to each name. */
export class SplitParts {
  #writers: LRUCache<string, Writer> | undefined;

  /** Throws if writing would replace the file of another part of the same split. */
  claim(name: string, x: Exchange): void {
    const { id, correlationId } = x;
    if (id === correlationId || !x.properties.has("CamelSplitIndex")) return;
    this.#writers ??= new LRUCache({ maxSize: MOST_NAMES, sizeCalculation: () => 1 });
    const earlier = this.#writers.get(name);
    if (earlier?.correlationId === correlationId && earlier.id !== id) {
      const hint =
        "Give each part a name of its own, as with ${exchangeProperty.CamelSplitIndex} in fileName, or set " +
        "fileExist=Append. With fileExist=Override the last part wins.";
      throw permanent(notWritten(`${name} is not written: it would replace another part of the same split.`, hint));
    }
    this.#writers.set(name, { id, correlationId });
  }
}
