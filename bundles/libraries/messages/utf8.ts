/** Up to this length, a loop costs less than the call into Node. */
const SHORT_TEXT = 24;

/** As `buffer.write`, for the names that every message has several of. The buffer must have room. */
export function writeUtf8(buffer: Buffer, text: string, offset: number): number {
  if (text.length > SHORT_TEXT) return buffer.write(text, offset);
  for (let index = 0; index < text.length; index++) {
    const unit = text.charCodeAt(index);
    if (unit > 0x7f) return buffer.write(text, offset);
    buffer[offset + index] = unit;
  }
  return text.length;
}
