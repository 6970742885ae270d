import { choice, duration, text, type Values } from "caravanserai";

export const webhookOptions = {
  webhook: choice(["github", "stripe", "shopify", "hmac"], {
    doc: "Callers must sign each request in this form. hmac takes its form from the options below.",
  }),
  webhookSecret: text({ doc: "The secret that the sender signs with.", secret: true }),
  webhookPreviousSecret: text({ doc: "A secret that is accepted too, while the sender changes over.", secret: true }),
  webhookReplayWindow: duration({
    doc: "A signed time may be this far off, and a delivery that comes again within it is not routed again.",
    default: "5m",
  }),
  webhookHeader: text({ doc: "With hmac, the header that holds the signature." }),
  webhookPrefix: text({ doc: "With hmac, what stands before the signature, such as sha256=." }),
  webhookAlgorithm: choice(["sha256", "sha512", "sha1"], { doc: "With hmac, the hash; sha256 by default." }),
  webhookEncoding: choice(["hex", "base64"], { doc: "With hmac, how the signature is written; hex by default." }),
  webhookTimestampHeader: text({ doc: "With hmac, the header that holds the signed time, in seconds since 1970." }),
  webhookIdHeader: text({ doc: "With hmac, the header that tells one delivery from another." }),
  webhookSigned: text({
    doc: "With hmac, what is signed, such as v0:{timestamp}:{body}. By default {body}, or {timestamp}.{body}. It may hold {id}.",
  }),
};

export type WebhookValues = Values<typeof webhookOptions>;
