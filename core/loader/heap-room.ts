// V8 counts buffers against the limit of the old generation, and leaves a small heap only a few megabytes below that
// limit. A stream of large bodies then causes a full collection for every few dozen of them, which takes more time than
// the work does. With enough room they die in the young generation's cheap collections.
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { clock } from "../internal/clock.ts";

/** Twice the buffers after which V8 collects the young generation. */
const ROOM_BYTES = 64 << 20;
/** V8 itself never lets a heap grow by more. */
const MOST_PERCENT = 300;
const V8_DECIDES = 0;
const FREQUENT_MS = 500;
const RARE_MS = 30_000;

let lastCollection = -Infinity;
let widened = false;

function growthPercent(): number {
  const heap = getHeapStatistics().used_heap_size;
  return heap > ROOM_BYTES ? V8_DECIDES : Math.min(MOST_PERCENT, Math.round((100 * ROOM_BYTES) / heap));
}

function afterFullCollection(): void {
  const now = clock.monotonic();
  const quiet = now - lastCollection;
  const wasWidened = widened;
  lastCollection = now;
  widened = quiet < (wasWidened ? RARE_MS : FREQUENT_MS);
  if (widened || wasWidened) setFlagsFromString(`--heap-growing-percent=${widened ? growthPercent() : V8_DECIDES}`);
  giveHeapRoomWhenBusy();
}

/** Only a full collection finalises an object. */
const collections = new FinalizationRegistry(afterFullCollection);

/** Trades memory for time only while full collections come in quick succession. */
export function giveHeapRoomWhenBusy(): void {
  collections.register({}, undefined);
}
