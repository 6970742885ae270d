// A quick estimate of the memory that a message takes, for the budget of bytes.

/** An exchange with its headers, its unit of work and the promises that wait for it. */
const MESSAGE_BYTES = 2048;
const VALUE_BYTES = 16;
/** So many items of a collection are looked at, and stand for the rest. */
const SAMPLED_ITEMS = 16;
/** The most objects that are looked into in one body. */
const MOST_VISITED = 512;

function weighItems(items: Iterable<unknown>, count: number, seen: Set<object>): number {
  let bytes = 0;
  let sampled = 0;
  for (const item of items) {
    bytes += weighValue(item, seen);
    sampled++;
    if (sampled === SAMPLED_ITEMS) break;
  }
  return sampled === 0 ? 0 : (bytes / sampled) * count;
}

function weighContent(value: object, seen: Set<object>): number {
  if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return value.byteLength;
  if (value instanceof Blob) return value.size;
  if (seen.size > MOST_VISITED) return 0;
  if (Array.isArray(value)) return weighItems(value, value.length, seen);
  if (value instanceof Map || value instanceof Set) return weighItems(value.values(), value.size, seen);
  // The fields of an object differ too much for some to stand for the others.
  let bytes = 0;
  for (const field of Object.values(value)) bytes += weighValue(field, seen);
  return bytes;
}

function weighValue(value: unknown, seen: Set<object>): number {
  if (typeof value === "string") return VALUE_BYTES + value.length;
  if (typeof value !== "object" || value === null || seen.has(value)) return VALUE_BYTES;
  seen.add(value);
  return VALUE_BYTES + weighContent(value, seen);
}

/** The bytes to count for a message with this body. Content that is still on disk counts for nothing. */
export function weigh(body: unknown): number {
  if (typeof body === "string" || body instanceof Uint8Array) return MESSAGE_BYTES + body.length;
  if (typeof body !== "object" || body === null) return MESSAGE_BYTES;
  return MESSAGE_BYTES + Math.ceil(weighValue(body, new Set()));
}
