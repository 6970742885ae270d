// The library stops at the end of the first armored message, so a second one in the same file would be lost unseen.

export const SEVERAL_MESSAGES = "it holds several messages";
const BEGIN = "-----BEGIN PGP MESSAGE-----";
const END = "-----END PGP MESSAGE-----";

/** The text up to the message's last line, which is given only once the rest is known to begin no other message. */
export async function* oneArmoredMessage(bytes: AsyncIterable<Uint8Array>): AsyncIterable<string> {
  const decoder = new TextDecoder();
  let last: string | undefined;
  // A marker may lie across two pieces.
  let tail = "";
  for await (const piece of bytes) {
    const text = decoder.decode(piece, { stream: true });
    let seen = tail + text;
    if (last === undefined && seen.includes(END)) {
      last = text;
      seen = seen.slice(seen.indexOf(END));
    }
    if (last === undefined) yield text;
    else if (seen.includes(BEGIN)) throw new Error(SEVERAL_MESSAGES);
    tail = seen.slice(-BEGIN.length);
  }
  if (last !== undefined) yield last;
}
