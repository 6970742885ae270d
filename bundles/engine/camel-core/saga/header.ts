// How a message says which saga it belongs to.
import { permanent } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { isNothing, javaError, toText } from "caravanserai/values";
import type { Decision } from "./records.ts";
import { isSagaId } from "./sagas.ts";

export const SAGA_HEADER = "Long-Running-Action";

export function sagaIdOf(x: Exchange): string | undefined {
  const value = x.headers.get(SAGA_HEADER);
  return isNothing(value) || !isSagaId(toText(value)) ? undefined : toText(value);
}

/** No later try would find the saga open again. `attempted` completes "Cannot …". */
export function sagaIsOver(attempted: string, id: string, decision: Decision | undefined): Error {
  const state = decision
    ? `is ${decision === "completion" ? "completed" : "compensated"}`
    : "is not open in this container";
  // A message that was sent to a queue from within a saga still names it.
  const remedy = attempted === "join" ? " For a saga of its own, give this step propagation=REQUIRES_NEW." : "";
  const message = `Cannot ${attempted} the saga ${id}: it ${state}.${remedy}`;
  return permanent(javaError("java.lang.IllegalStateException", message));
}
