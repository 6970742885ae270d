// One slot's reader: the snapshot, then the stream, and the confirmations that let the server drop its log.
import type { BundleContext } from "caravanserai";
import type { StepState } from "caravanserai/camel-core";
import { clock, messageOf, type Timer } from "caravanserai/internal";
import { quoteName, type DataSource, type ServerLink } from "caravanserai/jdbc";
import type { Reader } from "../feeds.ts";
import type { Intake } from "../intake.ts";
import { formatPosition, parsePosition, PgOutput, statusMessage } from "./pgoutput.ts";
import { Progress } from "./progress.ts";
import { Replacements } from "./replacements.ts";
import { setUp, streamFailure } from "./set-up.ts";
import { dropSlotStatement, recordKey, slotRecords, snapshotMark } from "./slots.ts";
import type { CaptureSettings, SlotRecord } from "./slots.ts";
import { readTable, snapshotTables, type SnapshotTable } from "./snapshot.ts";

const CONFIRM_EVERY_MS = 100;
const PING_EVERY_MS = 5000;
/** A server that decodes a large transaction answers only at half of `wal_sender_timeout`, which is a minute. */
const SILENT_AFTER_MS = 120_000;
const BUILT_IN_TYPES = "select typname, oid from pg_type where typnamespace = 'pg_catalog'::regnamespace";

export class Capture implements Reader {
  readonly #ctx: BundleContext;
  readonly #source: DataSource;
  readonly #settings: CaptureSettings;
  readonly #intake: Intake;
  readonly #records: StepState<SlotRecord>;
  readonly #recordKey: string;
  readonly #replacements: Replacements;
  #progress: Progress;
  /** The server and the timeline that positions belong to. */
  #history: string | undefined;
  /** Counts the snapshots that were begun, and names the last that was read to its end and the last that is done. */
  readonly #snapshots = { begun: 0, read: 0, done: 0, unmarked: 0 };
  #unmarking: Promise<void> | undefined;
  #streaming: ServerLink | undefined;
  #ticker: Timer | undefined;

  constructor(ctx: BundleContext, source: DataSource, settings: CaptureSettings, intake: Intake) {
    this.#ctx = ctx;
    this.#source = source;
    this.#settings = settings;
    this.#intake = intake;
    this.#replacements = new Replacements(source, settings, ctx.log);
    this.#records = slotRecords(ctx);
    this.#recordKey = recordKey(source, settings.slot);
    const record = this.#records.map.get(this.#recordKey);
    const doneBefore = record?.publication === settings.publication ? record.done : undefined;
    this.#progress = new Progress(intake, settings.batchSize, doneBefore);
  }

  async begin(link: ServerLink, lost: (cause: unknown) => void): Promise<void> {
    const { publication } = this.#settings;
    const { begun, read } = this.#snapshots;
    await this.#unmarking;
    await this.#checkHistory(link);
    const record = this.#records.map.get(this.#recordKey);
    const replaced = this.#replacements.dueAt(this.#progress.received);
    const plan = await setUp(link, this.#settings, {
      knowsSlot: record !== undefined,
      snapshotRead: begun > 0 && read === begun,
      unread: replaced === undefined ? (record?.tables ?? []) : [],
    });
    if (plan) this.#snapshots.begun++;
    this.#replacements.forget();
    if (replaced !== undefined) this.#warnOfGap(replaced);
    this.#records.map.set(this.#recordKey, { ...record, publication, tables: this.#settings.tables });
    await this.#records.flushed();
    const tables = await snapshotTables(link, publication, plan);
    const types = (await link.query(BUILT_IN_TYPES)).rows.map(({ typname, oid }) => [typname, oid] as [string, number]);
    this.#intake.readFrom(link);
    const reading = async (): Promise<void> => {
      if (plan) await this.#readSnapshot(link, tables);
      await this.#stream(link, new Map(types), lost);
    };
    reading().then(
      () => lost(new Error("the server has ended the stream")),
      (error: unknown) => lost(streamFailure(this.#settings, error)),
    );
  }

  interrupted(): void {
    this.#ticker?.cancel();
    this.#streaming = undefined;
  }

  async end(): Promise<void> {
    const { slot, publication } = this.#settings;
    await this.#intake.close();
    this.#confirm(this.#progress.done, false);
    await this.#unmarkSnapshot();
    const record = this.#records.map.get(this.#recordKey);
    if (!record) return;
    this.#records.map.set(this.#recordKey, { ...record, publication, done: this.#progress.partDone });
    await this.#records.flushed();
    this.#ctx.log.info(
      "%s keeps its log for the slot %s until a route reads on. If none will, run: pgcdc:slot-drop DATASOURCE %s",
      this.#source.url,
      slot,
      slot,
    );
  }

  #warnOfGap(table: string): void {
    const { slot, snapshot } = this.#settings;
    const missed = snapshot
      ? "It gets a snapshot, which does not tell of deleted rows"
      : "Its changes so far are missed";
    this.#ctx.log.warn("The table %s of the slot %s has been made anew. %s.", table, slot, missed);
  }

  /** After a failover or a restore, the positions that we hold may name other changes than they did. */
  async #checkHistory(link: ServerLink): Promise<void> {
    const [server] = (await link.query("IDENTIFY_SYSTEM")).rows as Record<string, string>[];
    const history = `${server!.systemid} ${server!.timeline}`;
    const wentBack = parsePosition(server!.xlogpos!) < this.#progress.received;
    const isOurs = this.#history === undefined || this.#records.map.has(this.#recordKey);
    if (wentBack || !isOurs || history !== (this.#history ?? history))
      this.#progress = new Progress(this.#intake, this.#settings.batchSize);
    this.#history = history;
  }

  async #readSnapshot(link: ServerLink, tables: readonly SnapshotTable[]): Promise<void> {
    const progress = this.#progress;
    const number = this.#snapshots.begun;
    let rows = 0;
    for (const table of tables) {
      await readTable(link, table, (row) => {
        rows++;
        progress.take(row);
      });
    }
    await link.query("commit");
    this.#snapshots.read = number;
    progress.whenDone(() => {
      this.#snapshots.done = number;
      this.#ctx.log.info("The snapshot for the slot %s is done, with %d rows.", this.#settings.slot, rows);
      void this.#unmarkSnapshot();
    });
  }

  /** It goes through the pool, since the link is streaming by then. After a failure the next ping tries again. */
  #unmarkSnapshot(): Promise<void> | undefined {
    const snapshots = this.#snapshots;
    const { begun, done, unmarked } = snapshots;
    if (done < begun || unmarked === done) return this.#unmarking;
    this.#unmarking ??= this.#source
      .query(dropSlotStatement(snapshotMark(this.#settings.slot)))
      .then(
        () => {
          snapshots.unmarked = done;
        },
        (error: unknown) => this.#ctx.log.warn("The snapshot could not be marked as done: %s", messageOf(error)),
      )
      .finally(() => {
        this.#unmarking = undefined;
      });
    return this.#unmarking;
  }

  #stream(link: ServerLink, types: ReadonlyMap<string, number>, lost: (cause: unknown) => void): Promise<void> {
    const { slot, publication } = this.#settings;
    const progress = this.#progress;
    const output = new PgOutput(link, types, {
      change: (change) => progress.takeChange(change),
      passed: (position) => progress.passed(position),
      replyWanted: () => this.#reply(),
    });
    const heard = { messages: 0 };
    this.#streaming = link;
    this.#ticker = this.#keepConfirming(heard, lost);
    progress.reconnected();
    void this.#replacements.look();
    const names = quoteName(publication).replaceAll("'", "''");
    const options = `proto_version '1', publication_names '${names}'`;
    const from = formatPosition(progress.received);
    return link.copy(`START_REPLICATION SLOT ${quoteName(slot)} LOGICAL ${from} (${options})`, (bytes) => {
      heard.messages++;
      output.read(bytes);
    });
  }

  #keepConfirming(heard: { readonly messages: number }, lost: (cause: unknown) => void): Timer {
    const intake = this.#intake;
    const last = { done: 0n, pingAt: clock.monotonic(), heardAt: clock.monotonic(), messages: 0, finished: 0 };
    const tick = (): void => {
      const now = clock.monotonic();
      const { done } = this.#progress;
      if (done !== last.done && heard.messages > 0) {
        this.#confirm(done, false);
        last.done = done;
      }
      const replaced = this.#replacements.dueAt(this.#progress.received);
      if (replaced !== undefined) return lost(new Error(`its publication lacks the new table ${replaced}`));
      if (now - last.pingAt < PING_EVERY_MS) return;
      if (intake.stalled || heard.messages > last.messages) last.heardAt = now;
      // A server cannot shut down while it has more for a client that answers. One that is stuck lets it time out.
      const stuck = intake.stalled && intake.finished === last.finished;
      if (now - last.heardAt > SILENT_AFTER_MS) lost(new Error("it has stopped answering"));
      else if (!stuck) this.#confirm(done, true);
      Object.assign(last, { pingAt: now, messages: heard.messages, finished: intake.finished });
      void this.#unmarkSnapshot();
      void this.#replacements.look();
    };
    return clock.every(CONFIRM_EVERY_MS, tick);
  }

  /** A server that shuts down waits until all that it sent is confirmed, or only received if we name nothing as done. */
  #reply(): void {
    const { done, received } = this.#progress;
    this.#confirm(done, false);
    if (done < received) this.#confirm(0n, false);
  }

  #confirm(done: bigint, wantsReply: boolean): void {
    this.#streaming?.sendCopyData(statusMessage(this.#progress.received, done, clock.now(), wantsReply));
  }
}
