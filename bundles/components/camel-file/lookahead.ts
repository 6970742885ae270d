// A file that is written must be flushed before it gets its name, and a disk flushes many files in the time of one. So
// while one message waits for that, the next ones may get as far as their own flush. Whatever others could notice, such
// as the file's name, still waits for its turn.
import { isOutage } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";

const MOST_AHEAD = 64;

interface Started {
  readonly x: Exchange;
  /** It and all before it have been routed. */
  readonly routed: Promise<void>;
}

export class Lookahead {
  /** Oldest first. */
  readonly #started: Started[] = [];
  /** It grows while messages need no turn but for their files, so no other route ever holds a claim early. */
  #allowed = 0;

  /** Waits until a further message may start. */
  async room(): Promise<void> {
    while (this.#started.length > this.#allowed) await this.#started[0]!.routed;
  }

  async allRouted(): Promise<void> {
    await this.#started.at(-1)?.routed;
  }

  /** `deliver` starts the message. `paused` is aborted once the source is to take no more. */
  start(x: Exchange, paused: AbortSignal, deliver: () => Promise<void> | undefined): void {
    const earlier = this.#started.at(-1)?.routed;
    const turn = { awaited: earlier };
    x.unit.turn = turn;
    const follow = async (routing: Promise<void> | undefined): Promise<void> => {
      await earlier;
      await routing;
      this.#started.shift();
      this.#allowed = x.unit.turn ? Math.min(this.#allowed + 1, MOST_AHEAD) : 0;
      // It goes back to the folder, and must not be overtaken.
      if (paused.aborted && (x.unit.aborted || isOutage(x.exception))) this.#giveBackAll();
    };
    // This comes before the message's own wait for the same promise, so it wakes to find that its turn has come.
    void earlier?.then(() => {
      turn.awaited = undefined;
    });
    this.#started.push({ x, routed: follow(deliver()) });
  }

  #giveBackAll(): void {
    for (const { x } of this.#started) x.unit.abort(new Error("An earlier file has to wait, and so does this one."));
  }
}
