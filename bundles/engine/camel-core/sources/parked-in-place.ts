// What a polled source has given up on and cannot move, such as a row. A record in the journal makes its polls pass it
// over.
import { createHash } from "node:crypto";
import type { ParkedContent, ParkedItem, ParkedSource } from "caravanserai/delivery";
import type { StepState } from "../state/store.ts";

export const PARKED_IN_PLACE = "parked-in-place/1";

export interface ParkedRecord extends Omit<ParkedItem, "id"> {
  readonly kind: string;
  readonly content?: ParkedContent | undefined;
  /** It is passed over still, and listed no more. */
  readonly discarded?: boolean;
}

export type ParkedRecords = StepState<ParkedRecord>;

export function digest(text: string, length: number): string {
  return createHash("sha256").update(text).digest("hex").slice(0, length);
}

/** Those of every source. Each record says which kind it is. */
export function parkedInPlace(records: () => ParkedRecords): ParkedSource {
  return {
    *list() {
      for (const [id, { content: _content, discarded, ...item }] of records().map.entries()) {
        if (!discarded) yield { id, ...item };
      }
    },
    content: (id) => records().map.get(id)?.content,
    replay(ids) {
      for (const id of ids) records().map.delete(id);
      return records().flushed();
    },
    discard(ids) {
      const { map } = records();
      for (const id of ids) {
        const record = map.get(id);
        if (record) map.set(id, { ...record, content: undefined, discarded: true });
      }
      return records().flushed();
    },
  };
}
