import { once } from "node:events";
import { connect, createServer, isIP, type Server, type Socket } from "node:net";
import { Problem, type Logger } from "caravanserai";
import { clock, connectionCap, messageOf } from "caravanserai/internal";
import { bindAddress } from "caravanserai/http-server";
import type { Settings } from "./settings.ts";

const SOCKET = { noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 };
const HANDSHAKE_MS = 10_000;
const CLOSE_GRACE_MS = 3000;

/** Its errors show by its closing, and in `errored`. */
export async function dial({ host, port, tls, options }: Settings, signal?: AbortSignal): Promise<Socket> {
  const address = { ...SOCKET, host, port };
  const secure = tls && (await import("node:tls"));
  const socket = secure
    ? secure.connect({ ...address, ...tls, servername: isIP(host) ? undefined : host })
    : connect(address);
  const giveUp = (): unknown => socket.destroy(new Error(`no connection within ${options.connectTimeout} ms`));
  const timer = options.connectTimeout > 0 ? clock.after(options.connectTimeout, giveUp) : undefined;
  socket.on("error", () => undefined);
  try {
    await once(socket, secure ? "secureConnect" : "connect", { signal });
    return socket.setNoDelay();
  } catch (error) {
    socket.destroy();
    throw error;
  } finally {
    timer?.cancel();
  }
}

export async function listen(
  { host, port, name, tls }: Settings,
  log: Logger,
  accept: (socket: Socket) => void,
): Promise<Server> {
  const server = tls
    ? (await import("node:tls")).createServer({
        ...SOCKET,
        ...tls,
        requestCert: tls.ca !== undefined,
        handshakeTimeout: HANDSHAKE_MS,
      })
    : createServer(SOCKET);
  connectionCap.guard(server);
  server.on(tls ? "secureConnection" : "connection", (socket: Socket) => {
    if (!socket.destroyed) accept(socket.on("error", () => undefined));
  });
  server.on("tlsClientError", (error: Error, socket: Socket) => {
    log.debug("A TLS handshake on %s has failed: %s", name, messageOf(error));
    socket.destroy();
  });
  try {
    await once(server.listen({ host: bindAddress(host), port }), "listening");
  } catch (error) {
    const hint = "Choose a free port, and an address of this machine or 0.0.0.0.";
    throw new Problem("TCP_LISTEN", { message: `Cannot listen on ${name}: ${messageOf(error)}.`, hint, cause: error });
  }
  log.info("Listening on %s", name);
  return server.on("error", (error) => log.error(error, "The listener on %s failed to accept a connection", name));
}

/** Sends what is written first. Closing with bytes unread would reset the connection, and the peer could lose them. */
export function hangUp(socket: Socket): void {
  if (socket.destroyed || socket.writableEnded) return;
  const timer = clock.after(CLOSE_GRACE_MS, () => socket.destroy(), { background: true });
  socket.once("close", () => timer.cancel());
  socket.removeAllListeners("readable").removeAllListeners("data").resume().end();
}
