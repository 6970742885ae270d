import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { command, duration, flag, integer, Problem, text, type Command, type Invocation } from "caravanserai";
import { clock, messageOf } from "caravanserai/internal";
import { createMessage, isTextType, weighMessage, type Body, type Message } from "caravanserai/messages";
import type { Core } from "../core/core.ts";
import { readDestination } from "./names.ts";
import { PROPERTIES, readProperties } from "./properties.ts";

const BATCH_BYTES = 256 << 10;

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

export function sendCommand(core: Core): Command {
  return command({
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
      property: PROPERTIES,
      whole: flag({ doc: "Each --property is one property, commas and all." }),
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
        whole,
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
      const { properties, headers } = readProperties(property, whole);
      const repliesTo = headers.replyTo ?? replyTo;
      const message = createMessage(readDestination(core, destination), await readBody(body, file, contentType, call), {
        properties,
        persistent: !transient,
        priority: headers.priority ?? priority,
        correlationId: headers.correlationId ?? correlationId,
        type: headers.type ?? type,
        groupId: headers.groupId ?? group,
        contentType,
        expiration: ttl ? clock.now() + delay + ttl : 0,
        deliveryTime: delay && clock.now() + delay,
        replyTo: repliesTo === undefined ? undefined : readDestination(core, repliesTo),
      });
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
  });
}
