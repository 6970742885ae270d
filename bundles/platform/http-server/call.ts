import type { IncomingMessage, ServerResponse } from "node:http";
import type { HttpCall } from "./api.ts";
import { splitTarget, WHOLE_PATH } from "./paths.ts";
import { hasBody } from "./reply.ts";
import type { Reservation } from "./reservation.ts";

/** A request on its way from the listener to a handler. */
export class Call implements HttpCall {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly path: string;
  readonly query: string;
  params = WHOLE_PATH.params;
  rest = "";
  body: Buffer | undefined;
  /** It has a body that is still to be read. */
  unread: boolean;
  /** The caller sends the body only after "100 Continue". */
  readonly expectsContinue: boolean;
  /** It has been let in once, or has waited for a redeploy. Overload does not refuse it any more. */
  admitted = false;
  /** When it joined its mount's queue. */
  enteredAt = 0;
  /** Its handler has it, and that ends its reservation. */
  served = false;
  memory: Reservation | undefined;

  /** Throws for a malformed target. */
  constructor(request: IncomingMessage, response: ServerResponse, expectsContinue: boolean) {
    const [path, query] = splitTarget(request.url!);
    this.request = request;
    this.response = response;
    this.path = path;
    this.query = query;
    this.unread = hasBody(request.headers);
    this.expectsContinue = expectsContinue;
  }
}
