import { isUtf8 } from "node:buffer";
import { createServer, STATUS_CODES, type IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { Problem } from "caravanserai";
import type { WebSocket } from "ws";
import type { FramePart, Protocol } from "./api.ts";
import type { Client } from "./client.ts";
import type { Acceptor, Site } from "./acceptor.ts";
import type { Link } from "./link.ts";
import type { Settings } from "./settings.ts";
import { FramedWire, frameTooLarge } from "./wire.ts";

const PLAIN_TEXT = {
  "content-type": "text/plain; charset=utf-8",
  "x-content-type-options": "nosniff",
  connection: "close",
};
const CONTROL_HEADER_BYTES = 6;
const GOING_AWAY = 1001;
const IDLE_HTTP_MS = 120_000;

/** One frame is one WebSocket message, which browsers' STOMP clients rely on. */
class WebSocketLink implements Link {
  readonly #webSocket: WebSocket;
  readonly #socket: Socket;
  readonly #text: boolean;
  #corked = false;
  collected = 0;

  constructor(webSocket: WebSocket, socket: Socket, text: boolean) {
    this.#webSocket = webSocket;
    this.#socket = socket;
    this.#text = text;
  }

  get backlog(): number {
    return this.#socket.writableLength;
  }

  write(...parts: (FramePart | undefined)[]): void {
    const frame = Buffer.concat(
      parts.filter((part) => part !== undefined).map((part) => (typeof part === "string" ? Buffer.from(part) : part)),
    );
    if (!this.#corked) this.#socket.cork();
    this.#corked = true;
    this.#webSocket.send(frame, { binary: !(this.#text && isUtf8(frame)) });
  }

  flush(): void {
    if (this.#corked) this.#socket.uncork();
    this.#corked = false;
  }

  pause(): void {
    this.#webSocket.pause();
  }

  resume(): void {
    this.#webSocket.resume();
  }

  end(): void {
    this.flush();
    this.#webSocket.close(GOING_AWAY);
  }

  listen(data: (chunk: Buffer) => void, ended: () => void, collecting: (bytes: number) => void): void {
    const reset = (): void => {
      this.collected = 0;
    };
    const discount = ({ length }: Buffer): void => {
      this.collected = Math.max(0, this.collected - length - CONTROL_HEADER_BYTES);
    };
    this.#webSocket.on("ping", discount).on("pong", discount);
    this.#webSocket.on("message", reset).on("message", data).on("close", ended);
    this.#socket.prependListener("data", ({ length }: Buffer) => {
      this.collected += length;
      collecting(length);
    });
  }
}

function originRefused({ headers }: IncomingMessage): Problem {
  const message = `Web pages from ${headers.origin} may not connect.`;
  return new Problem("SIGN_IN_REFUSED", { message, hint: "List the origin in the connector's allowedOrigins." });
}

function turnAway(client: Client, socket: Socket, status: number, cause: Problem): void {
  const headers = Object.entries(PLAIN_TEXT)
    .map(([name, value]) => `${name}: ${value}\r\n`)
    .join("");
  socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}\r\n${cause.message}\n`);
  client.linger(cause);
}

// The WebSocket library collects a whole message before the wire sees any of it.
function limitUntilAdmitted(client: Client, socket: Socket): void {
  const limit = client.maxFrameSize;
  let received = 0;
  const count = (chunk: Buffer): void => {
    received += chunk.length;
    if (client.identity) socket.off("data", count);
    if (client.identity || received <= 2 * limit) return;
    client.close(frameTooLarge(limit, false));
    client.destroy();
  };
  socket.on("data", count);
}

export async function webSocketAcceptor(
  site: Site,
  settings: Settings,
  protocols: readonly Protocol[],
): Promise<Acceptor> {
  const { WebSocketServer } = await import("ws");
  const spoken = new Map(
    protocols.flatMap((protocol) => protocol.webSocket!.subprotocols.map((name) => [name, protocol] as const)),
  );
  const choose = (offered: string[]): string | undefined => [...spoken.keys()].find((name) => offered.includes(name));
  const upgrader = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: settings.maxFrameSize,
    handleProtocols: (offered) => choose([...offered]) ?? false,
  });
  const advice = `This is a WebSocket connector. Ask for one of the subprotocols ${[...spoken.keys()].join(", ")}.`;
  const server = createServer((_request, response) => response.writeHead(426, PLAIN_TEXT).end(`${advice}\n`));
  server.on("upgrade", (request: IncomingMessage, socket: Socket, head: Buffer) => {
    const client = site.clientOf(socket);
    const offered = request.headers["sec-websocket-protocol"]?.split(",").map((name) => name.trim());
    // As in ActiveMQ, a client that asks for none speaks the text protocol.
    const protocol = offered ? spoken.get(choose(offered) ?? "") : protocols.find(({ webSocket }) => webSocket!.text);
    if (!client) {
      socket.destroy();
      return;
    }
    if (!site.admission.admitsOrigin(settings, request.headers))
      return turnAway(client, socket, 403, originRefused(request));
    if (!protocol) return turnAway(client, socket, 400, new Problem("FRAME_INVALID", { message: advice }));
    client.noteRequest(request.headers);
    upgrader.handleUpgrade(request, socket, head, (webSocket) => {
      client.wire = new FramedWire(
        client,
        socket,
        new WebSocketLink(webSocket, socket, protocol.webSocket!.text ?? false),
        protocol,
      );
      limitUntilAdmitted(client, socket);
      webSocket.on("error", (error: Error & { code?: string }) => {
        const tooLarge = error.code === "WS_ERR_UNSUPPORTED_MESSAGE_LENGTH";
        client.close(
          tooLarge
            ? frameTooLarge(settings.maxFrameSize, true)
            : new Problem("FRAME_INVALID", { message: error.message }),
        );
      });
    });
  });
  return (socket) => server.emit("connection", socket);
}

export function httpAcceptor(site: Site, settings: Settings, protocol: Protocol): Acceptor {
  const server = createServer((request, response) => {
    const client = site.clientOf(request.socket);
    if (!client) {
      request.socket.destroy();
      return;
    }
    if (!site.admission.admitsOrigin(settings, request.headers))
      return turnAway(client, request.socket, 403, originRefused(request));
    client.noteRequest(request.headers);
    client.protocol = protocol;
    // A signature covers the body, so the body is read before the client is known.
    client.maxFrameSize = settings.maxFrameSize;
    Promise.resolve()
      .then(() => protocol.serve!(request, response, client))
      .catch((error: unknown) => client.close(error));
  });
  server.timeout = IDLE_HTTP_MS;
  return (socket) => server.emit("connection", socket);
}
