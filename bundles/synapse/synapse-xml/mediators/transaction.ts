import { choice } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";
import { openTransaction, type Processor, type RouteTransaction } from "caravanserai/camel-core";
import type { Exchange, Step } from "caravanserai/routes";
import { step } from "../flow/steps.ts";
import { commit, keepTransaction, openTransactionOf, rollBack, transactionToJoin } from "../flow/transactions.ts";
import { attributesOf, childrenOf, unsupported } from "../read/elements.ts";

const KEY = "mediator";

/** The one that a `transaction` mediator has begun. A statement that `takesPart` fails if another part has ended it. */
export function transactionOf(x: Exchange, takesPart = true): RouteTransaction | undefined {
  return (takesPart ? transactionToJoin : openTransactionOf)(x, KEY);
}

const ACTIONS = {
  new(x) {
    if (openTransactionOf(x, KEY)) throw new Error("A new transaction is asked for, and one is open already.");
    keepTransaction(x, KEY, openTransaction(x));
  },
  "use-existing-or-new": (x) => keepTransaction(x, KEY, transactionOf(x) ?? openTransaction(x)),
  "fault-if-no-tx"(x) {
    if (!transactionOf(x)) throw new Error("There is no open transaction.");
  },
  commit: (x) => commit(x, KEY),
  rollback: (x) => rollBack(x, KEY),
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
