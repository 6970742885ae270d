// A source may start a message ahead of its turn. What an expression gives must not depend on that.
import type { Frame } from "./frame.ts";

/** An earlier message may have yet to write a `global:` or `route:` variable, and a name may be computed. */
const VARIABLE = /variable/i;
/** Routes name their files by the millisecond. Messages that run side by side would get one name, and replace each other. */
const MILLISECOND = /date[\w-]*:(?:millis|(?:now|exchangeCreated)[^}]*S)/;

/** Makes the step of such an expression wait for its message's turn. A clause such as `when` is run by its holder. */
export function keepTurnIfNeeded({ node, holder }: Frame, expression: string): void {
  if (!VARIABLE.test(expression) && !MILLISECOND.test(expression)) return;
  node.runsAhead = false;
  if (holder) holder.runsAhead = false;
}
