import { choice } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import { openTransaction, type Processor, type RouteTransaction } from "caravanserai/camel-core";
import type { Exchange, Step } from "caravanserai/routes";
import { step } from "../flow/steps.ts";
import { InternalProperty } from "../message/state.ts";
import { attributesOf, childrenOf, unsupported } from "../read/elements.ts";

const TRANSACTION = new InternalProperty<RouteTransaction>("Transaction");

/** The one that a `transaction` mediator has begun, while it is open. */
export function transactionOf(x: Exchange): RouteTransaction | undefined {
  const transaction = TRANSACTION.get(x);
  return transaction?.open ? transaction : undefined;
}

function required(x: Exchange): RouteTransaction {
  const transaction = transactionOf(x);
  if (!transaction) throw new Error("There is no open transaction.");
  return transaction;
}

const ACTIONS = {
  new(x) {
    if (transactionOf(x)) throw new Error("A new transaction is asked for, and one is open already.");
    TRANSACTION.set(x, openTransaction(x));
  },
  "use-existing-or-new": (x) => TRANSACTION.set(x, transactionOf(x) ?? openTransaction(x)),
  "fault-if-no-tx": (x) => required(x).open,
  commit: (x) => required(x).commit(),
  // A fault sequence rolls back whether or not the fault came before the transaction began.
  rollback: (x) => transactionOf(x)?.rollback(new Error("The flow has rolled back its transaction.")),
} satisfies Record<string, Processor>;

export function transaction(element: XmlElement): Step {
  const names = [...(Object.keys(ACTIONS) as (keyof typeof ACTIONS)[]), "suspend", "resume"] as const;
  const { action } = attributesOf(element, { action: choice(names, { doc: "What to do.", required: true }) });
  childrenOf(element);
  if (action === "suspend" || action === "resume")
    throw unsupported(
      element,
      "A <dbreport> without useTransaction stays out of the transaction.",
      `The action ${action}`,
    );
  return step(element, action, { callsOut: true, create: () => ACTIONS[action] });
}
