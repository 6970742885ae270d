// Versions 2 and 3 of the file connector have no connection: each parameter is a whole address of Commons VFS.
import { join } from "node:path/posix";
import { Problem } from "caravanserai";
import type { PreparingSite, RunningSite } from "caravanserai/camel-core";
import { decodeEscapes } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import { isSet } from "../../message/state.ts";
import { Parameters as Settings } from "../../transports/uris.ts";
import { folderUri, locationOf, PASSED_ON } from "../../transports/vfs-locations.ts";
import type { Use } from "../connector.ts";
import type { Place } from "../file/archives.ts";
import { Fence, spotAt } from "../file/fences.ts";
import { checkAnyFolder, workIn } from "../file/operation.ts";
import type { Given } from "../parameters.ts";
import { perConnection } from "../per-connection.ts";

interface Address {
  /** The endpoint of the server's top folder, or of the account's home. */
  readonly uri: string;
  readonly name: string;
  /** For a computed one, the folder that it must stay in. */
  readonly folder: string | undefined;
}

export interface PlaceReader {
  prepare(site: PreparingSite): Promise<void>;
  create(site: RunningSite): (x: Exchange, given: Given, work: (place: Place) => Promise<void>) => Promise<void>;
}

/** An "@" in a name would make all before it a password, for a host of the message's choice. */
const MISLEADS = /ftps?:\/\/[^/]*\/.*@/is;
const CLIMBS = /(?:^|[/\\:])\.\.(?:[/\\?]|$)/;

function settingsOf(given: Given, side: string): Settings {
  const either = (name: string): string => String(given[`${side}Sftp${name}`] ?? given[`sftp${name}`] ?? "");
  return new Settings({
    "transport.vfs.SFTPIdentities": either("Identities"),
    "transport.vfs.SFTPIdentityPassPhrase": either("IdentityPassphrase"),
  });
}

/** `side` is how the parameters of its key begin. */
export function readPlace({ parameters, reading }: Use, parameter: string, side: "source" | "target"): PlaceReader {
  const isTakenAway = side === "source" && /\.(?:move|delete)$/.test(parameters.element.name);
  const element = parameters.at(parameter);
  const literal = parameters.literal(parameter);
  const fence = literal === undefined ? new Fence(element, reading, "address").requireFolder() : undefined;
  const spellsQuery = /\?[\w.]+=/.test(element.text);

  function addressOf(written: string, given: Given): Address {
    const isOwn = !fence || fence.spellsOut(written);
    if (!isOwn && (written === "" || CLIMBS.test(decodeEscapes(written)) || MISLEADS.test(written)))
      throw new Problem("FILE_NAME_REFUSED", { message: `<${parameter}> is empty, or has ".." or "@" in its path.` });
    const location = locationOf(written, element, reading, settingsOf(given, side));
    const spot = spotAt(location.server, location.path);
    if (!isOwn && isTakenAway) fence.requireName(spot, written);
    const folder = isOwn ? undefined : fence.admit(spot);
    const isSftp = location.server.startsWith("sftp:");
    const startsAtTop = location.server === "file:" || (isSftp && !isSet(given.setUserDirIsRoot));
    const uri = folderUri(location, startsAtTop ? "/" : "", {
      // A message must not choose which servers are trusted.
      ...(!isOwn && !spellsQuery && Object.fromEntries(PASSED_ON.map((name) => [name, undefined]))),
      ...(isSftp &&
        given.setStrictHostKeyChecking && { strictHostKeyChecking: String(given.setStrictHostKeyChecking) }),
      timeout: location.server === "file:" ? undefined : given[isSftp ? "setTimeout" : "setSoTimeout"]?.toString(),
    });
    return { uri, name: location.path, folder };
  }

  const fixed = literal === undefined || !parameters.fixed ? undefined : addressOf(literal, parameters.fixed);
  return {
    prepare: (site) => (fixed ? site.checkEndpoint(fixed.uri) : checkAnyFolder(site)),
    create(site) {
      const producerFor = perConnection(
        ({ uri }) => String(uri),
        (uri) => site.producer(uri),
      );
      return async (x, given, work) => {
        const { uri, name, folder } = fixed ?? addressOf(String(given[parameter] ?? "").trim(), given);
        await workIn(await producerFor({ uri }), x, async (files) => {
          if (folder !== undefined) files.fenceIn(join(files.root, folder).replace(/(?<=.)\/$/, ""));
          await work({ files, path: await files.locate(name) });
        });
      };
    },
  };
}
