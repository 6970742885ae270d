import { command, flag, integer, type Command } from "caravanserai";
import { parseJson } from "caravanserai/json";
import {
  bodyText,
  compileSelector,
  formatDestination,
  plainValue,
  valueText,
  type Message,
} from "caravanserai/messages";
import { hasId } from "../core/admin.ts";
import { failuresOf, IN_FLIGHT } from "../core/entry.ts";
import { inspect } from "../core/browse.ts";
import type { Core } from "../core/core.ts";
import { readInTurns } from "../turns.ts";
import { CHOICE, readChoice } from "./choice.ts";
import { queueArgument, queueName } from "./names.ts";
import { sendCommand } from "./send.ts";

const SHOWN_BODY_LENGTH = 2000;
const TYPES_HINT = "A selector compares by type: 4711 is a number and '4711' is text. STOMP and MQTT send only text.";

export function describe(message: Message, failures: number, cut = Infinity): Record<string, unknown> {
  const {
    id,
    body,
    persistent,
    priority,
    timestamp,
    expiration,
    correlationId,
    replyTo,
    type,
    contentType,
    groupId,
    userId,
    originalDestination,
  } = message;
  const time = (milliseconds: number): string | undefined =>
    milliseconds > 0 ? ((new Date(milliseconds).toJSON() as string | null) ?? String(milliseconds)) : undefined;
  const binary =
    (body.kind === "bytes" || body.kind === "object") &&
    (body.data.includes(0) || !process.getBuiltinModule("node:buffer").isUtf8(body.data));
  const properties = JSON.parse(
    JSON.stringify(parseJson(valueText(message.properties)), (_key, item: unknown) =>
      typeof item === "bigint" ? String(item) : item,
    ),
  ) as unknown;
  // JSON's readers would round these, so they go as text, and this tells them from real text.
  const longs = [...message.properties]
    .filter(([, value]) => typeof plainValue(value) === "bigint")
    .map(([name]) => name);
  const whole = binary ? body.data.toString("base64") : bodyText(body);
  return {
    id,
    timestamp: time(timestamp),
    persistent,
    priority,
    expiration: time(expiration),
    failures,
    correlationId,
    type,
    contentType,
    groupId,
    userId,
    replyTo: replyTo && formatDestination(replyTo),
    originalDestination: originalDestination && formatDestination(originalDestination),
    properties,
    longProperties: longs.length > 0 ? longs : undefined,
    bodyKind: body.kind,
    encoding: binary ? "base64" : undefined,
    bodyLength: whole.length > cut ? whole.length : undefined,
    body: whole.slice(0, cut),
  };
}

/** Control characters in a message must not reach the terminal as commands. */
function render(messages: readonly Record<string, unknown>[], full: boolean): string {
  const blocks = messages.map(({ properties, longProperties = [], body, ...fields }) => {
    const whole = body as string;
    const shown =
      full || whole.length <= SHOWN_BODY_LENGTH
        ? whole
        : `${whole.slice(0, SHOWN_BODY_LENGTH)}… (${whole.length} characters; --full shows all)`;
    const lines = [
      ...Object.entries(fields),
      ...Object.entries(properties as object).map(([name, value]) => [
        `  ${name}`,
        (longProperties as string[]).includes(name) ? value : JSON.stringify(value),
      ]),
      ["body", shown],
    ];
    return lines
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => `${name}: ${value}`)
      .join("\n");
  });
  const escaped = (control: string): string => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`;
  return (
    blocks
      .join("\n\n")
      .replaceAll("\r\n", "\n")
      .replaceAll(/[^\P{Cc}\n\t]/gu, escaped) || "No messages."
  );
}

export function messageCommands(core: Core): Command[] {
  return [
    sendCommand(core),
    command({
      name: "activemq:browse",
      aliases: ["jms:browse"],
      role: "operator",
      summary: "Shows a queue's messages without taking them.",
      arguments: { queue: queueArgument(core) },
      options: {
        ...CHOICE,
        limit: integer({ short: "n", default: 100, min: 1, max: 100_000, doc: "The most to show." }),
        skip: integer({ default: 0, min: 0, doc: "Leaves out the first so many, for the next page." }),
        full: flag({ doc: "Shows long bodies whole." }),
        cut: integer({
          min: 0,
          doc: "Cuts bodies to so many characters, in JSON too; bodyLength then gives the whole length.",
        }),
      },
      async run({ queue: name, limit, skip, cut, ...written }, { signal }) {
        const { selector, id, keys } = readChoice(written);
        const queue = core.queues.existing(queueName(core, name));
        const shown: Record<string, unknown>[] = [];
        const wanted = compileSelector(selector);
        // Without a selector, what is skipped need not be read from disk.
        let unshown = wanted ? skip : 0;
        const search = { selector: wanted, keys, skip: skip - unshown };
        await readInTurns(inspect(queue, search), signal, (found) => {
          const matches = found && hasId(found.message, id) && unshown-- <= 0;
          if (matches) {
            const { entry, message } = found;
            const held = entry.status === IN_FLIGHT || undefined;
            shown.push({ ...describe(message, failuresOf(entry), cut), key: queue.keyOf(entry), held });
          }
          return shown.length === limit ? "enough" : "more";
        });
        return shown;
      },
      render(messages, { full, limit, selector }) {
        const shown = render(messages, full);
        if (messages.length === limit) return `${shown}\n\nThese are the first ${limit}; --limit shows more.`;
        return messages.length === 0 && /\d/.test(selector ?? "") ? `${shown} ${TYPES_HINT}` : shown;
      },
    }),
    command({
      name: "activemq:consume",
      aliases: ["jms:consume"],
      role: "operator",
      summary: "Takes messages from a queue and shows them.",
      arguments: { queue: queueArgument(core) },
      options: {
        ...CHOICE,
        limit: integer({ short: "n", default: 1, min: 1, max: 100_000, doc: "The most to take." }),
      },
      async run({ queue, ...choice }) {
        const taken: Record<string, unknown>[] = [];
        await core.admin.take(
          queueName(core, queue),
          readChoice(choice),
          (message, entry) => taken.push(describe(message, failuresOf(entry))) > 0,
        );
        return taken;
      },
      render: (messages) => render(messages, true),
    }),
  ];
}
