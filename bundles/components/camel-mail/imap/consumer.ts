import { fetchingSource, stepState, type Consumer, type Inlet, type ListedMessage } from "caravanserai/camel-core";
import type { SearchObject } from "imapflow";
import type { Mailbox, OpenFolder } from "./mailbox.ts";
import { searchTermsOf, type ImapEndpoint } from "./options.ts";
import { readMail } from "./reading.ts";
import { DONE_KEYWORD, endingOf, keepsKeywords, putAway } from "./settling.ts";

/** Format 1. Ids mean something only together with the folder's UIDVALIDITY. */
interface Beginning {
  readonly validity: string;
  /** The id of the first mail that came after the route's first poll. */
  readonly firstUid: number;
}

export function consumeMail(
  { options, written }: ImapEndpoint,
  mailbox: Mailbox,
  origin: string,
  inlet: Inlet,
): Consumer {
  const beginnings = stepState<Beginning>(inlet, "imap-beginning/1");
  const emptiesFolder = options.delete || options.moveTo !== undefined;

  function firstUidOf({ folder }: OpenFolder): number {
    const validity = String(folder.uidValidity);
    if (beginnings.map.get(origin)?.validity !== validity)
      beginnings.map.set(origin, { validity, firstUid: folder.uidNext });
    return beginnings.map.get(origin)!.firstUid;
  }

  async function search(open: OpenFolder): Promise<number[]> {
    const { client, folder, must } = open;
    const terms = { ...searchTermsOf(options), deleted: false };
    const find = (more: SearchObject): Promise<number[]> => must(client.search({ ...terms, ...more }, { uid: true }));
    if (folder.readOnly) throw new Error("the account may not mark its mail, which would be read at every poll");
    const firstUid = firstUidOf(open);
    if (folder.exists === 0) return [];
    const unfinished = keepsKeywords(folder) ? { unKeyword: DONE_KEYWORD } : {};
    const tellsFinished = keepsKeywords(folder) || emptiesFolder;
    if (!options.unseen && !tellsFinished)
      throw new Error("the server keeps no mark but that of reading, so unseen=false needs moveTo or delete");
    if (!options.unseen) return find(unfinished);
    const unread = await find({ seen: false });
    if (written.has("unseen") || !tellsFinished) return unread;
    // A range that ends in * always holds the last mail.
    const opened = (await find({ ...unfinished, seen: true, uid: `${firstUid}:*` })).filter((uid) => uid >= firstUid);
    return [...new Set([...unread, ...opened])].sort((left, right) => left - right);
  }

  function listed(validity: bigint, uid: number): ListedMessage {
    // Once the server has renumbered the folder, the id is another mail's.
    const isStale = ({ folder }: OpenFolder): boolean => folder.uidValidity !== validity;
    let name = `Mail ${uid}`;
    return {
      key: `${validity}/${uid}`,
      location: `${origin};UID=${uid}`,
      get name() {
        return name;
      },
      fill: (x, fetch) =>
        mailbox.use(async (open) => {
          try {
            return !isStale(open) && (await readMail(open.client, { uid, whole: !options.mapMailMessage }, x, fetch));
          } finally {
            if (x.headers.has("From")) name = `"${x.headers.get("Subject") ?? ""}" from ${x.headers.get("From")}`;
          }
        }),
      acknowledge: (x) =>
        mailbox.use(async (open) => {
          if (!isStale(open)) await putAway(open, String(uid), endingOf(options, x));
        }),
    };
  }

  async function* list(): AsyncIterable<ListedMessage> {
    const found = await mailbox.use(async (open) => ({ folder: open.folder, uids: await search(open) }), true);
    for (const uid of found.uids) yield listed(found.folder.uidValidity, uid);
  }

  return fetchingSource(inlet, { kind: "mail", origin, options, written, list });
}
