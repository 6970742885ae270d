import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { LogEntry } from "../data.ts";
import { moment } from "../format.ts";
import { useCommand } from "../live.ts";
import { Action, Field } from "../parts/action.tsx";
import { Alert, Empty, Facts, endedAtBottom, Page, State } from "../parts/layout.tsx";
import { option } from "../server.ts";

const LEVELS = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR"];
const SHOWN_ENTRIES = 500;

function LoggerLevels({ names }: { names: readonly string[] }): VNode {
  const levels = useCommand<{ logger: string; level: string }[]>(["log:get"]).data ?? [];
  return (
    <>
      <Facts of={levels.map(({ logger, level }) => [logger, level])} />
      <div class="pair">
        <Field label="Logger">
          <input name="logger" defaultValue="ROOT" list="loggers" required />
          <datalist id="loggers">
            {[...new Set(["ROOT", ...names])].sort().map((name) => (
              <option value={name} />
            ))}
          </datalist>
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

function Entry({ entry: { time, level, logger, message, stack, fields } }: { entry: LogEntry }): VNode {
  const text = (
    <>
      {message}
      {fields && <span class="muted"> {JSON.stringify(fields)}</span>}
    </>
  );
  return (
    <div class={`entry ${level}`}>
      <time title={moment(time)}>
        {moment(time).slice("YYYY-".length)}.{String(time % 1000).padStart(3, "0")}
      </time>
      <b>{level}</b>
      <span class="logger" title={logger}>
        {logger}
      </span>
      {stack ? (
        <details>
          <summary>{text}</summary>
          {stack}
        </details>
      ) : (
        <span>{text}</span>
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
  const onScroll = (event: Event): void => setFollowing(endedAtBottom(event));
  const refine =
    (set: (value: string) => void) =>
    (event: Event): void => {
      set((event.currentTarget as HTMLInputElement).value);
      setFollowing(true);
    };
  const setLevels = (
    <Action<string | undefined>
      label="Set a level"
      ask="Logger levels"
      command="log:set"
      words={(answers) => ["--", answers.level!, answers.logger!.trim()]}
      done={(remark) => remark ?? "The level is set."}
    >
      <LoggerLevels names={entries?.map(({ logger }) => logger) ?? []} />
    </Action>
  );
  return (
    <Page
      title="Log"
      about={
        <>
          The latest {SHOWN_ENTRIES} entries that match. <code>data/log/serai.log</code> has them all.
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
              Only the latest entries are searched, 2,000 by default. Older ones are in <code>data/log/serai.log</code>.
            </Empty>
          )}
        </div>
      </section>
    </Page>
  );
}
