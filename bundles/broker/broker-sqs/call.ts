import type { ServerResponse } from "node:http";
import type { Logger } from "caravanserai";
import { queue, type Broker, type DestinationInfo, type Right } from "caravanserai/activemq-broker";
import type { Acting } from "caravanserai/broker-connectors";
import type { Deduplication } from "./deduplication.ts";
import { fault } from "./faults.ts";
import type { Input } from "./input.ts";
import type { Receivers } from "./receivers.ts";

const ACCOUNT = "000000000000";

export interface Service {
  readonly broker: Broker;
  readonly log: Logger;
  readonly receivers: Receivers;
  readonly deduplication: Deduplication;
}

/** One request of a client that was let in. */
export interface Call extends Service {
  readonly input: Input;
  readonly acting: Acting;
  /** Scheme, host and port, as the client wrote them. */
  readonly origin: string;
  readonly region: string;
  readonly response: ServerResponse;
}

export type Action = (call: Call) => object | Promise<object>;

export const urlOf = ({ origin }: Call, name: string): string => `${origin}/${ACCOUNT}/${encodeURIComponent(name)}`;
export const arnOf = ({ region }: Call, name: string): string => `arn:aws:sqs:${region}:${ACCOUNT}:${name}`;
export const nameInArn = (arn: string): string => arn.replace(/^arn:(?:[^:]*:){4}/, "");

/** `create` stands for any right. */
export function demand({ acting }: Call, right: Right, name: string): void {
  if (acting.authorise(right, queue(name))) return;
  throw fault(
    "AccessDenied",
    `The user "${acting.user}" has no ${right === "create" ? "" : `${right} `}right to the queue ${name}.`,
  );
}

export function existingQueue(call: Call, right: Right, name: string): DestinationInfo {
  demand(call, right, name);
  const info = call.broker.admin.destination(queue(name));
  if (!info) throw fault("QueueDoesNotExist", `The queue ${name} does not exist.`);
  return info;
}

/** Only the last part of a queue's URL counts. */
export function addressedQueue(call: Call, right: Right): DestinationInfo {
  const last = call.input.required("QueueUrl").split("/").findLast(Boolean) ?? "";
  return existingQueue(call, right, new URLSearchParams(`name=${last}`).get("name")!);
}
