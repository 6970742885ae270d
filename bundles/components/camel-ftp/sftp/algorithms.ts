// Camel's options for servers that need other algorithms than today's.

import { list, Problem } from "caravanserai";
import type { Algorithms } from "ssh2";

export const algorithmOptions = {
  ciphers: list({ doc: "The ciphers to offer, such as `aes128-cbc`, in place of the usual ones." }),
  keyExchangeProtocols: list({ doc: "The key exchanges to offer, such as `diffie-hellman-group14-sha1`." }),
  serverHostKeys: list({ doc: "The kinds of host key to ask for, such as `ssh-dss`." }),
};

type Chosen = { readonly [Name in keyof typeof algorithmOptions]: readonly string[] };

const SUPPORTED_LISTS = {
  ciphers: "SUPPORTED_CIPHER",
  keyExchangeProtocols: "SUPPORTED_KEX",
  serverHostKeys: "SUPPORTED_SERVER_HOST_KEY",
} as const;

/** Routes list all that Camel's own library knows, so a name that ours lacks is left out, unless no other is left. */
async function usable(chosen: Chosen, option: keyof Chosen): Promise<string[] | undefined> {
  if (chosen[option].length === 0) return undefined;
  const { default: lists } = await import("ssh2/lib/protocol/constants.js");
  const supported = lists[SUPPORTED_LISTS[option]];
  const names = chosen[option].filter((name) => supported.includes(name));
  if (names.length > 0) return names;
  throw new Problem("OPTION_INVALID", {
    message: `"${option}" names nothing that is supported: ${chosen[option].join(", ")}.`,
    hint: `Choose from ${supported.join(", ")}.`,
  });
}

/** `knownHostKeys` are the kinds of key that the server is known by. */
export async function algorithmsOf(chosen: Chosen, knownHostKeys: string[] = []): Promise<Algorithms> {
  const hostKeys = (await usable(chosen, "serverHostKeys")) ?? knownHostKeys;
  return {
    cipher: await usable(chosen, "ciphers"),
    kex: await usable(chosen, "keyExchangeProtocols"),
    serverHostKey: hostKeys.length > 0 ? hostKeys : undefined,
  } as Algorithms;
}
