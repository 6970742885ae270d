import { connect } from "node:net";
import { until } from "./index.ts";

const ESCAPES = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", ":": "\\c" };
const escape = (text) => String(text).replaceAll(/[\\\n\r:]/g, (special) => ESCAPES[special]);
const unescape = (text) =>
  text.replaceAll(/\\./g, (sequence) => Object.keys(ESCAPES).find((special) => ESCAPES[special] === sequence));

export function stompFrame(command, headers = {}, body = "", escaped = command !== "CONNECT") {
  const lines = Object.entries(headers).map((pair) => `${(escaped ? pair.map(escape) : pair).join(":")}\n`);
  return Buffer.concat([Buffer.from(`${command}\n${lines.join("")}\n`), Buffer.from(body), Buffer.of(0)]);
}

/** A plain client that shares no code with the broker. `frames` holds what has arrived and `next` has not taken. */
export function stompSocket(port, socket = connect({ port, host: "127.0.0.1", noDelay: true })) {
  let pending = Buffer.alloc(0);
  let receipts = 0;
  const client = {
    socket,
    frames: [],
    heartbeats: 0,
    closed: false,
    escaped: true,
    write: (command, headers, body) =>
      socket.write(stompFrame(command, headers, body, client.escaped && command !== "CONNECT")),
    async next(command = "MESSAGE", matches = () => true) {
      const wanted = (frame) => frame.command === command && matches(frame);
      await until(() => client.closed || client.frames.some(wanted), `a ${command} frame`);
      if (!client.frames.some(wanted))
        throw new Error(
          client.frames.find((frame) => frame.command === "ERROR")?.text ?? `Closed before a ${command} frame`,
        );
      return client.frames.splice(client.frames.findIndex(wanted), 1)[0];
    },
    async take(count) {
      const messages = [];
      while (messages.length < count) messages.push(await client.next());
      return messages;
    },
    /** Resolves at the frame's receipt. */
    request(command, headers, body) {
      const receipt = `r${receipts++}`;
      client.write(command, { ...headers, receipt }, body);
      return client.next("RECEIPT", (frame) => frame.headers["receipt-id"] === receipt);
    },
    /** The error that the connection ends with. */
    async failure() {
      const frame = await client.next("ERROR");
      await until(() => client.closed, "the connection to close");
      return frame;
    },
    end: () => client.request("DISCONNECT"),
  };
  socket
    .on("error", () => undefined)
    .on("close", () => {
      client.closed = true;
    })
    .on("data", (chunk) => {
      for (pending = Buffer.concat([pending, chunk]); ;) {
        for (; pending[0] === 10; pending = pending.subarray(1)) client.heartbeats++;
        const headEnd = pending.indexOf("\n\n");
        if (headEnd < 0) return;
        const [command, ...lines] = pending.toString("utf8", 0, headEnd).split("\n");
        const pairs = lines.map((line) => [line.slice(0, line.indexOf(":")), line.slice(line.indexOf(":") + 1)]);
        const headers = Object.fromEntries(
          pairs.map((pair) => (client.escaped && command !== "CONNECTED" ? pair.map(unescape) : pair)).reverse(),
        );
        const end = pending.indexOf(0, headEnd + 2 + Number(headers["content-length"] ?? 0));
        if (end < 0) return;
        const body = pending.subarray(headEnd + 2, end);
        const frame = { command, headers, body, text: body.toString() };
        pending = pending.subarray(end + 1);
        if (!client.onFrame?.(frame)) client.frames.push(frame);
      }
    });
  return client;
}

export async function stompClient(port, headers = {}, socket) {
  const client = stompSocket(port, socket);
  client.write("CONNECT", { "accept-version": "1.2", host: "localhost", ...headers });
  client.connected = (await client.next("CONNECTED")).headers;
  client.escaped = client.connected.version !== "1.0";
  return client;
}
