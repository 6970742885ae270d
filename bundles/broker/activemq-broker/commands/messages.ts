import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { command, duration, flag, integer, list, Problem, text, type Command, type Invocation } from "caravanserai";
import { clock, messageOf } from "caravanserai/internal";
import { parseJson } from "caravanserai/json";
import {
  bodyText,
  compileSelector,
  converted,
  createMessage,
  formatDestination,
  isTextType,
  plainValue,
  valueText,
  weighMessage,
  type Body,
  type Message,
  type Value,
} from "caravanserai/messages";
import { hasId } from "../core/admin.ts";
import { failuresOf } from "../core/entry.ts";
import { inspect } from "../core/browse.ts";
import type { Core } from "../core/core.ts";
import { queueArgument, queueName, readDestination } from "./names.ts";

const SHOWN_BODY_LENGTH = 2000;
const BATCH_BYTES = 256 << 10;

export const CHOICE = {
  selector: text({ short: "s", aliases: ["msgsel"], doc: "Only messages that match this JMS selector." }),
  id: text({ doc: "Only the message with this id." }),
} as const;

function describe(message: Message, failures: number, cut = Infinity): Record<string, unknown> {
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
    bodyKind: body.kind,
    encoding: binary ? "base64" : undefined,
    bodyLength: whole.length > cut ? whole.length : undefined,
    body: whole.slice(0, cut),
  };
}

/** Control characters in a message must not reach the terminal as commands. */
function render(messages: readonly Record<string, unknown>[], full: boolean): string {
  const blocks = messages.map(({ properties, body, ...fields }) => {
    const whole = body as string;
    const shown =
      full || whole.length <= SHOWN_BODY_LENGTH
        ? whole
        : `${whole.slice(0, SHOWN_BODY_LENGTH)}… (${whole.length} characters; --full shows all)`;
    const lines = [
      ...Object.entries(fields),
      ...Object.entries(properties as object).map(([name, value]) => [`  ${name}`, JSON.stringify(value)]),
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

/**
 * `name=5` is a number and `name=true` a boolean, unless that would change how the value is spelt; quotes make it text.
 */
function readProperties(written: readonly string[]): Map<string, Value> {
  return new Map(
    written.map((pair) => {
      const [, name, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
      if (name === undefined || value === undefined)
        throw new Problem("OPTION_INVALID", { message: `The property "${pair}" must be written name=value.` });
      const typed = converted(value);
      return [name.trim(), String(plainValue(typed)) === value ? typed : value.replace(/^'(.*)'$/s, "$1")];
    }),
  );
}

async function readBody(
  written: string | undefined,
  file: string | undefined,
  contentType: string | undefined,
  { cwd, input }: Invocation,
): Promise<Body> {
  if ((written === undefined) === (file === undefined) && !(input && written === undefined)) {
    throw new Problem("OPTION_INVALID", {
      message: "Give the body as an argument, with --file, or through a pipe; one of them.",
    });
  }
  if (written !== undefined) return { kind: "text", data: written };
  if (file === undefined) {
    const lines: string[] = [];
    for await (const line of input!) lines.push(line);
    return { kind: "text", data: lines.join("\n") };
  }
  const data = await readFile(resolve(cwd, file)).catch((error: unknown) => {
    throw new Problem("OPTION_INVALID", { message: `The file cannot be read: ${messageOf(error)}` });
  });
  const isText =
    (contentType === undefined ? !data.includes(0) : isTextType(contentType)) &&
    process.getBuiltinModule("node:buffer").isUtf8(data);
  return { kind: isText ? "text" : "bytes", data };
}

export function messageCommands(core: Core): Command[] {
  return [
    command({
      name: "activemq:send",
      aliases: ["jms:send"],
      role: "operator",
      summary: "Sends a message, and prints its id once it is stored.",
      arguments: {
        destination: text({
          required: true,
          doc: "A queue's name, or topic://NAME.",
          complete: () => core.queues.byName.keys(),
        }),
        body: text({ doc: "The text." }),
      },
      options: {
        file: text({ short: "f", doc: "Takes the body from this file; for admins only." }),
        property: list({
          short: "p",
          doc: "Properties as name=value. Numbers and booleans keep their type; name='5' is text.",
        }),
        count: integer({ short: "n", default: 1, min: 1, max: 1_000_000, doc: "How many copies." }),
        transient: flag({ doc: "Not persistent." }),
        priority: integer({ default: 4, min: 0, max: 9, doc: "0 to 9." }),
        ttl: duration({ doc: "How long until it expires." }),
        delay: duration({ doc: "How long until it is delivered." }),
        correlationId: text({ doc: "JMSCorrelationID." }),
        replyTo: text({ short: "r", doc: "JMSReplyTo." }),
        type: text({ doc: "JMSType." }),
        group: text({ doc: "JMSXGroupID." }),
        contentType: text({ doc: "Such as application/json." }),
      },
      confidential: ({ body, property }) => [body, ...property],
      async run(
        {
          destination,
          body,
          file,
          property,
          count,
          transient,
          priority,
          ttl,
          delay = 0,
          correlationId,
          replyTo,
          type,
          group,
          contentType,
        },
        call,
      ) {
        if (file !== undefined) call.requireRole("admin", "Sending a file of this machine");
        const message = createMessage(
          readDestination(core, destination),
          await readBody(body, file, contentType, call),
          {
            properties: readProperties(property),
            persistent: !transient,
            priority,
            correlationId,
            type,
            groupId: group,
            contentType,
            expiration: ttl ? clock.now() + delay + ttl : 0,
            deliveryTime: delay && clock.now() + delay,
            replyTo: replyTo === undefined ? undefined : readDestination(core, replyTo),
          },
        );
        const connection = core.connect({ protocol: "shell", user: call.caller.name });
        const send = (copy: Message): Promise<string> =>
          new Promise((done, fail) => connection.send(copy, (error) => (error ? fail(error) : done(copy.id))));
        call.signal.addEventListener("abort", () => connection.close(), { once: true });
        try {
          if (count === 1) return await send(message);
          const batch = Math.ceil(BATCH_BYTES / weighMessage(message));
          for (let sent = 0; sent < count; sent += batch) {
            await Promise.all(
              Array.from({ length: Math.min(batch, count - sent) }, () =>
                send(createMessage(message.destination, message.body, message)),
              ),
            );
            await nextTurn();
          }
          return `Sent ${count} messages.`;
        } finally {
          connection.close();
        }
      },
    }),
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
      async run({ queue, selector, id, limit, skip, cut }, { signal }) {
        const shown: Record<string, unknown>[] = [];
        let seen = 0;
        const wanted = compileSelector(selector);
        // Without a selector, what is skipped need not be read from disk.
        let unshown = wanted ? skip : 0;
        const search = { selector: wanted, skip: skip - unshown };
        for (const found of inspect(core.queues.existing(queueName(core, queue)), search)) {
          const matches = found && hasId(found.message, id) && unshown-- <= 0;
          if (matches) shown.push(describe(found.message, failuresOf(found.entry), cut));
          if (shown.length === limit) break;
          if (++seen % 1000 === 0) await nextTurn(undefined, { signal });
        }
        return shown;
      },
      render: (messages, { full, limit }) =>
        render(messages, full) +
        (messages.length === limit ? `\n\nThese are the first ${limit}; --limit shows more.` : ""),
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
          choice,
          (message, entry) => taken.push(describe(message, failuresOf(entry))) > 0,
        );
        return taken;
      },
      render: (messages) => render(messages, true),
    }),
  ];
}
