// Camel lets a message choose its keys. It may choose among those of the ring here, and nothing else.
import { Problem } from "caravanserai";
import { permanent } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { isNothing, toText } from "caravanserai/values";

const PREFIX = "CamelPGPDataFormat";
const REFUSED = [
  "KeyFileName",
  "EncryptionKeyRing",
  "KeyPassword",
  "SignatureKeyFileName",
  "SignatureKeyRing",
  "SignatureKeyPassword",
  "EncryptionAlgorithm",
  "SignatureHashAlgorithm",
  "CompressionAlgorithm",
].map((name) => PREFIX + name);

export function refuseKeyHeaders(x: Exchange): void {
  const header = REFUSED.find((name) => x.headers.has(name));
  if (header === undefined) return;
  const hint = `Set it on the data format. A message can choose among the ring's keys with ${PREFIX}KeyUserid.`;
  throw permanent(new Problem("OPTION_UNSUPPORTED", { message: `The header ${header} is not supported.`, hint }));
}

/** The names in the headers for one and for several user IDs, else those of the option. */
export function userIds(
  x: Exchange,
  header: "KeyUserid" | "SignatureKeyUserid",
  stated: readonly string[],
): readonly string[] {
  const given = [x.headers.get(PREFIX + header), x.headers.get(`${PREFIX}${header}s`)].flat();
  const names = given.filter((name) => !isNothing(name)).map((name) => toText(name));
  if (names.includes("")) throw new Problem("PGP_KEY_UNUSABLE", { message: `The header ${PREFIX}${header} is empty.` });
  return names.length > 0 ? names : stated;
}
