import { Problem, type BundleContext } from "caravanserai";
import {
  DataFormat,
  dataFormat,
  LibraryClass,
  noEffect,
  refused,
  registerComponent,
  registerNamed,
  type Codec,
} from "caravanserai/camel-core";
import { decrypter } from "./decrypt.ts";
import { encrypter } from "./encrypt.ts";
import { cryptoFormat } from "./format.ts";
import { KeyRing } from "./keys.ts";
import { configOf, type Pgp } from "./library.ts";
import { pgpOptions, type PgpOptions } from "./options.ts";
import { signatures } from "./signatures.ts";
import { KEY_CLASSES } from "./stores.ts";

export { readKeyStore } from "./stores.ts";

function checkOptions(options: PgpOptions, direction: keyof Codec): void {
  const refuse = (message: string): never => {
    throw new Problem("OPTION_INVALID", { message });
  };
  if (direction === "marshal" && !options.integrity)
    refuse('"integrity" of pgp cannot be false: GnuPG refuses data that cannot be checked for changes.');
  if (options.signatureKeyFileName !== undefined) return;
  if (options.signatureKeyUserid.length > 0) refuse('"signatureKeyUserid" of pgp needs "signatureKeyFileName".');
  if (direction === "unmarshal" && options.signatureVerificationOption === "required")
    refuse('A required signature needs the senders\' public keys in "signatureKeyFileName".');
}

function pgpFormat(ctx: BundleContext): DataFormat {
  return dataFormat({
    names: ["pgp"],
    summary: "OpenPGP encryption with signatures, streamed.",
    options: pgpOptions,
    omitted: [
      noEffect("There is one implementation.", "provider"),
      refused(
        "Save the ring as a file, and name that.",
        "signatureKeyRing encryptionKeyRing publicKeyAccessor secretKeyAccessor",
      ),
      refused('Give the one "password".', "passphraseAccessor"),
    ],
    prepare(options, site, direction) {
      checkOptions(options, direction);
      for (const name of [options.keyFileName, options.signatureKeyFileName])
        if (name !== undefined) site.resource(name);
    },
    async create(options, site, direction) {
      const pgp = await ctx.import<Pgp>("openpgp");
      const config = configOf(pgp, options);
      const ring = (name: string): KeyRing => new KeyRing(pgp, site.resource(name), config);
      const signatureKeys = options.signatureKeyFileName === undefined ? undefined : ring(options.signatureKeyFileName);
      const setup = { pgp, config, options, keys: ring(options.keyFileName), signatureKeys };
      return direction === "marshal" ? { marshal: await encrypter(setup) } : { unmarshal: await decrypter(setup) };
    },
  });
}

export function start(ctx: BundleContext): void {
  registerNamed(ctx.services, DataFormat, pgpFormat(ctx));
  registerNamed(ctx.services, DataFormat, cryptoFormat);
  registerComponent(ctx.services, signatures);
  for (const description of KEY_CLASSES) registerNamed(ctx.services, LibraryClass, description);
}
