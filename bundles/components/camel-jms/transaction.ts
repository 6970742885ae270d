import type { Message } from "caravanserai/activemq-broker";
import { TRANSACTED } from "caravanserai/camel-core";
import type { Link, Outgoing, Received } from "caravanserai/jms-client";
import type { Synchronization, Transaction, UnitOfWork } from "caravanserai/routes";

/** The `source` of a unit of work that a message started. */
export interface JmsSource {
  readonly jms: Message;
  readonly link: Link;
  readonly received: Received;
  /** What else its transaction is to send: the reply. */
  finalSends(): Outgoing[];
  /** A transaction has acknowledged it. */
  committed: boolean;
}

export function sourceOf({ source }: UnitOfWork): JmsSource | undefined {
  return (source as Partial<JmsSource> | undefined)?.jms ? (source as JmsSource) : undefined;
}

/**
 * Sends to one broker that wait for the end of their unit of work, and its source's acknowledgement if that came from there.
 * They commit after a database and before an idempotent consumer's key, so a crash between two commits repeats work and loses none.
 */
export class PendingSends implements Synchronization {
  readonly #link: Link;
  readonly #source: JmsSource | undefined;
  readonly #sends = new Set<Outgoing>();
  #open = true;

  constructor(unit: UnitOfWork, link: Link) {
    const source = sourceOf(unit);
    this.#source = source?.link.label === link.label ? source : undefined;
    this.#link = this.#source?.link ?? link;
    unit.resources.set(link.label, this);
    unit.addLast(this);
  }

  /** Nothing unless the unit of work is transacted. */
  static of(unit: UnitOfWork, link: Link): PendingSends | undefined {
    const pending = unit.resources.get(link.label) as PendingSends | undefined;
    if (pending) return pending.#open ? pending : undefined;
    return unit.resources.has(TRANSACTED) ? new PendingSends(unit, link) : undefined;
  }

  /** It is dropped if `transaction` rolls back, even when the unit of work then ends well, as after a dead letter channel. */
  add(outgoing: Outgoing, transaction: Transaction | undefined): void {
    this.#sends.add(outgoing);
    transaction?.add({ rollback: () => this.#sends.delete(outgoing) });
  }

  async commit(): Promise<void> {
    const source = this.#source;
    const sends = [...this.#sends, ...(source?.finalSends() ?? [])];
    this.#open = false;
    if (sends.length === 0) return;
    await this.#link.commit(sends, source?.received);
    if (source) source.committed = true;
  }

  rollback(): void {
    this.#open = false;
  }
}
