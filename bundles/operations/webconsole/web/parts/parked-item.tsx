import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { href } from "../address.ts";
import type { Parked, ParkedContent } from "../data.ts";
import { moment } from "../format.ts";
import { useReading } from "../live.ts";
import { useRefusal } from "../session.ts";
import { Action, Field, type Answers } from "./action.tsx";
import { Facts, Loaded } from "./layout.tsx";
import { TRIES } from "./messages.tsx";

const QUEUE = "queue://";

function withPlainBreaks(text: string): string {
  return text.replaceAll(/\r\n?/g, "\n");
}

/** Only what was changed is sent, and a text area's line breaks go back to the body's own. */
function editWords(id: string, { headers, body = "" }: ParkedContent, answers: Answers): string[] {
  const edited = withPlainBreaks(answers.body!);
  const withOwnBreaks = edited.replaceAll("\n", /\r\n?|\n/.exec(body)?.[0] ?? "\n");
  const newBody = edited === withPlainBreaks(body) ? [] : ["--body", withOwnBreaks];
  const newHeaders = Object.entries(headers).flatMap(([name, value]) => {
    const answer = answers[`header ${name}`] ?? value;
    return answer === value ? [] : [`${name}=${answer}`];
  });
  return [...newBody, "--", id, ...newHeaders];
}

function Edit({ item: { id, name }, content }: { item: Parked; content: ParkedContent }): VNode {
  const oneLiners = Object.entries(content.headers).filter(([, value]) => !/[\r\n]/.test(value));
  return (
    <Action
      label="Edit and replay"
      ask={`Edit ${name}`}
      command="parked:edit"
      words={(answers) => editWords(id, content, answers)}
      hindrance={content.fixed}
      done={() => `${name} is tried again, as edited.`}
    >
      <Field label="Body">
        <textarea name="body" rows={10} spellcheck={false} defaultValue={content.body} />
      </Field>
      {oneLiners.map(([header, value]) => (
        <Field label={header}>
          <input name={`header ${header}`} defaultValue={value} spellcheck={false} />
        </Field>
      ))}
    </Action>
  );
}

function Place({ location }: { location: string }): VNode {
  if (!location.startsWith(QUEUE)) return <code>{location}</code>;
  return <a href={href("queues", "queue", location.slice(QUEUE.length))}>{location}</a>;
}

function Details({ item }: { item: Parked }): VNode {
  const { id, name, origin, route, tries, cause, location } = item;
  const refusal = useRefusal("parked:show");
  const content = useReading<ParkedContent>(refusal ? undefined : ["parked:show", "--", id]);
  return (
    <div class="split">
      <div class="snapshot">
        <p class="alert bad">{cause}</p>
        {refusal ? (
          <p class="muted">Reading its content {refusal.toLowerCase()}.</p>
        ) : (
          <Loaded live={content}>
            {({ body, fixed }) => (
              <>
                {body !== undefined && <pre>{body}</pre>}
                {fixed && <p class="muted">{fixed}</p>}
              </>
            )}
          </Loaded>
        )}
        <div class="actions">
          <Action
            label="Replay"
            look="primary"
            command="parked:replay"
            words={["--", id]}
            done={() => `${name} is tried again.`}
          />
          {content.data && <Edit item={item} content={content.data} />}
          <Action
            label="Discard"
            look="danger"
            command="parked:discard"
            words={["--", id]}
            ask={`Discard ${name}?`}
            done={() => `Discarded ${name}.`}
          >
            <p>It came from {origin}, and is dropped for good.</p>
          </Action>
        </div>
      </div>
      <div class="snapshot">
        <Facts
          of={[
            ["Id", id],
            ["Name", name],
            ["From", origin],
            ["Route", route],
            ["Tries", tries],
            ["Kept in", location && <Place location={location} />],
          ]}
        />
        {Object.keys(content.data?.headers ?? {}).length > 0 && <h3>Headers</h3>}
        <Facts of={Object.entries(content.data?.headers ?? {})} />
      </div>
    </div>
  );
}

export function ParkedItem({ item }: { item: Parked }): VNode {
  const [open, setOpen] = useState(false);
  const kind = item.id.split(":", 1)[0];
  return (
    <details class="message" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <time class="muted">{moment(item.parkedAt)}</time>
        <span class="muted">{kind}</span>
        <span class="origin">{kind === "message" ? item.origin.replace(QUEUE, "") : item.name}</span>
        {kind !== "message" && item.route && <span class="muted">in {item.route}</span>}
        <span class="cut cause bad" title={item.cause}>
          {item.cause.replace(TRIES, "")}
        </span>
      </summary>
      {open && <Details item={item} />}
    </details>
  );
}
