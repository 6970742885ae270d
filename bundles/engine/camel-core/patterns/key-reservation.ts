import { isOutage } from "caravanserai/internal";
import type { Participant } from "caravanserai/routes";
import type { RouteExchange } from "../runtime/exchange.ts";
import { after, type Wait } from "../runtime/flow.ts";
import { finallyDo } from "../spi/producers.ts";
import { JournalKeys, MemoryKeys, type IdempotentRepository } from "../state/keys.ts";

export interface KeyOptions {
  /** The key is in the repository from the start. */
  readonly eager: boolean;
  readonly removeOnFailure: boolean;
}

/** An idempotent key, from the start of its steps until their work is safe or undone. */
export class KeyReservation implements Participant {
  readonly isKey = true;
  readonly #x: RouteExchange;
  readonly #keys: IdempotentRepository;
  readonly #key: string;
  readonly #options: KeyOptions;
  /** Lets duplicates that wait go on. */
  readonly #release: () => void;
  #ended = false;

  constructor(x: RouteExchange, keys: IdempotentRepository, key: string, options: KeyOptions, release: () => void) {
    this.#x = x;
    this.#keys = keys;
    this.#key = key;
    this.#options = options;
    this.#release = release;
    // Enlisted at once: a message that a drain cuts off comes again, and must not be taken for a duplicate of itself.
    x.unit.add(this, "key");
    x.transaction?.add({ rollback: (error) => this.rollback(error) }, "journal");
  }

  /** The exchange, or the one that went on in its place, has been through its steps. */
  stepsEnded(finished: RouteExchange): unknown {
    const { unit } = this.#x;
    if (this.#ended) return undefined;
    // A dead letter that is replayed must not be taken for a duplicate either.
    if (finished.exception !== undefined || finished.handled || unit.aborted) return this.rollback(finished.exception);
    const writesAtOnce = this.#keys instanceof JournalKeys || this.#keys instanceof MemoryKeys;
    // With nothing else to wait for, a part's key outlasts the failure of a later part.
    if (!unit.hasPendingWork) return after(writesAtOnce ? undefined : unit.flush(), () => this.commit());
    return writesAtOnce && !unit.workFollowsJournal ? unit.add(this, "journal") : undefined;
  }

  commit(): Wait {
    return this.#end(() => this.#confirm());
  }

  rollback(error: unknown): Wait {
    const { eager, removeOnFailure } = this.#options;
    const keeps = !removeOnFailure && !this.#x.unit.aborted && !isOutage(error);
    return this.#end(() => eager && (keeps ? this.#confirm() : this.#keys.remove(this.#key, this.#x)));
  }

  #confirm(): unknown {
    const keys = this.#keys;
    if (!(keys instanceof JournalKeys))
      return after(this.#options.eager || keys.add(this.#key, this.#x), () => keys.confirm?.(this.#key, this.#x));
    this.#x.unit.wrote();
    return keys.write(this.#key);
  }

  #end(action: () => unknown): Wait {
    if (this.#ended) return undefined;
    this.#ended = true;
    this.#x.unit.remove(this);
    return finallyDo(action, this.#x, this.#release);
  }
}
