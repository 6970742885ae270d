import { createContext, Script } from "node:vm";
import { Problem } from "../../core/api/index.ts";
import { messageOf } from "../../core/internal/index.ts";

const MATCH_LIMIT_MS = 1000;
const call = new Script("match()");
let context: { match?: () => unknown } | undefined;

/**
 * Matches a caller's regular expression. One that backtracks without end is stopped, as it would hold the container's
 * only thread.
 */
export function matcher(
  written: string,
  flags = "",
  enclose = (source: string): string => source,
): (text: string) => RegExpMatchArray | null {
  let pattern: RegExp;
  try {
    pattern = new RegExp(enclose(written), flags);
  } catch (error) {
    throw new Problem("OPTION_INVALID", {
      message: messageOf(error),
      hint: "Put a backslash before a bracket or a star that is meant as text.",
    });
  }
  // The time limit costs a thread for each match, so patterns that cannot backtrack far go without.
  if (!/[({]/.test(written) && written.split(/[*+?]/).length <= 2) return (text) => text.match(pattern);
  return (text) => {
    context ??= createContext({});
    context.match = () => text.match(pattern);
    try {
      return call.runInContext(context, { timeout: MATCH_LIMIT_MS }) as RegExpMatchArray | null;
    } catch (error) {
      throw new Problem("COMMAND_FAILED", {
        message: `The pattern "${written}" takes over ${MATCH_LIMIT_MS} ms on one line.`,
        hint: "Avoid a repeat inside a repeat.",
        cause: error,
      });
    }
  };
}
