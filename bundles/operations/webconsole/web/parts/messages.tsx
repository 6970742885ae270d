import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { MessageRow, Queue } from "../data.ts";
import { asText, count, heading, lines, moment, plural } from "../format.ts";
import { useReading } from "../live.ts";
import { announceChange, option } from "../server.ts";
import { useRefusal } from "../session.ts";
import { Action, answersOf, Field, type Answers } from "./action.tsx";
import { Empty, Facts, Loaded } from "./layout.tsx";

const PAGE_MESSAGES = 25;
const SHOWN_CHARACTERS = 20_000;
const CAUSE = "dlqDeliveryFailureCause";
/** Every cause starts alike, which would leave a row no room for the rest. */
const TRIES = /^Delivery failed \d+ times?: /;
const TIMES = new Set(["timestamp", "expiration"]);
const DESTINATION_HINT = "A queue’s name, or topic://NAME.";

export function Send({ to, quiet }: { to?: string; quiet?: boolean }): VNode {
  const words = (answers: Answers): string[] => [
    ...lines(answers.properties).flatMap((line) => option("property", line.replace(/\s*=\s*/, "="))),
    ...option("content-type", answers.contentType),
    ...option("count", answers.count),
    "--",
    to ?? answers.to!.trim(),
    answers.body!,
  ];
  const sent = (result: string): string => (result.startsWith("Sent") ? result : `Sent ${result}`);
  return (
    <Action
      label="Send"
      look={quiet ? undefined : "primary"}
      ask={to ? `Send to ${to}` : "Send a message"}
      command="activemq:send"
      words={words}
      done={sent}
    >
      {!to && (
        <Field label="Destination" hint={DESTINATION_HINT}>
          <input name="to" required />
        </Field>
      )}
      <Field label="Body">
        <textarea name="body" rows={6} spellcheck={false} />
      </Field>
      <Field label="Properties" hint="One name=value a line.">
        <textarea name="properties" rows={2} spellcheck={false} />
      </Field>
      <div class="pair">
        <Field label="Content type">
          <input name="contentType" placeholder="text/plain" />
        </Field>
        <Field label="Copies">
          <input name="count" type="number" min={1} placeholder="1" />
        </Field>
      </div>
    </Action>
  );
}

/** Retry, move and delete, for the messages that the options choose. */
function Changes({
  queue,
  choice,
  what,
  suffix = "",
}: {
  queue: Queue;
  choice: string[];
  what: string;
  suffix?: string;
}): VNode {
  const words = [...choice, "--", queue.name];
  const retried = ({ retried: some }: { retried: number }): string =>
    some > 0
      ? `Retried ${plural(some, "message")}.`
      : "None was retried: they are in flight, or have nowhere to return to.";
  return (
    <>
      {queue.takesDeadLetters && (
        <Action
          label={`Retry${suffix}`}
          look="primary"
          ask={suffix && `Retry ${what}?`}
          command="activemq:retry"
          words={words}
          done={retried}
        >
          <p>Each goes back to the queue or subscription that it came from.</p>
        </Action>
      )}
      <Action<{ moved: number }>
        label={`Move${suffix}`}
        ask={`Move ${what}`}
        command="activemq:move"
        words={({ to }) => [...words, to!.trim()]}
        done={({ moved }) => `Moved ${plural(moved, "message")}.`}
      >
        <Field label="To" hint={DESTINATION_HINT}>
          <input name="to" required />
        </Field>
      </Action>
      <Action<{ purged: number }>
        label={suffix ? `Purge${suffix}` : "Delete"}
        look="danger"
        ask={`Delete ${what}?`}
        command="activemq:purge"
        words={words}
        done={({ purged }) => `Deleted ${plural(purged, "message")}.`}
      >
        <p>This cannot be undone. Messages that a consumer holds are left alone.</p>
      </Action>
    </>
  );
}

function MessageView({ queue, message }: { queue: Queue; message: MessageRow }): VNode {
  const {
    properties: { [CAUSE]: failure, ...properties },
    body,
    bodyLength,
    ...fields
  } = message;
  const [open, setOpen] = useState(false);
  const cause = asText(failure);
  return (
    <details class="message" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <time class="muted">{moment(message.timestamp)}</time>
        {cause && <span class="origin">{message.originalDestination?.replace("queue://", "")}</span>}
        {cause && (
          <span class="cut cause bad" title={cause}>
            {cause.replace(TRIES, "")}
          </span>
        )}
        <code class="cut">{body.slice(0, 200) || <span class="faint">No body</span>}</code>
      </summary>
      {open && (
        <div class="split">
          <div class="snapshot">
            {cause && <p class="alert bad">{cause}</p>}
            <h3>
              Body{" "}
              {bodyLength && (
                <span class="faint">
                  the first {count(body.length)} of {count(bodyLength)} characters
                </span>
              )}
            </h3>
            <pre>{body}</pre>
            <div class="actions">
              <Changes queue={queue} choice={[`--id=${message.id}`, "--limit=1"]} what="this message" />
            </div>
          </div>
          <div class="snapshot">
            <Facts
              of={Object.entries(fields).map(([name, value]) => [
                heading(name),
                TIMES.has(name) ? moment(value as string) : asText(value),
              ])}
            />
            {Object.keys(properties).length > 0 && <h3>Properties</h3>}
            <Facts of={Object.entries(properties).map(([name, value]) => [name, asText(value)])} />
          </div>
        </div>
      )}
    </details>
  );
}

function whyEmpty(selector: string | undefined, skip: number): string {
  if (selector) return "No message matches";
  return skip > 0 ? "No further messages" : "The queue is empty";
}

export function Messages({ queue }: { queue: Queue }): VNode {
  const [{ selector, skip }, setView] = useState({ selector: "", skip: 0 });
  const refusal = useRefusal("activemq:browse");
  const choice = option("selector", selector);
  const words = [
    "activemq:browse",
    ...choice,
    `--limit=${PAGE_MESSAGES + 1}`,
    `--skip=${skip}`,
    `--cut=${SHOWN_CHARACTERS}`,
    "--",
    queue.name,
  ];
  // A full page holds still for its reader; one with room follows the queue.
  const page = useReading<MessageRow[]>(
    refusal ? undefined : words,
    selector ? 0 : Math.min(queue.depth, skip + PAGE_MESSAGES + 1),
  );
  if (refusal) return <Empty title="Messages are hidden">Reading them {refusal.toLowerCase()}.</Empty>;
  const shown = page.data?.slice(0, PAGE_MESSAGES) ?? [];
  const more = (page.data?.length ?? 0) > PAGE_MESSAGES;
  const what = `${selector ? `all messages with ${selector}` : "all messages"} in ${queue.name}`;
  const choose = (event: Event): void => {
    const wanted = answersOf(event).selector!.trim();
    if (wanted === selector && skip === 0) announceChange();
    else setView({ selector: wanted, skip: 0 });
  };
  return (
    <>
      <div class="toolbar">
        <form onSubmit={choose}>
          <input
            type="search"
            name="selector"
            aria-label="Selector"
            placeholder="Selector, such as region = 'EU'"
            spellcheck={false}
          />
          <button>Browse</button>
        </form>
        <div class="actions end">
          {shown.length > 0 && (
            <Changes queue={queue} choice={choice} suffix={selector ? " matching" : " all"} what={what} />
          )}
        </div>
      </div>
      <Loaded live={page}>
        {() =>
          shown.length > 0 ? (
            shown.map((message) => <MessageView key={message.id} queue={queue} message={message} />)
          ) : (
            <Empty icon="queues" title={whyEmpty(selector, skip)} />
          )
        }
      </Loaded>
      {(more || skip > 0) && (
        <div class="toolbar foot">
          <button type="button" disabled={skip === 0} onClick={() => setView({ selector, skip: skip - PAGE_MESSAGES })}>
            Previous
          </button>
          <button
            type="button"
            disabled={page.data && !more}
            onClick={() => setView({ selector, skip: skip + PAGE_MESSAGES })}
          >
            Next
          </button>
          {shown.length > 0 && (
            <span class="muted end">
              {count(skip + 1)}–{count(skip + shown.length)}
              {!selector && ` of ${count(queue.depth)}`}
            </span>
          )}
        </div>
      )}
    </>
  );
}
