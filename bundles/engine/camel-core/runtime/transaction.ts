import type { Exchange, Synchronization, Transaction, UnitOfWork } from "caravanserai/routes";
import { TRANSACTED } from "../spi/extensions.ts";
import { after, type Wait } from "./flow.ts";
import type { RouteExchange } from "./exchange.ts";

/** What the steps of one `transacted` block make final together. */
export class RouteTransaction implements Transaction {
  readonly resources = new Map<unknown, unknown>();
  open = true;
  /** An error handler's steps have worked in it, as when a part of a split was dead-lettered. That must not be undone on the quiet. */
  holdsHandlersWork = false;
  readonly #members: Synchronization[] = [];
  #last: Set<Synchronization> | undefined;
  #forget: (() => void) | undefined;

  constructor(
    readonly owner: Exchange,
    readonly outer?: RouteTransaction,
  ) {}

  add(member: Synchronization): void {
    this.#forget ??= undoWithUnit(this.owner.unit, this);
    this.#members.push(member);
  }

  commitLast(member: Synchronization): void {
    this.#last ??= new Set();
    this.#last.add(member);
  }

  commit(): Wait {
    const members = this.#close();
    if (members.length === 0) return undefined;
    return (async () => {
      try {
        for (const member of members) await member.commit?.();
      } catch (error) {
        await undo(members, error);
        throw error;
      }
    })();
  }

  rollback(error: unknown): Wait {
    const members = this.#close();
    return members.length === 0 ? undefined : undo(members, error);
  }

  #close(): Synchronization[] {
    this.open = false;
    this.#forget?.();
    const rank = (member: Synchronization): number => Number(this.#last?.has(member) ?? false);
    return this.#members.splice(0).sort((first, second) => rank(first) - rank(second));
  }
}

async function undo(members: readonly Synchronization[], error: unknown): Promise<void> {
  await Promise.allSettled(members.map(async (member) => member.rollback?.(error)));
}

/** A drain's deadline ends a unit of work while its steps may hang. */
function undoWithUnit(unit: UnitOfWork, transaction: RouteTransaction): () => void {
  const known = unit.resources.get(RouteTransaction) as Set<RouteTransaction> | undefined;
  const open = known ?? new Set();
  if (!known) {
    unit.resources.set(RouteTransaction, open);
    unit.add({ rollback: (error) => Promise.all([...open].map(async (each) => each.rollback(error))) });
  }
  open.add(transaction);
  return () => open.delete(transaction);
}

/** For a consumer whose own settling belongs in the transaction. It must commit it or roll it back. */
export function beginTransaction(x: Exchange): Pick<RouteTransaction, "commit" | "rollback"> {
  return ((x as RouteExchange).enclosing = new RouteTransaction(x));
}

/** Runs `work`, which leaves any failure in the exchange, in a transaction of its own. */
export function inNewTransaction(x: RouteExchange, work: (x: RouteExchange) => unknown): Wait {
  const outer = x.enclosing;
  const own = (x.enclosing = new RouteTransaction(x, outer));
  x.unit.resources.set(TRANSACTED, true);
  return after(work(x), () => {
    x.enclosing = outer;
    const failed = x.exception !== undefined || x.unit.aborted || (x.handled && !own.holdsHandlersWork);
    return failed ? own.rollback(x.exception) : own.commit();
  });
}

export function inTransaction(x: RouteExchange, work: (x: RouteExchange) => Wait): Wait {
  if (!x.transaction) return inNewTransaction(x, work);
  x.unit.resources.set(TRANSACTED, true);
  return work(x);
}

/** A handler is about to end the exchange: what it did before its failure is undone, and the handler's own steps stand alone. */
export async function abandonTransactions(x: RouteExchange, error: unknown): Promise<void> {
  for (let next = x.enclosing; next?.owner === x; next = next.outer) await next.rollback(error);
}
