// How a command chooses messages, and how it accounts for those that it had to leave.
import { integer, Problem, text } from "caravanserai";
import type { Choice } from "../api/admin.ts";
import { isBeingReplayed } from "../parked.ts";

/** A subtraction never equals text, so this can only be meant as one name. */
const NAME_WITH_HYPHEN = /(?<![\w-])([a-z_]\w*(?:-\w+)+)\s*(?:=|<>)\s*'/i;

export const CHOICE = {
  selector: text({ short: "s", aliases: ["msgsel"], doc: "Only messages that match this JMS selector." }),
  id: text({ doc: "Only the message with this id." }),
  key: integer({ doc: "Only the message with this key, as activemq:browse shows it. Copies may share an id." }),
} as const;

interface Written {
  readonly selector?: string | undefined;
  readonly id?: string | undefined;
  readonly key?: number | undefined;
  readonly limit?: number | undefined;
}

export function messages(count: number): string {
  return `${count} ${count === 1 ? "message" : "messages"}`;
}

export function readChoice({ selector, id, key, limit }: Written): Choice {
  const withoutQuoted = selector?.replaceAll(/'[^']*'/g, "''") ?? "";
  const name = NAME_WITH_HYPHEN.exec(withoutQuoted)?.[1];
  if (name !== undefined) {
    throw new Problem("SELECTOR_INVALID", {
      message: `In a selector, ${name} is a subtraction, which never equals text.`,
      hint: `Write "${name}" in double quotes to name that property.`,
    });
  }
  return { selector, id, limit, keys: key === undefined ? undefined : [key], isBusy: isBeingReplayed };
}

export function heldNote(count: number): string {
  return `Consumers hold ${messages(count)}, fetched ahead; those are theirs until they acknowledge them or disconnect.`;
}

/** Runs an operation on the chosen messages. The note says what it did not reach, and why. */
export async function accounted(
  written: Written,
  operation: (choice: Choice) => Promise<number>,
): Promise<{ count: number; note: string | undefined }> {
  // In a script, this is a variable that was not set.
  if (written.selector?.trim() === "") {
    throw new Problem("SELECTOR_INVALID", {
      message: "The selector is empty, so nothing was changed.",
      hint: "Leave --selector out to take all messages.",
    });
  }
  const left = { held: 0, busy: 0, refused: 0 };
  const count = await operation({ ...readChoice(written), onLeft: (why) => left[why]++ });
  const notes: string[] = [];
  if (left.held > 0) notes.push(heldNote(left.held));
  if (left.busy > 0) {
    const busy = `Another command is replaying or discarding ${messages(left.busy)}`;
    const hint = "Wait until that has ended.";
    if (count === 0) throw new Problem("PARKED_BUSY", { message: `${busy}, so nothing was changed.`, hint });
    notes.push(`${busy}, which this one left alone.`);
  }
  if (left.refused > 0) {
    notes.push(
      `${messages(left.refused)} had no queue or subscription to return to; try parked:replay, or activemq:move.`,
    );
  }
  const namesOne = written.id !== undefined || written.key !== undefined;
  if (namesOne && count === 0 && notes.length === 0) notes.push("That message is not in the queue any more.");
  return { count, note: notes.join(" ") || undefined };
}
