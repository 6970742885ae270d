// The two ways in which SQS's clients write a request and read its answer.
import type { IncomingMessage } from "node:http";
import { messageOf } from "caravanserai/internal";
import { fault } from "./faults.ts";
import { errorXml, readQuery, resultXml } from "./query.ts";

export interface WireProtocol {
  readonly contentType: string;
  read(request: IncomingMessage, body: string): { action: string; fields: unknown };
  result(action: string, result: object, requestId: string): string;
  error(described: Readonly<Record<"name" | "code" | "message" | "culprit", string>>, requestId: string): string;
}

const JSON_PROTOCOL: WireProtocol = {
  contentType: "application/x-amz-json-1.0",
  read({ headers }, body) {
    const action = String(headers["x-amz-target"]).replace(/^AmazonSQS\./, "");
    try {
      return { action, fields: JSON.parse(body || "{}") };
    } catch (error) {
      throw fault("InvalidParameterValue", `The request is not JSON: ${messageOf(error)}`);
    }
  },
  result: (_action, result) => JSON.stringify(result),
  error: ({ name, message }) => JSON.stringify({ __type: `com.amazonaws.sqs#${name}`, message }),
};

const QUERY_PROTOCOL: WireProtocol = {
  contentType: "text/xml; charset=utf-8",
  read({ method, url, headers }, body) {
    // The connector turns a web page's POST away by its origin, but a GET for an image has none.
    if (method !== "POST" && !headers.authorization?.startsWith("AWS4-"))
      throw fault("MissingAuthenticationToken", "A GET must be signed in its Authorization header.");
    const [path] = url!.split("?", 1) as [string];
    return readQuery(`${url!.slice(path.length + 1)}&${body}`, path);
  },
  result: resultXml,
  error: ({ culprit, code, message }, requestId) => errorXml(culprit, code, message, requestId),
};

export function protocolOf({ method, headers }: IncomingMessage): WireProtocol {
  return method === "POST" && headers["x-amz-target"] !== undefined ? JSON_PROTOCOL : QUERY_PROTOCOL;
}
