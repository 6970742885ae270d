import { on, once } from "node:events";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import type { LogEntry, ShellSession } from "../../core/api/index.ts";
import { explain } from "../../core/internal/index.ts";
import { HISTORY_SIZE, remember, storedHistory, type HistoryOwner } from "./history.ts";
import type { RunContext } from "./interpreter.ts";
import { MOST_UNREAD_BYTES } from "./log-output.ts";
import { forScreen, inColour } from "./views.ts";

/** What a terminal needs of its session. */
interface TerminalSession extends HistoryOwner, Pick<ShellSession, "execute"> {
  readonly local: boolean;
  history: string[];
  leaving: boolean;
  sawSecret: boolean;
  failures: number;
  initialise(context: RunContext, show?: (text: string) => unknown): Promise<void>;
  completions(line: string): [candidates: string[], word: string];
}

const ERASE_LINE = "\r\u001B[K";
const ERASE_SCREEN = "\u001B[H\u001B[2J";

/** Prompts and runs lines on any pair of streams, until `logout` or the end of the input. */
export async function interact(
  session: TerminalSession,
  input: Readable,
  output: Writable & { columns?: number },
  terminal: boolean,
): Promise<void> {
  const colour = terminal && !process.env.NO_COLOR;
  const editor = createInterface({
    input,
    output: terminal ? output : undefined,
    terminal,
    prompt: `${colour ? inColour(1, "serai") : "serai"}@${forScreen(session.caller.name, false)}> `,
    history: terminal ? storedHistory(session).reverse() : [],
    historySize: HISTORY_SIZE,
    completer: (line: string) => withSpaceAfterMatch(session.completions(line)),
  });
  let running: AbortController | undefined;
  let closed = false;
  // The far end of a remote terminal is raw, and does not return the cursor by itself.
  const write = (text: string): boolean =>
    output.write(terminal ? ERASE_LINE + text.replaceAll(/\r?\n/g, "\r\n") : text);
  const prompt = (): void => (terminal && !closed ? editor.prompt(true) : undefined);
  const hangUp = (): void => {
    running?.abort();
    session.leaving = true;
    editor.close();
  };
  const showConsole = (entry: LogEntry): void => {
    // A terminal that is not being read goes without. The log has it.
    if (!entry.console || output.writableLength > MOST_UNREAD_BYTES) return;
    write(`${forScreen(entry.message, false)}\n`);
    if (!running) prompt();
  };
  const runLine = async (line: string, signal: AbortSignal): Promise<void> => {
    if (terminal && line.trim() === "clear") {
      write(ERASE_SCREEN);
      return;
    }
    session.sawSecret = false;
    try {
      await session.execute(line, {
        signal,
        colour,
        write: (text) => write(text) || once(output, "drain", { signal }),
        progress: (step) => terminal && !signal.aborted && write(step.slice(0, (output.columns || 80) - 1)),
      });
    } catch (error) {
      session.failures++;
      const reason = forScreen(explain(error), false);
      write(`${colour ? inColour(31, reason) : reason}\n`);
      // A line that was not understood may hold a secret that nothing recognised.
      return;
    }
    if (terminal && !session.sawSecret) remember(session, line);
  };

  editor.on("history", (history) => {
    session.history = history;
  });
  editor.on("SIGINT", () => {
    if (!running) editor.write(null, { ctrl: true, name: "e" });
    output.write("^C\r\n");
    if (running) return running.abort();
    editor.write(null, { ctrl: true, name: "u" });
  });
  // Without a listener, Ctrl-Z would suspend the whole container.
  editor.on("SIGTSTP", () => undefined);
  editor.on("close", () => {
    closed = true;
    if (terminal) running?.abort();
  });
  output.on("close", hangUp).on("error", hangUp);
  input.on("error", hangUp).on("close", () => input.readableEnded || hangUp());
  const unsubscribe = session.local ? session.container.log.subscribe(showConsole) : undefined;
  const lines = on(editor, "line", { close: ["close"] }) as AsyncIterable<[string]>;
  try {
    session.leaving = false;
    if (terminal)
      write(`Caravanserai ${session.container.version}. Tab completes, "help" lists the commands, Ctrl-D leaves.\n\n`);
    running = new AbortController();
    // It fails only when Ctrl-C ends it.
    if (terminal)
      await session.initialise({ signal: running.signal, progress: () => undefined }, write).catch(() => undefined);
    running = undefined;
    prompt();
    for await (const [line] of lines) {
      if (session.leaving) break;
      running = new AbortController();
      await runLine(line, running.signal);
      running = undefined;
      if (session.leaving) break;
      prompt();
    }
    if (terminal && output.writable) write("");
  } catch (error) {
    // A broken connection is one way of leaving.
    if (error !== input.errored) throw error;
  } finally {
    unsubscribe?.();
    output.off("close", hangUp);
    editor.close();
  }
}

function withSpaceAfterMatch([candidates, word]: [string[], string]): [string[], string] {
  return [candidates.length === 1 && !candidates[0]!.endsWith("/") ? [`${candidates[0]} `] : candidates, word];
}
