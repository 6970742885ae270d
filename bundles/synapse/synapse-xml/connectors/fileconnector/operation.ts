// What the operations of the file connector's versions 2 and 3 share.
import type { Options, Values } from "caravanserai";
import type { Exchange } from "caravanserai/routes";
import { XmlNode } from "caravanserai/xml";
import type { Operation } from "../connector.ts";
import type { Place } from "../file/archives.ts";
import { checkPatterns } from "../file/selection.ts";
import { warnOfOverruled } from "../overruled.ts";
import type { Given } from "../parameters.ts";
import { setXmlResult } from "../results.ts";
import { namesOf, typed, words } from "../typed.ts";
import { readPlace } from "./places.ts";

/** Permissions are never asked for beforehand. */
const CONNECTION = words(`setTimeout setSoTimeout setStrictHostKeyChecking setUserDirIsRoot setPassiveMode
  setAvoidPermission sftpIdentities sftpIdentityPassphrase sourceSftpIdentities sourceSftpIdentityPassphrase
  targetSftpIdentities targetSftpIdentityPassphrase`);

export interface Call<O extends Options> extends Place {
  readonly x: Exchange;
  readonly values: Values<O>;
  readonly given: Given;
  /** Goes to the place of `destination`, in an operation that has two. */
  inDestination(work: (target: Place) => Promise<void>): Promise<void>;
}

/** The new payload, or whether it has succeeded. Without either, the message stays as the operation has left it. */
type Outcome = XmlNode | boolean | undefined;

/** `places` are the parameters that hold addresses. */
export function addressedOperation<const O extends Options>(
  places: readonly [string] | readonly ["source", "destination"],
  options: O,
  run: (call: Call<O>) => Promise<Outcome>,
): Operation {
  const names = namesOf(options, ...places, ...CONNECTION);
  return {
    parameters: names.parameters,
    required: [...names.required, ...places],
    read(use) {
      const valuesFor = typed(options, use.parameters);
      const readers = places.map((name, position) => readPlace(use, name, position === 0 ? "source" : "target"));
      warnOfOverruled(use.parameters, use.reading, { setPassiveMode: ["FTP is always passive", /true/i] });
      if (use.parameters.literal("filePattern") !== "*") checkPatterns(use);
      return {
        async prepare(site) {
          for (const reader of readers) await reader.prepare(site);
        },
        create(site) {
          const [inFirst, inSecond] = readers.map((reader) => reader.create(site));
          return async (x, given) => {
            const inDestination: Call<O>["inDestination"] = (work) => inSecond!(x, given, work);
            await inFirst!(x, given, async (place) => {
              const outcome = await run({ ...place, x, given, values: valuesFor(given), inDestination });
              const payload = typeof outcome === "boolean" ? XmlNode.element("success", "", String(outcome)) : outcome;
              if (payload) setXmlResult(x, payload);
            });
            return undefined;
          };
        },
      };
    },
  };
}
