// Makes exchanges of a port's messages. With `sync` the sender is answered; without, it never learns of a failure.
import type { BundleContext } from "caravanserai";
import { parkCopy, type Consumer, type Inlet, type Outcome } from "caravanserai/camel-core";
import { messageOf } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { isNothing, isTrue, materialize } from "caravanserai/values";
import type { Connection, Frame, Taker } from "./connection.ts";
import type { Ports } from "./ports.ts";
import type { Settings } from "./settings.ts";

const AFTER_THE_END = "A message has come after one that ends the connection.";

function headersOf({ headers }: Settings, { remote, local }: Connection): Record<string, string> {
  return { [headers.remote]: remote, [headers.local]: local };
}

function exchangeOf(settings: Settings, inlet: Inlet, bytes: Buffer, connection: Connection): Exchange {
  const x = inlet.createExchange(settings.codec.decode(bytes));
  x.headers.set(settings.headers.remote, connection.remote);
  x.headers.set(settings.headers.local, connection.local);
  return x;
}

export function closesAfter({ headers, options }: Settings, x: Exchange): boolean {
  return isTrue(x.headers.get(headers.close) ?? options.disconnect);
}

/** A sender who gets no reply knows by the closing that this message, and any after it, has not been taken. */
function answering(settings: Settings, inlet: Inlet): Taker {
  const { codec, options } = settings;
  const told = new WeakSet<Connection>();
  const tell = (connection: Connection, reason: unknown): void => {
    if (told.has(connection)) return;
    told.add(connection);
    inlet.log.warn(
      "Route %s closes the connection from %s: %s",
      inlet.routeId,
      connection.remote.slice(1),
      messageOf(reason),
    );
  };
  const refuse = (connection: Connection, error: unknown): undefined => {
    tell(connection, error);
    connection.abandon(taker, error);
  };
  const replyOf = ({ exception, body }: Exchange): unknown => {
    if (exception === undefined) return materialize(body);
    return options.muteException ? undefined : inlet.mask(messageOf(exception)).replaceAll(/\s+/g, " ");
  };
  const answer = (x: Exchange, connection: Connection): undefined => {
    const reply = replyOf(x);
    if (!isNothing(reply)) connection.write(codec.encode(reply));
    const closes = isNothing(reply)
      ? x.exception !== undefined || options.disconnectOnNoReply
      : closesAfter(settings, x);
    if (closes) connection.abandon(taker, AFTER_THE_END);
  };
  const taker: Taker = {
    settings,
    take({ bytes }, connection) {
      try {
        const x = exchangeOf(settings, inlet, bytes, connection);
        x.pattern = "InOut";
        const routing = inlet.run(x);
        if (!routing) return answer(x, connection);
        return routing.then(() => answer(x, connection)).catch((error: unknown) => refuse(connection, error));
      } catch (error) {
        return refuse(connection, error);
      }
    },
    reject: (_bytes, connection, reason) => tell(connection, reason),
  };
  return taker;
}

/** TCP has no way to give a message back, so one that meets an outage waits here, and one that fails is parked. */
function oneWay(settings: Settings, inlet: Inlet, component: BundleContext): Taker {
  const stopping = new AbortController();
  const { routeAddress: route, log } = inlet;
  inlet.scope.own("parking", () => stopping.abort());
  const bodyOf = (bytes: Buffer): unknown => {
    try {
      return settings.codec.decode(Buffer.from(bytes));
    } catch {
      return Buffer.from(bytes);
    }
  };
  const park = (bytes: Buffer, connection: Connection, reason: unknown): Promise<void> => {
    const content = { headers: headersOf(settings, connection), body: bodyOf(bytes) };
    const name = `A message from ${connection.remote.slice(1)}`;
    const copy = { kind: "frame", name, origin: settings.name, cause: messageOf(reason), route, content };
    // The component's own context outlasts the route's, whose last messages are parked when its port closes.
    return parkCopy(component, copy, stopping.signal).catch((error: unknown) => log.error(error, "%s is lost", name));
  };
  const run = (x: Exchange, frame: Frame, connection: Connection): Promise<void> | undefined => {
    const settle = ({ status, error }: Outcome): unknown => {
      if (status === "failed") return park(frame.bytes, connection, error);
      if (status !== "done") return connection.giveBack(frame);
      return closesAfter(settings, x) && connection.abandon(taker, AFTER_THE_END);
    };
    return inlet.run(x, settle, frame);
  };
  const taker: Taker = {
    settings,
    take(frame, connection) {
      let x: Exchange;
      try {
        x = exchangeOf(settings, inlet, frame.bytes, connection);
      } catch (error) {
        return park(frame.bytes, connection, error);
      }
      return run(x, frame, connection);
    },
    reject(bytes, connection, reason) {
      void park(bytes, connection, reason);
    },
  };
  return taker;
}

export async function consume(
  settings: Settings,
  inlet: Inlet,
  ports: Ports,
  component: BundleContext,
): Promise<Consumer> {
  if (settings.options.sync) return ports.attach(answering(settings, inlet), inlet);
  // What was under way in a crash does not come again, so there are no crashes to count.
  return { ...(await ports.attach(oneWay(settings, inlet, component), inlet)), redelivers: true, countsCrashes: true };
}
