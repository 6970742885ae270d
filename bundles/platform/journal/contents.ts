import { ADD_HEADER, MAP_TAG, MARK_LENGTH } from "./format.ts";
import { LENGTH, MARKING, RecordIndex, SEGMENT, TAG } from "./record-index.ts";

export class Segment {
  readonly number: number;
  /** What its file holds. */
  size = 0;
  /** Live records, with their headers. */
  liveBytes = 0;
  /** By older segment, the ids there that this one removes or marks. They must be said again if this one goes first. */
  readonly amends = new Map<number, number[]>();
  /** Of the segment before it, for its header. */
  previousLength = 0;
  /** Nothing more is written to it, so that the release which wrote it never meets what it cannot read. */
  hasEarlierFormat = false;
  damaged = false;
  collecting = false;
  /** It was opened from its summary. */
  summarised = false;
  /** The summariser has read it. */
  checked = false;

  constructor(number: number) {
    this.number = number;
  }

  /** The bytes to write before its file may be deleted. */
  get cost(): number {
    let cost = this.liveBytes;
    for (const ids of this.amends.values()) cost += ids.length * MARK_LENGTH;
    return cost;
  }
}

/** What the log's operations add up to. Recovery and live writes both go through it. */
export class Contents {
  readonly index = new RecordIndex();
  /** Oldest first. */
  readonly segments = new Map<number, Segment>();
  nextId = 1;
  liveBytes = 0;
  mapBytes = 0;
  /** Bytes removed since the collector last looked; a segment that has just emptied counts as plenty. */
  freed = 0;

  addSegment(number: number): Segment {
    const segment = new Segment(number);
    this.segments.set(number, segment);
    return segment;
  }

  dropSegment(segment: Segment): void {
    this.segments.delete(segment.number);
    for (const other of this.segments.values()) other.amends.delete(segment.number);
  }

  added(writer: Segment, id: number, offset: number, length: number, tag: number, mark: number): void {
    if (id >= this.nextId) this.nextId = id + 1;
    else this.#forget(writer, this.index.find(id));
    this.index.put(id, writer.number, offset, length, tag, mark);
    writer.liveBytes += ADD_HEADER + length;
    this.liveBytes += length;
    if (tag === MAP_TAG) this.mapBytes += length;
  }

  /** An operation names the segment of the copy that it concerns, since compaction may leave two for a while. */
  removed(writer: Segment, id: number, holder: number): void {
    this.#forget(writer, this.#amend(writer, id, holder));
  }

  marked(writer: Segment, id: number, holder: number, mark: number): void {
    const slot = this.#amend(writer, id, holder);
    if (slot >= 0) this.index.slots[slot + MARKING] = mark;
  }

  #amend(writer: Segment, id: number, holder: number): number {
    if (id >= this.nextId) this.nextId = id + 1;
    if (holder !== writer.number && this.segments.has(holder)) {
      const ids = writer.amends.get(holder);
      if (ids) ids.push(id);
      else writer.amends.set(holder, [id]);
    }
    const slot = this.index.find(id);
    return slot >= 0 && this.index.slots[slot + SEGMENT] === holder ? slot : -1;
  }

  #forget(writer: Segment, slot: number): void {
    if (slot < 0) return;
    const { slots } = this.index;
    const length = slots[slot + LENGTH]!;
    const holder = slots[slot + SEGMENT] === writer.number ? writer : this.segments.get(slots[slot + SEGMENT]!)!;
    holder.liveBytes -= ADD_HEADER + length;
    this.liveBytes -= length;
    if (slots[slot + TAG] === MAP_TAG) this.mapBytes -= length;
    this.freed += holder.liveBytes === 0 && holder !== writer ? Infinity : ADD_HEADER + length;
    this.index.clear(slot);
  }
}
