// A generated connector knows what the API calls its parameters only in Java: in a map that a small class fills.

const TEXT = 1;
const STRING = 8;
const LONG = 5;
const DOUBLE = 6;
/** The bytes behind the tag of each other kind of constant (Java's specification of its machine, section 4.4). */
const SIZES: Readonly<Record<number, number>> = { 7: 2, 8: 2, 16: 2, 19: 2, 20: 2, 15: 3, 5: 8, 6: 8 };
const USUAL_SIZE = 4;
const POOL_START = 10;
/** `this.put("key", "value")`, in hexadecimal: aload_0, twice ldc or ldc_w, invokevirtual and pop. */
const PUT = /2a (?:12 (\w\w)|13 (\w\w \w\w)) (?:12 (\w\w)|13 (\w\w \w\w)) b6 \w\w \w\w 57/g;

/** The pairs of texts that the class file puts into its map. */
export function namesPutBy(classFile: Buffer): Map<string, string> {
  const texts = new Map<number, string>();
  const strings = new Map<number, number>();
  let position = POOL_START;
  for (let index = 1; index < classFile.readUInt16BE(POOL_START - 2); index++) {
    const tag = classFile[position]!;
    const first = classFile.readUInt16BE(position + 1);
    if (tag === TEXT) texts.set(index, classFile.toString("utf8", position + 3, position + 3 + first));
    if (tag === STRING) strings.set(index, first);
    if (tag === LONG || tag === DOUBLE) index++;
    position += 1 + (tag === TEXT ? 2 + first : (SIZES[tag] ?? USUAL_SIZE));
  }
  const code = classFile.toString("hex", position).replaceAll(/../g, "$& ");
  const textAt = (hex: string): string => texts.get(strings.get(Number.parseInt(hex.replace(" ", ""), 16))!)!;
  return new Map(
    Array.from(code.matchAll(PUT), ([, key, wideKey, value, wideValue]) => [
      textAt(key ?? wideKey!),
      textAt(value ?? wideValue!),
    ]),
  );
}
