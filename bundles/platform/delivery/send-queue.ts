import { Fifo } from "caravanserai/internal";

interface Send {
  readonly bytes: number;
  readonly start: () => void;
}

/**
 * For a target that answers a message which is too large by closing the channel or connection that all sends share.
 * Sends start in order and overlap, but one that is larger than any accepted so far goes alone, so its refusal fails no
 * other.
 */
export class SendQueue {
  readonly #waiting = new Fifo<Send>();
  #largestAccepted = -1;
  #underWay = 0;
  #alone = false;

  /** With `Infinity` for its size, a send goes alone in any case. */
  run(bytes: number, send: () => Promise<void>): Promise<void> {
    if (this.#waiting.isEmpty() && this.#mayStart(bytes)) return this.#start(bytes, send);
    return new Promise((resolve) => {
      this.#waiting.push({ bytes, start: () => resolve(this.#start(bytes, send)) });
    });
  }

  #mayStart(bytes: number): boolean {
    return this.#underWay === 0 || (!this.#alone && bytes <= this.#largestAccepted);
  }

  async #start(bytes: number, send: () => Promise<void>): Promise<void> {
    this.#alone = bytes > this.#largestAccepted;
    this.#underWay++;
    try {
      await send();
      if (bytes > this.#largestAccepted && bytes < Infinity) this.#largestAccepted = bytes;
    } finally {
      this.#underWay--;
      while (!this.#waiting.isEmpty() && this.#mayStart(this.#waiting.peekFront()!.bytes))
        this.#waiting.shift()!.start();
    }
  }
}
