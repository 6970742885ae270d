import type { Message } from "caravanserai/activemq-broker";
import type { Link, Outgoing, Received } from "caravanserai/jms-client";
import type { CommitScope, Exchange, Participant, Stage, Transaction, UnitOfWork } from "caravanserai/routes";

/** However many connections lead to the embedded broker, one transaction holds all sends to it. */
const EMBEDDED = Symbol("the embedded broker");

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

/** Sends to one broker that wait for a commit, with the source's acknowledgement if that is part of it. */
abstract class PendingSends implements Participant {
  readonly sends: { readonly outgoing: Outgoing; readonly transaction: Transaction | undefined }[] = [];
  protected readonly link: Link;
  protected readonly source: JmsSource | undefined;

  constructor(link: Link, source: JmsSource | undefined) {
    this.link = source?.link ?? link;
    this.source = source;
  }

  rollback(): void {
    this.sends.length = 0;
  }

  protected all(): Outgoing[] {
    // The unit may end well although a transaction in it was rolled back, as after a dead letter channel.
    const standing = this.sends.filter(({ transaction }) => !transaction?.rolledBack).map(({ outgoing }) => outgoing);
    const final = this.source?.finalSends();
    return final?.length ? standing.concat(final) : standing;
  }
}

class OutsideSends extends PendingSends {
  async commit(): Promise<void> {
    const sends = this.all();
    if (sends.length === 0) return;
    await this.link.commit(sends, this.source?.received);
    if (this.source) this.source.committed = true;
  }
}

/** They reach the journal in one write with the unit's keys, groups and hand-overs. */
class EmbeddedSends extends PendingSends {
  readonly #unit: UnitOfWork;

  constructor(link: Link, source: JmsSource | undefined, unit: UnitOfWork) {
    super(link, source);
    this.#unit = unit;
  }

  admit(writeOthers: () => void): Promise<void> | undefined {
    const sends = this.all();
    const written = (): void => {
      this.#unit.wrote();
      if (this.source) this.source.committed = true;
      writeOthers();
    };
    if (sends.length > 0) return this.link.write(sends, this.source?.received, written);
    writeOthers();
    return undefined;
  }
}

function keyOf(link: Link): unknown {
  return link.embedded ? EMBEDDED : link.label;
}

function stageOf(link: Link, source: JmsSource | undefined): Stage {
  if (link.embedded) return "journal";
  return source ? "acknowledging-send" : "send";
}

/** `scope` is the unit itself, or a transaction in it. */
export function pendingSends(unit: UnitOfWork, scope: CommitScope, link: Link): PendingSends {
  const key = keyOf(link);
  const found = scope === unit && !unit.detached ? sourceOf(unit) : undefined;
  const source = found && keyOf(found.link) === key ? found : undefined;
  const create = (): PendingSends =>
    link.embedded ? new EmbeddedSends(link, source, unit) : new OutsideSends(link, source);
  return scope.enlist(key, create, stageOf(link, source));
}

/** Whether the source's reply is to be part of a transaction. */
export function repliesAtCommit(unit: UnitOfWork, link: Link): boolean {
  return unit.find(keyOf(link)) !== undefined;
}

/** Keeps a send for the commit of `scope`. */
export function sendAtCommit(
  { unit, transaction }: Exchange,
  scope: CommitScope,
  link: Link,
  outgoing: Outgoing,
): void {
  // A refusal that can be known now still reaches the route's error handlers.
  link.check(outgoing);
  pendingSends(unit, scope, link).sends.push({ outgoing, transaction });
}
