// PostgreSQL's Bind message for a batch. `pg` makes two native calls for each value, which is a third of the cost of loading short fields.
const BIND = 0x42;
const SHORT_TEXT = 64;
const FEWEST_VALUES = 200;

/** For the unnamed statement and portal, all in text format. Gives nothing unless there are many values, all of them text, numbers or null. */
export function bindMessage(values: readonly unknown[]): Buffer | undefined {
  if (values.length < FEWEST_VALUES) return undefined;
  let most = 13;
  for (const value of values) {
    if (typeof value !== "string" && typeof value !== "number" && value !== null) return undefined;
    most += 4 + (typeof value === "string" ? value.length * 3 : 32);
  }
  const message = Buffer.allocUnsafe(most).fill(0, 0, 9);
  let at = message.writeUInt16BE(values.length, 9);
  for (const value of values as readonly (string | number | null)[]) {
    const length = value === null ? -1 : writeText(message, String(value), at + 4);
    at = message.writeInt32BE(length, at) + Math.max(length, 0);
  }
  at = message.writeUInt16BE(0, at);
  message[0] = BIND;
  message.writeInt32BE(at - 1, 1);
  return message.subarray(0, at);
}

function writeText(into: Buffer, text: string, at: number): number {
  if (text.length > SHORT_TEXT) return into.write(text, at);
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code > 0x7f) return into.write(text, at);
    into[at + index] = code;
  }
  return text.length;
}
