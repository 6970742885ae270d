import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { LogEntry } from "../data.ts";
import { clock, moment } from "../format.ts";
import { useCommand } from "../live.ts";
import { Action, Field } from "../parts/action.tsx";
import { Alert, Empty, Facts, Page, State } from "../parts/layout.tsx";
import { option } from "../server.ts";

const LEVELS = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR"];
const SHOWN_ENTRIES = 500;

function LoggerLevels(): VNode {
  const levels = useCommand<{ logger: string; level: string }[]>(["log:get"]).data ?? [];
  return (
    <>
      <Facts of={levels.map(({ logger, level }) => [logger, level])} />
      <div class="pair">
        <Field label="Logger">
          <input name="logger" defaultValue="ROOT" required />
        </Field>
        <Field label="Level">
          <select name="level">
            {["INFO", "DEBUG", "TRACE", "WARN", "ERROR", "OFF", "DEFAULT"].map((level) => (
              <option>{level}</option>
            ))}
          </select>
        </Field>
      </div>
    </>
  );
}

function Entry({ entry: { time, level, logger, message, stack } }: { entry: LogEntry }): VNode {
  return (
    <div class={`entry ${level}`}>
      <time title={moment(time)}>
        {clock(time)}.{String(time % 1000).padStart(3, "0")}
      </time>
      <b>{level}</b>
      <span class="logger" title={logger}>
        {logger.replace(/^caravanserai\./, "")}
      </span>
      {stack ? (
        <details>
          <summary>{message}</summary>
          {stack}
        </details>
      ) : (
        <span>{message}</span>
      )}
    </div>
  );
}

export function Log(): VNode {
  const [level, setLevel] = useState("TRACE");
  const [filter, setFilter] = useState("");
  const [following, setFollowing] = useState(true);
  // Polled rather than streamed: a route that logs each message would otherwise pay for sending them all.
  const words = ["log:display", `--entries=${SHOWN_ENTRIES}`, `--level=${level}`, ...option("grep", filter.trim())];
  const { data, problem } = useCommand<LogEntry[]>(following ? words : undefined, { every: 1000 });
  const shown = useRef(data);
  shown.current = data ?? shown.current;
  const entries = shown.current;
  const pane = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (following) pane.current!.scrollTop = pane.current!.scrollHeight;
  }, [entries, following]);
  const onScroll = (): void =>
    setFollowing(pane.current!.scrollHeight - pane.current!.scrollTop - pane.current!.clientHeight < 24);
  const refine =
    (set: (value: string) => void) =>
    (event: Event): void => {
      set((event.currentTarget as HTMLInputElement).value);
      setFollowing(true);
    };
  const setLevels = (
    <Action
      label="Set a level"
      ask="Logger levels"
      command="log:set"
      words={(answers) => ["--", answers.level!, answers.logger!.trim()]}
      done={() => "The level is set."}
    >
      <LoggerLevels />
    </Action>
  );
  return (
    <Page
      title="Log"
      about={
        <>
          The latest entries. <code>data/log/serai.log</code> has them all.
        </>
      }
      actions={setLevels}
    >
      <section class="card fill">
        <div class="toolbar">
          <input
            type="search"
            aria-label="Filter the log"
            placeholder="Filter by text or logger"
            value={filter}
            onInput={refine(setFilter)}
          />
          <select aria-label="Lowest level" value={level} onInput={refine(setLevel)}>
            {LEVELS.map((one) => (
              <option value={one}>{one === "TRACE" ? "All levels" : `${one} and above`}</option>
            ))}
          </select>
          <span class="end">
            <State is={following ? "Live" : "Paused"} />
          </span>
          <button type="button" onClick={() => setFollowing(!following)}>
            {following ? "Pause" : "Follow"}
          </button>
        </div>
        <Alert problem={problem} />
        <div
          class="pane"
          ref={pane}
          tabIndex={0}
          role="log"
          aria-live="off"
          aria-label="Log entries"
          onScroll={onScroll}
        >
          {entries?.map((entry) => (
            <Entry key={`${entry.time} ${entry.message}`} entry={entry} />
          ))}
          {entries?.length === 0 && (
            <Empty icon="log" title={filter || level !== "TRACE" ? "No entry matches" : "Nothing is logged yet"}>
              New entries appear here as they come.
            </Empty>
          )}
        </div>
      </section>
    </Page>
  );
}
