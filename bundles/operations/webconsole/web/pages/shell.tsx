import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Problem } from "../data.ts";
import { endedAtBottom, Page, ProblemView } from "../parts/layout.tsx";
import { call, events, invoke, problemOf, stream } from "../server.ts";

const KEPT_TURNS = 100;
const KEPT_CHARACTERS = 200_000;

interface Turn {
  readonly line: string;
  output: string;
  problem?: Problem;
}

// These outlive a visit to another page, but not the session: lines may hold passwords.
const turns: Turn[] = [];
const typed: string[] = [];
events.addEventListener("session", () => {
  turns.length = 0;
  typed.length = 0;
});

function commonStart([first = "", ...others]: readonly string[]): string {
  let length = 0;
  while (length < first.length && others.every((other) => other[length] === first[length])) length++;
  return first.slice(0, length);
}

export function Shell(): VNode {
  const [, redraw] = useState({});
  const [running, setRunning] = useState<AbortController>();
  const input = useRef<HTMLInputElement>(null);
  const pane = useRef<HTMLDivElement>(null);
  const recalled = useRef(typed.length);
  /** The line that was being typed before the arrow keys recalled another. */
  const draft = useRef("");
  /** False while the reader has scrolled back. */
  const follows = useRef(true);
  useEffect(() => input.current!.focus(), []);
  useEffect(() => () => running?.abort(), [running]);
  useEffect(() => {
    const recall = (lines: string[]): void => {
      if (typed.length === 0) recalled.current = typed.push(...lines);
    };
    invoke<string[]>(["shell:history"]).then(recall, () => undefined);
  }, []);
  useLayoutEffect(() => {
    if (follows.current) pane.current!.scrollTop = pane.current!.scrollHeight;
  }, [turns.at(-1), turns.at(-1)?.output, running]);
  const show = (turn: Turn): Turn => {
    if (turns.push(turn) > KEPT_TURNS) turns.shift();
    redraw({});
    return turn;
  };
  const run = async (line: string): Promise<void> => {
    recalled.current = typed.push(line);
    follows.current = true;
    draft.current = "";
    if (line.trim() === "clear") return clear();
    const turn = show({ line, output: "" });
    const stopping = new AbortController();
    setRunning(stopping);
    turn.problem = await stream<string>("execute", { line }, stopping.signal, (texts) => {
      turn.output = (turn.output + texts.join("")).slice(-KEPT_CHARACTERS);
      redraw({});
    }).then(() => undefined, problemOf);
    setRunning(undefined);
  };
  const complete = async (field: HTMLInputElement): Promise<void> => {
    const whole = field.value;
    const line = whole.slice(0, field.selectionStart ?? undefined);
    const [candidates, word] = await call<[string[], string]>("complete", { line }).catch((): [string[], string] => [
      [],
      "",
    ]);
    const start = commonStart(candidates);
    if (field.value !== whole || candidates.length === 0) return;
    if (candidates.length > 1 && start.length <= word.length) show({ line, output: candidates.join("\n") });
    else {
      const isWhole = candidates.length === 1 && !start.endsWith("/") && whole[line.length] !== " ";
      field.setRangeText(isWhole ? `${start} ` : start, line.length - word.length, line.length, "end");
    }
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const field = input.current!;
    const { key, ctrlKey, shiftKey, isComposing } = event;
    if (key === "Enter" && !isComposing && !running && field.value.trim()) {
      void run(field.value);
      field.value = "";
    } else if (key === "Tab" && !shiftKey && field.value !== "") {
      void complete(field);
    } else if (key === "ArrowUp" || key === "ArrowDown") {
      if (recalled.current === typed.length) draft.current = field.value;
      recalled.current = Math.max(0, Math.min(typed.length, recalled.current + (key === "ArrowUp" ? -1 : 1)));
      field.value = typed[recalled.current] ?? draft.current;
    } else if (key === "Escape" || (ctrlKey && key === "c" && field.selectionStart === field.selectionEnd)) {
      running?.abort();
      field.value = "";
    } else return;
    event.preventDefault();
  };
  const clear = (): void => {
    turns.length = 0;
    redraw({});
  };
  const onKeyInOutput = ({ key, ctrlKey }: KeyboardEvent): void => {
    if (key === "Escape" || (ctrlKey && key === "c" && getSelection()!.isCollapsed)) running?.abort();
  };
  const onScroll = (event: Event): void => {
    follows.current = endedAtBottom(event);
  };
  const about = (
    <>
      <kbd>Tab</kbd> completes, <kbd>↑</kbd> recalls, and <kbd>Ctrl-C</kbd> or <kbd>Esc</kbd> interrupts.
    </>
  );
  return (
    <Page
      title="Shell"
      about={about}
      actions={
        <button type="button" onClick={clear}>
          Clear
        </button>
      }
    >
      <section class="card fill terminal">
        <div
          class="pane"
          ref={pane}
          tabIndex={0}
          role="log"
          aria-label="Output"
          onKeyDown={onKeyInOutput}
          onScroll={onScroll}
        >
          {turns.length === 0 && (
            <p class="muted">
              The same commands as in a terminal, with your role. Try help, bundle:diag or camel:route-list.
            </p>
          )}
          {turns.map(({ line, output, problem }) => (
            <div class="turn">
              <p>
                <span class="prompt">serai&gt;</span> {line}
              </p>
              <pre>{output}</pre>
              {problem && (
                <div class="bad">
                  <ProblemView problem={problem} />
                </div>
              )}
            </div>
          ))}
        </div>
        <div class="toolbar foot">
          <span class="prompt">serai&gt;</span>
          <input
            ref={input}
            aria-label="Command"
            autocomplete="off"
            autocapitalize="none"
            spellcheck={false}
            onKeyDown={onKeyDown}
          />
          {running && (
            <button type="button" onClick={() => running.abort()}>
              Interrupt
            </button>
          )}
        </div>
      </section>
    </Page>
  );
}
