import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { ChangeRecord, Home, Logger, RecordedItem } from "../api/index.ts";
import { isConfigFile } from "../config/store.ts";
import { clock, isShortage, Mutex, replaceFile } from "../internal/index.ts";
import type { Undo } from "../lifecycle/change.ts";

const FORMAT = 1;
const KEPT_CHANGES = 200;
/** Each of these keeps its earlier revisions on disk. */
const UNDOABLE_CHANGES = 5;

export interface StoredChange extends ChangeRecord {
  /** Oldest first. */
  readonly undo?: readonly Undo[];
}

/** A change as it is being made, perhaps in several transactions. */
export class Report {
  readonly items = new Map<string, RecordedItem>();
  readonly undo: Undo[] = [];

  constructor(readonly author: string) {}

  /** A later word on the same file replaces the earlier. */
  add(item: RecordedItem): void {
    this.items.set(item.name, item);
  }

  withoutConfigs(): Report {
    const report = new Report(this.author);
    for (const item of this.items.values()) if (!isConfigFile(item.name)) report.add(item);
    for (const undo of this.undo) report.keep({ ...undo, configs: [] });
    return report;
  }

  keep(undo: Undo): void {
    if (undo.bundles.length + undo.configs.length > 0 || undo.wish) this.undo.push(undo);
  }
}

function outcomeOf(items: readonly RecordedItem[]): ChangeRecord["outcome"] {
  const made = items.filter(({ outcome }) => outcome === "applied" || outcome === "not running");
  if (made.length === 0) return items.some(({ outcome }) => outcome === "refused") ? "refused" : "pending";
  return items.every(({ outcome }) => outcome === "applied") ? "applied" : "partly applied";
}

/** The latest changes, in `data/changes.json`. Losing it loses no bundle and no setting, so it never fails a change. */
export class History {
  readonly #file: string;
  readonly #log: Logger;
  readonly #writing = new Mutex();
  #changes: readonly StoredChange[] = [];

  constructor(home: Home, log: Logger) {
    this.#file = join(home.data, "changes.json");
    this.#log = log;
    try {
      const stored = JSON.parse(readFileSync(this.#file, "utf8")) as { format: number; changes: StoredChange[] };
      if (stored.format !== FORMAT) throw new Error(`It has format ${stored.format}.`);
      this.#changes = [...stored.changes];
    } catch (error) {
      if (isShortage(error)) throw error;
      if ((error as NodeJS.ErrnoException).code !== "ENOENT")
        log.warn(error, "data/changes.json cannot be read, so the history begins anew");
    }
  }

  /** Oldest first. */
  list(): ChangeRecord[] {
    const last = this.lastUndoable();
    return this.#changes.map(({ id, time, author, outcome, items }) => {
      return { id, time, author, outcome, items, undoable: id === last?.id };
    });
  }

  lastUndoable(): StoredChange | undefined {
    return this.#changes.findLast(({ undo }) => undo !== undefined);
  }

  /** Whether the last change to a file was undone. */
  isRolledBack(name: string): boolean {
    const last = this.#changes.findLast(({ items }) => items.some((item) => item.name === name));
    return last?.outcome === "rolled back";
  }

  /** The revisions that a rollback would need. */
  revisions(): string[] {
    const undos = this.#changes.flatMap(({ undo = [] }) => undo);
    return undos.flatMap(({ bundles }) => bundles.flatMap(({ before }) => before?.revision ?? []));
  }

  async record({ author, items, undo }: Report): Promise<void> {
    if (items.size === 0) return;
    const listed = [...items.values()];
    const id = (this.#changes.at(-1)?.id ?? 0) + 1;
    const change = { id, time: clock.now(), author, outcome: outcomeOf(listed), items: listed };
    await this.#save([...this.#changes, undo.length > 0 ? { ...change, undo } : change]);
  }

  async recordRollback(undone: StoredChange, author: string): Promise<ChangeRecord> {
    const { undo: _, ...change } = undone;
    const marked: ChangeRecord = { ...change, outcome: "rolled back" };
    this.#changes = this.#changes.map((other) => (other.id === undone.id ? marked : other));
    const report = new Report(author);
    report.add({ name: `change ${undone.id}`, action: "rollback", outcome: "applied" });
    await this.record(report);
    return marked;
  }

  async written(): Promise<void> {
    await this.#writing.run(() => undefined);
  }

  async #save(changes: readonly StoredChange[]): Promise<void> {
    const undoable = changes.filter(({ undo }) => undo).slice(-UNDOABLE_CHANGES);
    this.#changes = changes
      .slice(-KEPT_CHANGES)
      .map((change) => (undoable.includes(change) ? change : { ...change, undo: undefined }));
    try {
      const content = JSON.stringify({ format: FORMAT, changes: this.#changes });
      // Earlier configuration may hold secrets.
      await this.#writing.run(() => replaceFile(this.#file, content, 0o600));
    } catch (error) {
      this.#log.warn(error, "The history could not be written, and is written with the next change");
    }
  }
}
