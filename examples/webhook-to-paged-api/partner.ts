// Stands in for the partner: its token endpoint, its API, and the sender of its webhooks.
import { createHmac, randomUUID } from "node:crypto";
import { from } from "caravanserai/routes";

const SECRET = process.env.SHARED_SECRET ?? "";
const PARTNER = `jetty:http://127.0.0.1:${process.env.PARTNER_PORT ?? 8081}`;
const PAGE_SIZE = 3;
const TOKEN = randomUUID();
const SHIPMENTS = [1, 2, 3, 4, 5, 6, 7].map((n) => ({ id: `S-${n}`, state: n % 2 === 1 ? "delivered" : "under way" }));

function pageAt(start: number): object {
  const end = start + PAGE_SIZE;
  return { shipments: SHIPMENTS.slice(start, end), next: end < SHIPMENTS.length ? String(end) : null };
}

export const routes = [
  from(`${PARTNER}/token?authUsername=shop&authPassword=RAW(${encodeURIComponent(SECRET)})`).setBody(() => ({
    access_token: TOKEN,
    token_type: "Bearer",
    expires_in: 3600,
  })),

  from(`${PARTNER}/shipments?apiKeyHeader=Authorization&apiKey=RAW(Bearer ${TOKEN})`).setBody((x) =>
    pageAt(Number(x.headers.get("cursor") ?? 0)),
  ),

  from("timer:announce?delay=1s&repeatCount=1")
    .setBody('{"customer": "C-7"}')
    .setHeader("X-Hub-Signature-256", (x) => `sha256=${createHmac("sha256", SECRET).update(x.bytes()).digest("hex")}`)
    .to(`http://127.0.0.1:${process.env.PORT ?? 8080}/hooks/partner`),
];
