import { Problem } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { Connection, Transaction } from "caravanserai/activemq-broker";
import { TRANSACTION, type Structure } from "caravanserai/openwire";
import { unsupported } from "./exceptions.ts";

const MOST_OPEN = 10_000;

type TransactionId = Structure<"LocalTransactionId" | "XATransactionId">;

export interface Open {
  readonly transaction: Transaction;
  /** Each puts acknowledged messages back among those that a consumer holds. */
  readonly onRollback: (() => void)[];
  /** Java does not wait for the parts of a transaction, so it hears of a failed one at commit. */
  failure?: unknown;
}

export function rolledBack(reason: string): Problem {
  return new Problem("TRANSACTION_ROLLED_BACK", { message: `The transaction was rolled back: ${reason}` });
}

function numberOf(id: TransactionId | undefined): number {
  if (id?.type !== "LocalTransactionId") throw unsupported("XA transactions", "Use a transacted session.");
  return id.value!;
}

export class Transactions {
  readonly #connection: Connection;
  readonly #open = new Map<number, Open>();

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** After a throw the transaction can only be rolled back. */
  within(id: TransactionId, action: (open: Open) => void): void {
    const open = this.#open.get(numberOf(id));
    if (!open) throw rolledBack("it is not open on this connection.");
    try {
      action(open);
    } catch (error) {
      open.failure ??= error;
      throw error;
    }
  }

  handle({ transactionId, operation }: Structure<"TransactionInfo">, answer: (error?: unknown) => void): void {
    const number = numberOf(transactionId);
    const open = this.#open.get(number);
    if (operation === TRANSACTION.begin) {
      if (this.#open.size >= MOST_OPEN)
        throw new Problem("LIMIT_EXCEEDED", { message: `A connection may have ${MOST_OPEN} transactions open.` });
      if (!open) this.#open.set(number, { transaction: this.#connection.begin(true), onRollback: [] });
      return answer();
    }
    if (operation !== TRANSACTION.commit && operation !== TRANSACTION.rollback) throw unsupported("two-phase commit");
    this.#open.delete(number);
    const restore = (): void => open?.onRollback.forEach((action) => action());
    if (operation === TRANSACTION.commit && open && open.failure === undefined) {
      return open.transaction.commit((error) => {
        if (error) restore();
        answer(error && rolledBack(error.message));
      });
    }
    open?.transaction.rollback();
    restore();
    answer(
      operation === TRANSACTION.rollback
        ? undefined
        : rolledBack(open ? messageOf(open.failure) : "it is not open on this connection."),
    );
  }
}
