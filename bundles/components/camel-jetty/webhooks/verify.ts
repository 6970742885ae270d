// Checks a webhook's signature over the bytes that were sent, before any of them is read as a message.
import { createHash, createHmac, timingSafeEqual } from "node:crypto";
import type { Awaitable, Inlet } from "caravanserai/camel-core";
import { HttpRefusal, type HttpCall } from "caravanserai/http-server";
import { flowClock } from "caravanserai/internal";
import { Deliveries } from "./deliveries.ts";
import { formOf, type Claim, type Form } from "./forms.ts";
import type { WebhookValues } from "./options.ts";

const NO_BODY = Buffer.alloc(0);

function sign({ algorithm, signed }: Form, secret: string, { timestamp = "", id = "" }: Claim, body: Buffer): Buffer {
  const values = new Map<string, string | Buffer>(
    Object.entries({ "{timestamp}": timestamp, "{id}": id, "{body}": body }),
  );
  const hmac = createHmac(algorithm, secret);
  for (const part of signed.split(/(\{\w+\})/)) hmac.update(values.get(part) ?? part);
  return hmac.digest();
}

/** Throws a refusal, answers a repeated delivery itself, or routes the call. */
type Check = (call: HttpCall, route: () => Awaitable<void>) => Awaitable<void>;

export function webhookCheck(values: WebhookValues, inlet: Inlet): Check | undefined {
  const form = formOf(values);
  if (!form) return undefined;
  const secrets = [values.webhookSecret!, ...(values.webhookPreviousSecret ? [values.webhookPreviousSecret] : [])];
  const windowMs = values.webhookReplayWindow;
  const isTimed = form.signed.includes("{timestamp}");
  const deliveries = new Deliveries(inlet);
  const told = new Set<string>();
  const refusal = (reason: string, status = 401): HttpRefusal => {
    // Anyone can cause these, so each is a warning only once.
    inlet.log[told.has(reason) ? "debug" : "warn"]("Route %s has refused a webhook: %s", inlet.routeId, reason);
    told.add(reason);
    return new HttpRefusal(status, reason);
  };
  return ({ request: { headers }, response, body = NO_BODY }, route) => {
    if ((headers["content-encoding"] ?? "identity") !== "identity")
      throw refusal("A signed body must not be compressed.", 415);
    const claim = form.read(headers);
    if (claim.signatures.length === 0) throw refusal(`The header ${form.header} holds no signature.`);
    if (isTimed && !/^\d{1,12}$/.test(claim.timestamp ?? ""))
      throw refusal("The signed time is missing, or is not in seconds.");
    const expected = secrets.map((secret) => sign(form, secret, claim, body));
    const isRight = (offered: Buffer): boolean =>
      expected.some((right) => right.length === offered.length && timingSafeEqual(right, offered));
    if (!claim.signatures.some((signature) => isRight(Buffer.from(signature, form.encoding))))
      throw refusal("The signature does not fit the body and the secret.");
    const sentAt = isTimed ? Number(claim.timestamp) * 1000 : flowClock.now();
    if (Math.abs(flowClock.now() - sentAt) > windowMs) throw refusal("The signed time is outside the replay window.");
    // With neither a time nor an id, two events with the same body cannot be told from one that came twice.
    if (!isTimed && claim.id === undefined) return route();
    // Where the time is signed, an id that is not must not make a copy look new.
    const key = createHash("sha256")
      .update(expected[0]!)
      .update(isTimed ? "" : claim.id!)
      .digest("base64");
    return deliveries.admit(key, sentAt + windowMs + 1, response, route);
  };
}
