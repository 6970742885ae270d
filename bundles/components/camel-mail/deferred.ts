// Mails that some recipients are to get later. Sending the message again would give the others a second copy, so what
// is left of the mail is kept in the journal and sent from there.
import { randomUUID } from "node:crypto";
import type { BundleContext } from "caravanserai";
import { claimStored, engineState, type StepState } from "caravanserai/camel-core";
import {
  DEFAULT_RETRY,
  fateOf,
  outcomeOf,
  type ParkedContent,
  type ParkedItem,
  type ParkedSource,
} from "caravanserai/delivery";
import { backoffDelay, clock, isOutage, messageOf, Mutex, thisWorker, type Timer } from "caravanserai/internal";
import type { SendMailOptions } from "nodemailer";
import { answerOf, type SmtpError } from "./answers.ts";
import type { MailServer } from "./server.ts";

const RETRY = { firstMs: 1000, multiplier: 1.5, longestMs: 15 * 60_000 };
/** RFC 5321 (4.5.4.1) asks senders to go on for four to five days. */
const GIVE_UP_MS = 4 * 24 * 60 * 60_000;
const LOGIN_PAUSE_MS = 5 * 60_000;
/** A worker is not told of a mail that the main process has replayed, or that another worker has left. */
const LOOK_FROM_WORKER_MS = 30_000;

interface Entry {
  readonly account: string;
  readonly route: string;
  readonly subject: string | undefined;
  readonly from: string;
  readonly to: readonly string[];
  readonly cause: string;
  readonly since: number;
  readonly attempts: number;
  /** The attempts that count against it. */
  readonly failures: number;
  /** When it is sent next, or since when it is parked. */
  readonly at: number;
  readonly parked: boolean;
}

export interface Deferral {
  readonly route: string;
  readonly mail: SendMailOptions;
  readonly from: string;
  readonly refusals: readonly SmtpError[];
}

function recipientsOf(refusals: readonly SmtpError[]): string[] {
  return refusals.map(({ recipient }) => recipient!);
}

export class DeferredMails implements ParkedSource {
  readonly kind = "mail";
  readonly #ctx: BundleContext;
  /** The servers of the routes that run. Only they know the passwords, which are never stored. */
  readonly #servers: MailServer[] = [];
  readonly #rounds = new Mutex();
  readonly #stopping = new AbortController();
  #next: { readonly at: number; readonly timer: Timer } | undefined;

  constructor(ctx: BundleContext) {
    this.#ctx = ctx;
  }

  get #entries(): StepState<Entry> {
    return engineState(this.#ctx, "deferred-mails/1");
  }

  get #contents(): StepState<SendMailOptions> {
    return engineState(this.#ctx, "deferred-mail-contents/1");
  }

  /** Sends the mails of that server's account through it, until the returned function is called. */
  useServer(server: MailServer): () => void {
    const isNew = !this.#servers.includes(server);
    this.#servers.push(server);
    if (isNew && (thisWorker || this.#entries.map.size > 0)) this.#wakeAt(clock.now());
    return () => {
      this.#servers.splice(this.#servers.indexOf(server), 1);
    };
  }

  /** Resolves when the mail is on disk. */
  async add({ account }: MailServer, { route, mail, from, refusals }: Deferral): Promise<void> {
    const now = clock.now();
    const id = randomUUID();
    const { subject } = mail;
    const to = recipientsOf(refusals);
    const cause = messageOf(refusals[0]);
    const at = now + RETRY.firstMs;
    this.#contents.map.set(id, mail);
    this.#entries.map.set(id, {
      account,
      route,
      subject,
      from,
      to,
      cause,
      since: now,
      attempts: 1,
      failures: 0,
      at,
      parked: false,
    });
    await this.#entries.flushed();
    this.#wakeAt(at);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    this.#next?.timer.cancel();
    await this.#rounds.idle();
    const { size } = this.#entries.map;
    if (size > 0) this.#ctx.log.warn("%d mails stay stored until a route sends to their server again", size);
  }

  /** A mail that no running route could send is listed too, since it would otherwise wait unseen. */
  *list(): Iterable<ParkedItem> {
    for (const [id, entry] of this.#entries.map.entries()) {
      if (!entry.parked && this.#serverOf(entry)) continue;
      const { account, route, subject, to, attempts } = entry;
      yield {
        id,
        name: `${subject ?? "A mail"} to ${to.join(", ")}`,
        origin: `smtp://${account}`,
        route,
        cause: entry.parked ? entry.cause : `It waits for a route that sends to this server. ${entry.cause}`,
        tries: attempts,
        parkedAt: entry.parked ? entry.at : entry.since,
      };
    }
  }

  content(id: string): ParkedContent | undefined {
    const mail = this.#contents.map.get(id);
    const entry = this.#entries.map.get(id);
    if (!mail || !entry) return undefined;
    const headers = { From: mail.from, To: entry.to.join(", "), Subject: mail.subject };
    return { headers, body: mail.html || mail.text || mail.attachments?.[0]?.content };
  }

  async replay(ids: readonly string[]): Promise<void> {
    const now = clock.now();
    for (const id of ids) {
      const entry = this.#entries.map.get(id)!;
      this.#entries.map.set(id, { ...entry, since: now, attempts: 0, failures: 0, at: now, parked: false });
    }
    await this.#entries.flushed();
    this.#wakeAt(now);
  }

  async discard(ids: readonly string[]): Promise<void> {
    for (const id of ids) this.#remove(id);
    await this.#entries.flushed();
  }

  #remove(id: string): void {
    this.#entries.map.delete(id);
    this.#contents.map.delete(id);
  }

  #serverOf({ account }: Entry): MailServer | undefined {
    return this.#servers.findLast((server) => server.account === account);
  }

  #wakeAt(at: number): void {
    if (this.#stopping.signal.aborted || (this.#next && this.#next.at <= at)) return;
    const round = (): void => {
      this.#next = undefined;
      this.#rounds
        .run(() => this.#sendDue())
        .catch((error: unknown) => {
          this.#ctx.log.error(error, "The mails that wait could not be sent");
          this.#wakeAt(clock.now() + RETRY.longestMs);
        });
    };
    this.#next?.timer.cancel();
    this.#next = { at, timer: clock.after(at - clock.now(), round, { background: true }) };
  }

  async #sendDue(): Promise<void> {
    /** Until when each unwell server is left alone. */
    const pauses = new Map<string, number>();
    let waiting = 0;
    let cause = "";
    for (const [id, stored] of this.#entries.map.entries()) {
      const server = this.#serverOf(stored);
      if (this.#stopping.signal.aborted) return;
      if (stored.parked || !server) continue;
      const isDue = stored.at <= clock.now() && !pauses.has(stored.account);
      const entry = isDue ? await this.#sendOnce(id, server, pauses) : stored;
      if (!entry || entry.parked) continue;
      waiting++;
      cause = entry.cause;
      this.#wakeAt(Math.max(entry.at, pauses.get(entry.account) ?? 0));
    }
    if (thisWorker && this.#servers.length > 0) this.#wakeAt(clock.now() + LOOK_FROM_WORKER_MS);
    const note = waiting > 0 ? `Mails that some recipients are to get later: ${waiting}. ${cause}` : undefined;
    this.#ctx.setCondition("deferred mail", note, "note");
  }

  /** Routes in several processes may send through the same server. */
  async #sendOnce(id: string, server: MailServer, pauses: Map<string, number>): Promise<Entry | undefined> {
    const release = claimStored(this.#ctx, `mail ${id}`);
    try {
      const entry = this.#entries.map.get(id);
      if (!entry || entry.parked || entry.at > clock.now()) return entry;
      return release ? await this.#send(id, entry, server, pauses) : { ...entry, at: clock.now() + RETRY.firstMs };
    } finally {
      release?.();
    }
  }

  /** Gives what is left of it. */
  async #send(id: string, entry: Entry, server: MailServer, pauses: Map<string, number>): Promise<Entry | undefined> {
    const mail = this.#contents.map.get(id)!;
    const attempts = entry.attempts + 1;
    const retry = { ...entry, attempts, at: clock.now() + backoffDelay(RETRY, attempts) };
    let left: Entry | undefined;
    try {
      const envelope = { from: entry.from, to: [...entry.to] };
      const { deferred, rejected } = await server.send({ ...mail, envelope }, this.#stopping.signal);
      // Those who are refused stay with the mail, which is parked once only they are left.
      const refusals = [...deferred, ...rejected];
      if (refusals.length > 0) left = { ...retry, to: recipientsOf(refusals), cause: messageOf(refusals[0]) };
    } catch (error) {
      if (this.#stopping.signal.aborted) return entry;
      const failure = await server.failureOf(error as SmtpError, true);
      const failures = entry.failures + Number(!isOutage(failure));
      const isAboutThisMail = !isOutage(failure) || answerOf(error as SmtpError) === "later";
      const at =
        isOutage(failure) && failure.refusedLogin ? Math.max(retry.at, clock.now() + LOGIN_PAUSE_MS) : retry.at;
      const isTooOld = isAboutThisMail && clock.now() - entry.since > GIVE_UP_MS;
      const parked = isTooOld || fateOf(outcomeOf(failure), failures, DEFAULT_RETRY) === "park";
      if (!isAboutThisMail) pauses.set(entry.account, at);
      left = { ...retry, failures, parked, at: parked ? clock.now() : at, cause: messageOf(failure) };
    }
    if (left?.parked) this.#ctx.log.error("A mail to %s is parked: %s", left.to.join(", "), left.cause);
    if (left) this.#entries.map.set(id, left);
    else this.#remove(id);
    await this.#entries.flushed();
    return left;
  }
}
