import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { isProblem } from "caravanserai";
import { budget, messageOf } from "caravanserai/internal";
import { actingAs, type Peer } from "caravanserai/broker-connectors";
import type { Action, Service } from "./call.ts";
import { describeFault, fault } from "./faults.ts";
import { Input } from "./input.ts";
import { messageActions } from "./message-actions.ts";
import { queueActions } from "./queue-actions.ts";
import { credentialsOf } from "./signature.ts";

/** Room for 1 MiB of messages whose every character is escaped. */
const LARGEST_REQUEST = 8 << 20;
const SMALL_REQUEST = 64 << 10;
const account = budget.account("broker");
const ACTIONS = new Map<string, Action>(
  Object.entries({ ...queueActions, ...messageActions }).map(([name, action]) => [`AmazonSQS.${name}`, action]),
);
const QUERY_PROTOCOL =
  "<ErrorResponse><Error><Type>Sender</Type><Code>InvalidAction</Code>" +
  "<Message>This broker speaks the JSON protocol of SQS. Use an AWS SDK of November 2023 or later.</Message></Error></ErrorResponse>";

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

function parse(body: Buffer): unknown {
  if (!isUtf8(body)) throw fault("InvalidParameterValue", "The request is not valid UTF-8.");
  try {
    return JSON.parse(body.toString() || "{}");
  } catch (error) {
    throw fault("InvalidParameterValue", `The request is not JSON: ${messageOf(error)}`);
  }
}

async function perform(
  service: Service,
  request: IncomingMessage,
  response: ServerResponse,
  peer: Peer,
): Promise<object> {
  const { host, authorization, "x-amz-target": target } = request.headers;
  const limit = Math.min(peer.maxFrameSize, LARGEST_REQUEST);
  await reserve(request, response, limit);
  const body = await readBody(request, limit);
  const identity = await peer.admit(credentialsOf(request, body));
  const action = ACTIONS.get(String(target));
  if (!action) throw fault("UnsupportedOperation", `This broker does not have the action ${String(target)}.`);
  return action({
    ...service,
    input: new Input(parse(body), "A request"),
    acting: actingAs(identity, peer),
    origin: `${"encrypted" in request.socket ? "https" : "http"}://${host}`,
    region: authorization?.split("/")[2] || "us-east-1",
    response,
  });
}

function answer(response: ServerResponse, status: number, result: object, headers: Record<string, string> = {}): void {
  const body = JSON.stringify(result);
  const common = {
    "content-type": "application/x-amz-json-1.0",
    "content-length": Buffer.byteLength(body),
    "x-amzn-requestid": randomUUID(),
  };
  response.writeHead(status, { ...common, ...headers }).end(body);
}

export async function serve(
  service: Service,
  request: IncomingMessage,
  response: ServerResponse,
  peer: Peer,
): Promise<void> {
  if (request.method !== "POST" || request.headers["x-amz-target"] === undefined) {
    response.writeHead(400, { "content-type": "text/xml", connection: "close" }).end(QUERY_PROTOCOL);
    return;
  }
  try {
    answer(response, 200, await perform(service, request, response, peer));
  } catch (error) {
    const { name, status, code, message } = describeFault(error);
    if (!isProblem(error)) service.log.error(error, "An SQS request from %s failed", peer.remote);
    else if (error.code === "SIGN_IN_REFUSED")
      service.log.warn("An SQS request from %s was refused: %s", peer.remote, message);
    const headers = {
      "x-amzn-query-error": `${code};${status < 500 ? "Sender" : "Receiver"}`,
      ...(request.complete ? {} : { connection: "close" }),
    };
    answer(response, status, { __type: `com.amazonaws.sqs#${name}`, message }, headers);
  }
}
