import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { go, href } from "../address.ts";
import type { MessageRow, Queue } from "../data.ts";
import { asText, count, heading, moment } from "../format.ts";
import { useReading } from "../live.ts";
import { announceChange, option } from "../server.ts";
import { useRefusal } from "../session.ts";
import { answersOf } from "./action.tsx";
import { Empty, Facts, Loaded, State } from "./layout.tsx";
import { Changes } from "./message-changes.tsx";

const PAGE_MESSAGES = 25;
/** A selector reads the whole queue, so it is tried again unasked only on a short one. */
const LONGEST_FOLLOWED_QUEUE = 1000;
const SHOWN_CHARACTERS = 20_000;
const CAUSE = "dlqDeliveryFailureCause";
/** Every cause starts alike, which would leave a row no room for the rest. */
export const TRIES = /^Delivery failed \d+ times?: /;
const TIMES = new Set(["timestamp", "expiration"]);

/** As a selector writes it, which shows its type. */
function literal(value: unknown): string {
  if (typeof value === "bigint") return String(value);
  return typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : asText(value);
}

/** A value that leads to the messages that share it. */
function Alike({ queue, name, value }: { queue: Queue; name: string; value: unknown }): VNode {
  if (typeof value === "object") return <>{asText(value)}</>;
  const written = /^[a-z_]\w*$/i.test(name) ? name : `"${name}"`;
  return (
    <a
      href={href("queues", "queue", queue.name, `${written} = ${literal(value)}`)}
      title="Browse those with this value"
    >
      {literal(value)}
    </a>
  );
}

function MessageView({ queue, message }: { queue: Queue; message: MessageRow }): VNode {
  const {
    properties: { [CAUSE]: failure, ...properties },
    longProperties = [],
    body,
    bodyLength,
    key,
    held,
    failures,
    ...fields
  } = message;
  const [open, setOpen] = useState(false);
  const cause = asText(failure);
  const fact = ([name, value]: [string, unknown]): [string, VNode | string] => {
    if (name === "originalDestination")
      return ["Came from", <Alike queue={queue} name="JMSDestination" value={value} />];
    return [heading(name), TIMES.has(name) ? moment(value as string) : asText(value)];
  };
  return (
    <details class="message" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <time class="muted">{moment(message.timestamp)}</time>
        {held && <State is="held by a consumer" />}
        {cause && <span class="origin">{message.originalDestination?.replace("queue://", "")}</span>}
        {cause && (
          <span class="cut cause bad" title={cause}>
            {cause.replace(TRIES, "")}
          </span>
        )}
        {message.encoding && <span class="muted">{message.encoding}</span>}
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
              <Changes queue={queue} choice={[`--key=${key}`, `--id=${message.id}`]} what="this message" />
            </div>
          </div>
          <div class="snapshot">
            <Facts of={Object.entries({ ...fields, ...(failures > 0 && { failures }) }).map(fact)} />
            {Object.keys(properties).length > 0 && <h3>Properties</h3>}
            <Facts
              of={Object.entries(properties).map(([name, value]) => [
                name,
                <Alike
                  queue={queue}
                  name={name}
                  value={longProperties.includes(name) ? BigInt(value as string) : value}
                />,
              ])}
            />
          </div>
        </div>
      )}
    </details>
  );
}

function NoMessages({ selector, skip }: { selector: string; skip: number }): VNode {
  if (!selector) return <Empty icon="queues" title={skip > 0 ? "No further messages" : "The queue is empty"} />;
  return (
    <Empty icon="queues" title="No message matches">
      A selector compares by type: 4711 is a number and '4711' is text. STOMP and MQTT send only text. A dead letter’s
      origin is JMSDestination = 'queue://NAME'.
    </Empty>
  );
}

export function Messages({ queue, selector }: { queue: Queue; selector: string }): VNode {
  const [skip, setSkip] = useState(0);
  const [typed, setTyped] = useState(selector);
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
  const follows = queue.depth <= (selector ? LONGEST_FOLLOWED_QUEUE : skip + PAGE_MESSAGES);
  const counts = [queue.depth, queue.enqueued, queue.dequeued, queue.inFlight].join();
  const page = useReading<MessageRow[]>(refusal ? undefined : words, follows && counts);
  const countsWhenRead = useMemo(() => counts, [page.data]);
  if (refusal) return <Empty title="Messages are hidden">Reading them {refusal.toLowerCase()}.</Empty>;
  const shown = page.data?.slice(0, PAGE_MESSAGES) ?? [];
  const more = (page.data?.length ?? 0) > PAGE_MESSAGES;
  const what = `${selector ? `all messages with ${selector}` : "all messages"} in ${queue.name}`;
  const choose = (event: Event): void => {
    const wanted = answersOf(event).selector!.trim();
    if (wanted !== selector) go("queues", "queue", queue.name, wanted);
    else if (skip > 0) setSkip(0);
    else announceChange();
  };
  return (
    <>
      <div class="toolbar">
        <form onSubmit={choose}>
          <input
            type="search"
            name="selector"
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
            aria-label="Selector"
            placeholder="Selector, such as region = 'EU'"
            spellcheck={false}
          />
          <button>Browse</button>
        </form>
        {!follows && counts !== countsWhenRead && <span class="muted">The queue has changed since this was read.</span>}
        <div class="actions end">
          {shown.length > 0 && (
            <Changes
              queue={queue}
              choice={choice}
              suffix={selector ? " matching" : " all"}
              what={what}
              hindrance={
                typed.trim() === selector ? undefined : "Press Browse first, to see what the selector matches."
              }
            />
          )}
        </div>
      </div>
      <Loaded live={page}>
        {() =>
          shown.length > 0 ? (
            shown.map((message) => <MessageView key={message.key} queue={queue} message={message} />)
          ) : (
            <NoMessages selector={selector} skip={skip} />
          )
        }
      </Loaded>
      {(more || skip > 0) && (
        <div class="toolbar foot">
          <button type="button" disabled={skip === 0} onClick={() => setSkip(skip - PAGE_MESSAGES)}>
            Previous
          </button>
          <button type="button" disabled={page.data && !more} onClick={() => setSkip(skip + PAGE_MESSAGES)}>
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
