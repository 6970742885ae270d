import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { median } from "../support/median.ts";
import { orderText } from "./traffic.ts";

/** How much each gauge may grow from the first third of the last stretch to its last third. */
const GROWTH = { heap: 3, external: 3, resident: 25, descriptors: 4, handles: 6 };
const FEWEST_SAMPLES = 60;

const listed = (what, items) =>
  items.length === 0 ? [] : [`${items.length} ${what}: ${items.slice(0, 5).join("; ")}`];

/** Sets the clients' books against the table, the queues and the folders. */
export async function audit({ home, postgres, traffic }) {
  const rows = await postgres.query(
    "select id, min(digest) as digest, count(*)::int as copies from orders group by id",
  );
  const stored = new Set(rows.map(({ id }) => id));
  const intact = ({ id, digest }) =>
    traffic.sent.has(id) && digest === createHash("md5").update(orderText(id)).digest("hex");
  const queues = JSON.parse(await home.exec("activemq:queues --json"));
  const files = [home.inbox, home.outbox].flatMap((folder) => readdirSync(folder, { recursive: true }));
  return {
    figures: {
      sent: traffic.sent.size,
      accepted: traffic.accepted.size,
      rows: rows.length,
      delivered: traffic.received.size,
      ...Object.fromEntries(Object.entries(traffic.repeats).map(([way, count]) => [`again by ${way}`, count])),
    },
    faults: [
      ...listed(
        "accepted orders have no row",
        [...traffic.accepted].filter((id) => !stored.has(id)),
      ),
      ...listed(
        "orders have several rows",
        rows.filter(({ copies }) => copies > 1).map(({ id }) => id),
      ),
      ...listed(
        "rows differ from what was sent",
        rows.filter((row) => !intact(row)).map(({ id }) => id),
      ),
      ...listed(
        "stored orders were never delivered",
        [...stored].filter((id) => !traffic.received.has(id)),
      ),
      ...listed(
        "delivered orders have no row",
        [...traffic.received].filter((id) => !stored.has(id)),
      ),
      ...listed("deliveries differ from what was sent", traffic.damaged),
      ...listed("failures reached a client without an outage", traffic.unexcused),
      ...listed(
        "queues are not empty",
        queues.filter(({ depth }) => depth !== 0).map(({ name, depth }) => `${name} ${depth}`),
      ),
      ...listed(
        "files are left",
        files.filter((name) => !/^\.(arriving|.*\.tmp)$/.test(name)),
      ),
    ],
  };
}

/**
 * Compares medians, after the first quarter of the samples, in which code is still being loaded and compiled. A short
 * run is not judged.
 */
export function flatness(samples) {
  const warm = samples.slice(samples.length >> 2);
  const third = Math.ceil(warm.length / 3);
  const parts = [warm.slice(0, third), warm.slice(third, -third), warm.slice(-third)];
  const gaugesOf = (owner) =>
    Object.entries(GROWTH).map(([name, allowed]) => {
      const [early, middle, late] = parts.map((part) =>
        median(part.map((sample) => Number(sample[owner][name].toFixed(1)))),
      );
      return { gauge: `${owner} ${name}`, early, middle, late, allowed };
    });
  const gauges = ["main", "worker"].flatMap(gaugesOf);
  const judged = samples.length >= FEWEST_SAMPLES;
  return {
    gauges,
    judged,
    faults: listed(
      "gauges grew",
      gauges.filter(({ early, late, allowed }) => judged && late - early > allowed).map(({ gauge }) => gauge),
    ),
  };
}
