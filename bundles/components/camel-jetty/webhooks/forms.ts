// How senders sign their webhooks: where the signature stands, and what it covers.
import type { IncomingHttpHeaders } from "node:http";
import { Problem } from "caravanserai";
import { splitList } from "caravanserai/internal";
import type { WebhookValues } from "./options.ts";

/** What a request says of itself. */
export interface Claim {
  /** One must be right. A sender who is changing its secret gives several. */
  readonly signatures: readonly string[];
  readonly timestamp?: string | undefined;
  readonly id?: string | undefined;
}

export interface Form {
  readonly header: string;
  readonly algorithm: string;
  readonly encoding: "hex" | "base64";
  /** What is signed, with `{body}`, and perhaps `{timestamp}` and `{id}`. */
  readonly signed: string;
  read(headers: IncomingHttpHeaders): Claim;
}

interface Layout extends Partial<Omit<Form, "read">> {
  readonly header: string;
  readonly prefix?: string | undefined;
  readonly timestampHeader?: string | undefined;
  readonly idHeader?: string | undefined;
}

const OF_HMAC = [
  "webhookHeader",
  "webhookPrefix",
  "webhookAlgorithm",
  "webhookEncoding",
  "webhookTimestampHeader",
  "webhookIdHeader",
  "webhookSigned",
] as const;

function valueOf(headers: IncomingHttpHeaders, name: string | undefined): string | undefined {
  return name === undefined ? undefined : headers[name.toLowerCase()]?.toString();
}

function after(prefix: string, items: readonly string[]): string[] {
  return items.filter((item) => item.startsWith(prefix)).map((item) => item.slice(prefix.length));
}

function formOfLayout({ header, prefix = "", timestampHeader, idHeader, algorithm, encoding, signed }: Layout): Form {
  return {
    header,
    algorithm: algorithm ?? "sha256",
    encoding: encoding ?? "hex",
    signed: signed ?? (timestampHeader === undefined ? "{body}" : "{timestamp}.{body}"),
    read: (headers) => ({
      signatures: after(prefix, valueOf(headers, header)?.split(/,? +/) ?? []),
      timestamp: valueOf(headers, timestampHeader),
      id: valueOf(headers, idHeader),
    }),
  };
}

const KNOWN: Readonly<Record<string, Form>> = {
  github: formOfLayout({ header: "X-Hub-Signature-256", prefix: "sha256=", idHeader: "X-GitHub-Delivery" }),
  shopify: formOfLayout({ header: "X-Shopify-Hmac-Sha256", encoding: "base64", idHeader: "X-Shopify-Webhook-Id" }),
  stripe: {
    ...formOfLayout({ header: "Stripe-Signature", signed: "{timestamp}.{body}" }),
    read(headers) {
      const items = splitList(valueOf(headers, "Stripe-Signature"));
      return { signatures: after("v1=", items), timestamp: after("t=", items)[0] };
    },
  },
};

// A placeholder that came out empty must not leave the door open.
function findMistake(values: WebhookValues): string | undefined {
  const { webhook, webhookSecret, webhookPreviousSecret, webhookSigned: signed, webhookTimestampHeader } = values;
  const ofHmac = OF_HMAC.find((name) => values[name] !== undefined);
  if (webhook === undefined) return 'A signed webhook needs "webhook", which names its form.';
  if (!webhookSecret?.trim()) return 'A signed webhook needs a "webhookSecret" that is not empty.';
  if (webhookPreviousSecret !== undefined && /^\s+$/.test(webhookPreviousSecret))
    return '"webhookPreviousSecret" is blank.';
  if (values.webhookReplayWindow <= 0) return '"webhookReplayWindow" must be more than 0.';
  if (webhook !== "hmac") return ofHmac && `"${ofHmac}" goes with webhook=hmac only: ${webhook}'s form is fixed.`;
  if (!values.webhookHeader) return 'webhook=hmac needs "webhookHeader".';
  if (signed === undefined) return undefined;
  if (!signed.includes("{body}")) return '"webhookSigned" must hold {body}.';
  if (signed.includes("{timestamp}") !== (webhookTimestampHeader !== undefined))
    return '{timestamp} in "webhookSigned" and "webhookTimestampHeader" go together.';
  return signed.includes("{id}") && !values.webhookIdHeader
    ? '{id} in "webhookSigned" needs "webhookIdHeader".'
    : undefined;
}

/** Nothing for an endpoint that asks for no signature. */
export function formOf(values: WebhookValues): Form | undefined {
  const names = ["webhook", "webhookSecret", "webhookPreviousSecret", ...OF_HMAC] as const;
  if (names.every((name) => values[name] === undefined)) return undefined;
  const mistake = findMistake(values);
  if (mistake) throw new Problem("OPTION_INVALID", { message: mistake });
  return (
    KNOWN[values.webhook!] ??
    formOfLayout({
      header: values.webhookHeader!,
      prefix: values.webhookPrefix,
      algorithm: values.webhookAlgorithm,
      encoding: values.webhookEncoding,
      timestampHeader: values.webhookTimestampHeader,
      idHeader: values.webhookIdHeader,
      signed: values.webhookSigned,
    })
  );
}
