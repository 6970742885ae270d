// A source may start a message ahead of its turn. What an expression gives must not depend on that.
import type { Frame } from "./frame.ts";

/** An earlier message may have yet to write a `global:` or `route:` variable, and a name may be computed. */
const VARIABLE = /variable/i;
/** Routes name their files by the millisecond. Messages that run side by side would get one name, and replace each other. */
const MILLISECOND = /date[\w-]*:(?:millis|(?:now|exchangeCreated)[^}]*S)/;

/** Makes a step wait for its message's turn. A clause such as `when` is run by its holder. */
export function keepTurn({ node, holder }: Frame): void {
  node.runsAhead = false;
  if (holder) holder.runsAhead = false;
}

/** Simple stands in options and in other languages too, so it is judged wherever it is compiled. */
export function keepTurnForSimple(frame: Frame, text: string): void {
  if (VARIABLE.test(text) || MILLISECOND.test(text)) keepTurn(frame);
}
