import type { Socket } from "node:dgram";
import { once } from "node:events";
import type { Processor, RunningSite } from "caravanserai/camel-core";
import { clock, messageOf, Outage } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { isNothing, javaError, unsuitable } from "caravanserai/values";
import type { Settings } from "../settings.ts";
import { LARGEST_DATAGRAM, messagesIn, socketFor } from "./datagrams.ts";

function unreachable({ name }: Settings, error: unknown): Outage {
  return new Outage(`The server at ${name}`, messageOf(error));
}

/** On a socket of its own, which takes datagrams only from the server, so that replies cannot be mixed up. */
async function request(settings: Settings, bytes: Buffer, x: Exchange): Promise<Buffer> {
  const { host, port, name, headers, replyTimeout } = settings;
  const timeoutMs = Number((headers.timeout && x.headers.get(headers.timeout)) ?? replyTimeout);
  const socket = socketFor(host);
  let giveUp!: (reason: unknown) => void;
  const reply = new Promise<Buffer>((resolve, reject) => {
    giveUp = reject;
    socket.once("message", resolve);
  });
  const late = (): void =>
    giveUp(javaError("ExchangeTimedOutException", `${name} did not answer within ${timeoutMs} ms.`));
  const timer = timeoutMs > 0 ? clock.after(timeoutMs, late) : undefined;
  const stopListening = x.unit.onAbort(giveUp);
  socket.on("error", (error) => giveUp(unreachable(settings, error)));
  socket.once("connect", () => socket.send(bytes, (error) => error && giveUp(unreachable(settings, error))));
  if (!x.unit.aborted) socket.connect(port, host);
  try {
    return await reply;
  } finally {
    timer?.cancel();
    stopListening();
    socket.close();
  }
}

async function openSender({ host, broadcast }: Settings, site: RunningSite): Promise<Socket> {
  const socket = socketFor(host);
  site.scope.own("UDP socket", () => socket.close());
  await once(socket.bind(), "listening");
  socket.setBroadcast(broadcast);
  // A failure of a send goes to its callback.
  return socket.on("error", () => undefined);
}

export async function produceDatagrams(settings: Settings, site: RunningSite): Promise<Processor> {
  const { host, port, name, codec, options } = settings;
  const sender = options.sync ? undefined : await openSender(settings, site);
  return async (x) => {
    if (isNothing(x.body)) throw unsuitable(`There is no body to send to ${name}.`, "Set one first.");
    const bytes = codec.encode(x.body);
    if (bytes.length > LARGEST_DATAGRAM)
      throw unsuitable(
        `The body has ${bytes.length} bytes, and a datagram holds ${LARGEST_DATAGRAM}.`,
        "Split it, or use TCP.",
      );
    if (sender) {
      await new Promise<void>((resolve, reject) => {
        sender.send(bytes, port, host, (error) => (error ? reject(unreachable(settings, error)) : resolve()));
      });
      return;
    }
    const messages = messagesIn(await request(settings, bytes, x), codec);
    if (messages.length > 1) throw new Error(`The reply of ${name} holds ${messages.length} messages, not one.`);
    x.body = messages[0] ?? null;
  };
}
