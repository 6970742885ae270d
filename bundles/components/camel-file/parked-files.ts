// The parked files of all folders, for the parked list. The folders hold the truth; the journal remembers it as last
// seen, so that they are listed while their route is stopped or their server is down.
import { Problem, type BundleContext, type Scope } from "caravanserai";
import { engineState, type StepState } from "caravanserai/camel-core";
import { ParkedSource, type ParkedContent, type ParkedItem } from "caravanserai/delivery";
import { local } from "./local.ts";
import { Parking, type ParkedFile } from "./parking.ts";
import type { Store } from "./store.ts";

interface Remembered {
  readonly file: ParkedFile;
  readonly prefix: string;
  readonly root: string;
}

/** An endpoint that is reading a folder. */
interface Reader {
  readonly parking: Parking;
  readonly showCount: (count: number) => void;
}

let context: BundleContext;
const readers = new Set<Reader>();
/** The stores of the endpoints that run. */
const stores = new Set<{ readonly store: Store }>();
/** By the folder's label. */
const counts = new Map<string, number>();

function remembered(): StepState<Remembered>["map"] {
  return engineState<Remembered>(context, "parked-files/1").map;
}

function showCount(label: string, count: number): void {
  counts.set(label, count);
  for (const reader of readers) if (reader.parking.label === label) reader.showCount(count);
}

function remember({ store, root }: Parking, file: ParkedFile): void {
  remembered().set(file.id, { file, prefix: store.prefix, root });
}

/** Brings what is remembered of a folder in line with the folder. */
async function refresh(parking: Parking): Promise<void> {
  const map = remembered();
  const before = new Map<string, ParkedFile>();
  for (const [id, { file, prefix, root }] of map.entries()) if (prefix + root === parking.label) before.set(id, file);
  const countBefore = counts.get(parking.label) ?? 0;
  const files = await parking.list((id) => before.get(id));
  for (const file of files) if (!before.delete(file.id)) remember(parking, file);
  for (const id of before.keys()) map.delete(id);
  // Files that were parked during the listing may be missing from it.
  if ((counts.get(parking.label) ?? 0) === countBefore) showCount(parking.label, files.length);
}

/** A local folder needs no route to be reached. */
function parkingOf({ prefix, root }: Remembered): Parking | undefined {
  if (prefix === "") return new Parking(local, root);
  const running = [...stores].find(({ store }) => store.prefix === prefix);
  return running && new Parking(running.store, root);
}

function requireParking(entry: Remembered): Parking {
  const parking = parkingOf(entry);
  if (parking) return parking;
  const message = `${entry.file.name} stays parked, since no running route is connected to ${entry.prefix}.`;
  throw new Problem("PARKED_NOT_REPLAYED", { message, hint: `Start the route ${entry.file.route}.` });
}

/** Lets parked files be reached through an endpoint's connection, even before its first scan. */
export function lendStore(scope: Scope, store: Store): void {
  const lent = { store };
  stores.add(lent);
  scope.own("store for parked files", () => stores.delete(lent));
}

export async function watchParking(scope: Scope, reader: Reader): Promise<void> {
  if (scope.closed) return;
  readers.add(reader);
  scope.own(`parked files of ${reader.parking.label}`, () => readers.delete(reader));
  await refresh(reader.parking).catch(() => undefined);
}

/** Costs the same however many are parked already. */
export function noteParked(parking: Parking, file: ParkedFile): void {
  remember(parking, file);
  showCount(parking.label, (counts.get(parking.label) ?? 0) + 1);
}

async function act(action: "replay" | "discard", ids: readonly string[]): Promise<void> {
  const map = remembered();
  const failures: unknown[] = [];
  for (const id of ids) {
    const entry = map.get(id)!;
    try {
      const parking = requireParking(entry);
      await parking[action](entry.file);
      map.delete(id);
      showCount(parking.label, Math.max(0, (counts.get(parking.label) ?? 0) - 1));
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
}

export function registerParkedFiles(ctx: BundleContext): void {
  context = ctx;
  ctx.services.register(ParkedSource, parkedFiles);
}

const parkedFiles: ParkedSource = {
  kind: "file",
  async *list(): AsyncIterable<ParkedItem> {
    const folders = new Map([...readers].map(({ parking }) => [parking.label, parking]));
    for (const [, entry] of remembered().entries()) {
      if (entry.prefix === "" && !folders.has(entry.root)) folders.set(entry.root, parkingOf(entry)!);
    }
    await Promise.allSettled([...folders.values()].map(refresh));
    for (const [id, { file, prefix, root }] of remembered().entries()) {
      const { name, route, attempts: tries, reason: cause, location } = file;
      yield { id, name, origin: prefix + root, route, cause, tries, parkedAt: Date.parse(file.parkedAt), location };
    }
  },
  async content(id): Promise<ParkedContent> {
    const entry = remembered().get(id)!;
    const read = await parkingOf(entry)
      ?.read(entry.file)
      .catch(() => undefined);
    const fixed = `It is too long, not UTF-8 text, or out of reach. Edit ${entry.file.location} itself, then replay it.`;
    return { body: read?.text, fixed: read?.isWhole ? undefined : fixed };
  },
  async replayMended(id, { body }) {
    const entry = remembered().get(id)!;
    if (body !== undefined) await requireParking(entry).rewrite(entry.file, body as string);
    await act("replay", [id]);
  },
  replay: (ids) => act("replay", ids),
  discard: (ids) => act("discard", ids),
};
