/**
 * Bytes that arrived, for a message to keep. A view pins the whole buffer, so it is copied unless it is most of that.
 */
export function keptBytes(view: Buffer): Buffer {
  return view.length * 2 < view.buffer.byteLength ? Buffer.from(view) : view;
}
