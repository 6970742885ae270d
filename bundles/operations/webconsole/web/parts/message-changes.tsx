import type { VNode } from "preact";
import type { Queue } from "../data.ts";
import { plural } from "../format.ts";
import { useReading } from "../live.ts";
import { Action, Field } from "./action.tsx";
import { DESTINATION_HINT } from "./send.tsx";

type Outcome<Verb extends string> = Record<Verb, number> & { note?: string };

interface ChangesProps {
  queue: Queue;
  /** The options that choose the messages. */
  choice: string[];
  what: string;
  /** Given where it is for many messages. */
  suffix?: string;
  hindrance?: string | undefined;
}

function notice(verb: string, changed: number, note = ""): string {
  const done = changed > 0 ? `${verb} ${plural(changed, "message")}.` : `Nothing was ${verb.toLowerCase()}.`;
  return `${done} ${note}`.trimEnd();
}

function HowMany({ words }: { words: string[] }): VNode {
  const { data, problem } = useReading<number>(["activemq:count", ...words]);
  const counted = data === undefined ? "Counting…" : `That is ${plural(data, "message")} at present.`;
  return <p>{problem?.message ?? counted}</p>;
}

/** Retry, move and delete, for the chosen messages. */
export function Changes({ queue, choice, what, suffix = "", hindrance }: ChangesProps): VNode {
  const words = [...choice, "--", queue.name];
  const howMany = suffix && <HowMany words={words} />;
  return (
    <>
      {queue.takesDeadLetters && (
        <Action<Outcome<"retried">>
          label={`Retry${suffix}`}
          look="primary"
          ask={suffix && `Retry ${what}?`}
          command="activemq:retry"
          words={words}
          hindrance={hindrance}
          done={({ retried, note }) => notice("Retried", retried, note)}
        >
          {howMany}
          <p>Each goes back to the queue or subscription that it came from.</p>
        </Action>
      )}
      <Action<Outcome<"moved">>
        label={`Move${suffix}`}
        ask={`Move ${what}`}
        command="activemq:move"
        words={({ to }) => [...words, to!.trim()]}
        hindrance={hindrance}
        done={({ moved, note }) => notice("Moved", moved, note)}
      >
        {howMany}
        <Field label="To" hint={DESTINATION_HINT}>
          <input name="to" required />
        </Field>
      </Action>
      <Action<Outcome<"purged">>
        label={suffix ? `Purge${suffix}` : "Delete"}
        look="danger"
        ask={`Delete ${what}?`}
        command="activemq:purge"
        words={words}
        hindrance={hindrance}
        done={({ purged, note }) => notice("Deleted", purged, note)}
      >
        {howMany}
        <p>This cannot be undone. Messages that a consumer holds are left alone.</p>
      </Action>
    </>
  );
}
