import type { Link, Outgoing, Received } from "caravanserai/jms-client";
import type { Exchange } from "caravanserai/routes";

/**
 * In a unit of work's resources, a step may leave an `Outbox`. It is offered each one-way send first, and returns true (or a
 * promise of it) when it has taken the message, to send it later on the link with that label.
 */
export const OUTBOX = "jms.outbox";
export type Outbox = (x: Exchange, link: Link, outgoing: Outgoing) => boolean | Promise<boolean>;

/** Sends to one broker that wait for the end of their unit of work. The broker sees them only at commit. */
export class PendingSends {
  readonly #link: Link;
  readonly #sends: Outgoing[] = [];
  #open = true;

  /** Found in the unit's resources under its link. */
  constructor(x: Exchange, link: Link) {
    this.#link = link;
    x.unit.resources.set(link.label, this);
  }

  static of(x: Exchange, link: Link): PendingSends | undefined {
    const pending = x.unit.resources.get(link.label) as PendingSends | undefined;
    return pending && pending.#open ? pending : undefined;
  }

  add(outgoing: Outgoing): void {
    this.#sends.push(outgoing);
  }

  commit(received?: Received): Promise<void> | void {
    this.#open = false;
    return this.#sends.length === 0 ? received?.ack() : this.#link.commit(this.#sends, received);
  }

  rollback(): void {
    this.#open = false;
  }
}
