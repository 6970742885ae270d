import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { isProblem } from "caravanserai";
import { budget } from "caravanserai/internal";
import { actingAs, type Peer } from "caravanserai/broker-connectors";
import type { Action, Service } from "./call.ts";
import { describeFault, fault } from "./faults.ts";
import { Input } from "./input.ts";
import { messageActions } from "./message-actions.ts";
import { protocolOf, type WireProtocol } from "./protocols.ts";
import { queueActions } from "./queue-actions.ts";
import { credentialsOf } from "./signature.ts";

/** Room for 1 MiB of messages whose every character is escaped. */
const LARGEST_REQUEST = 8 << 20;
const SMALL_REQUEST = 64 << 10;
const account = budget.account("broker");
const ACTIONS = new Map<string, Action>(Object.entries({ ...queueActions, ...messageActions }));

/** A large body stays unread until the memory budget has room, and counts until it is answered. */
async function reserve(request: IncomingMessage, response: ServerResponse, limit: number): Promise<void> {
  const bytes = Number(request.headers["content-length"] ?? limit);
  if (bytes <= SMALL_REQUEST || bytes > limit) return;
  await account.acquire(bytes);
  if (!response.closed) {
    response.once("close", () => account.release(bytes));
    return;
  }
  account.release(bytes);
  throw fault("InvalidParameterValue", "The request was cut off.");
}

function readBody(request: IncomingMessage, limit: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const refuse = (): void => reject(fault("RequestEntityTooLarge", `A request may have ${limit} bytes.`));
    if (Number(request.headers["content-length"]) > limit) return refuse();
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > limit) refuse();
      else chunks.push(chunk);
    });
    request.on("end", () => resolve(Buffer.concat(chunks)));
    request.on("error", () => reject(fault("InvalidParameterValue", "The request was cut off.")));
  });
}

async function perform(
  service: Service,
  protocol: WireProtocol,
  request: IncomingMessage,
  response: ServerResponse,
  peer: Peer,
): Promise<{ name: string; result: object }> {
  const { host, authorization } = request.headers;
  const limit = Math.min(peer.maxFrameSize, LARGEST_REQUEST);
  await reserve(request, response, limit);
  const body = await readBody(request, limit);
  const identity = await peer.admit(credentialsOf(request, body));
  if (!isUtf8(body)) throw fault("InvalidParameterValue", "The request is not valid UTF-8.");
  const { action: name, fields } = protocol.read(request, body.toString());
  const action = ACTIONS.get(name);
  if (!action) throw fault("UnsupportedOperation", `This broker does not have the action ${name.slice(0, 200)}.`);
  const result = await action({
    ...service,
    input: new Input(fields, "A request"),
    acting: actingAs(identity, peer),
    origin: `${"encrypted" in request.socket ? "https" : "http"}://${host}`,
    region: authorization?.split("/")[2] || "us-east-1",
    response,
  });
  return { name, result };
}

export async function serve(
  service: Service,
  request: IncomingMessage,
  response: ServerResponse,
  peer: Peer,
): Promise<void> {
  const protocol = protocolOf(request);
  const requestId = randomUUID();
  const answer = (status: number, body: string, headers: Record<string, string> = {}): void => {
    const common = {
      "content-type": protocol.contentType,
      "content-length": Buffer.byteLength(body),
      "x-amzn-requestid": requestId,
    };
    response.writeHead(status, { ...common, ...headers }).end(body);
  };
  try {
    const { name, result } = await perform(service, protocol, request, response, peer);
    answer(200, protocol.result(name, result, requestId));
  } catch (error) {
    const described = describeFault(error);
    const { status, code, message } = described;
    if (!isProblem(error)) service.log.error(error, "An SQS request from %s failed", peer.remote);
    else if (error.code === "SIGN_IN_REFUSED")
      service.log.warn("An SQS request from %s was refused: %s", peer.remote, message);
    const culprit = status < 500 ? "Sender" : "Receiver";
    const headers = {
      "x-amzn-query-error": `${code};${culprit}`,
      ...(request.complete ? {} : { connection: "close" }),
    };
    answer(status, protocol.error({ ...described, culprit }, requestId), headers);
  }
}
