import type { VNode } from "preact";
import { lines } from "../format.ts";
import { option } from "../server.ts";
import { Action, Field, type Answers } from "./action.tsx";

export const DESTINATION_HINT = "A queue’s name, or topic://NAME.";

export function Send({ to, quiet }: { to?: string; quiet?: boolean }): VNode {
  const words = (answers: Answers): string[] => [
    ...lines(answers.properties).flatMap((line) => option("property", line.replace(/\s*=\s*/, "="))),
    "--whole",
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
      <Field
        label="Properties"
        hint="One name=value a line. 5 is a number and '5' is text. JMSCorrelationID, JMSType, JMSPriority, JMSReplyTo and JMSXGroupID set those headers."
      >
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
