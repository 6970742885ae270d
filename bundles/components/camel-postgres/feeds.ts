// A feed is one connection on which a server sends, with what it has sent. It outlives a redeploy of its route, so that
// the next revision goes on with the next message.
import { isProblem, Problem, type BundleContext } from "caravanserai";
import type { Consumer, Inlet } from "caravanserai/camel-core";
import { Reconnector } from "caravanserai/delivery";
import { explain, finishesWithin, Mutex } from "caravanserai/internal";
import { postgresDetailsOf, type DataSource, type LinkKind, type ServerLink } from "caravanserai/jdbc";
import { Intake, type IntakeOptions } from "./intake.ts";

/** A start waits so long for the first connection, and then goes on without it. */
const FIRST_ATTEMPT_MS = 10_000;

/** What a feed does with its connections. */
export interface Reader {
  /** Sets a new connection up, and resolves once messages flow. A `Problem` says that the set-up is at fault. */
  begin(link: ServerLink, lost: (cause: unknown) => void): Promise<void>;
  /** That connection has gone. */
  interrupted?(): void;
  /** The feed ends. The connection, if there is one, is still open. */
  end(): Promise<void>;
}

export interface FeedRequest extends IntakeOptions {
  /** Requests with one key are for the same thing on the same server. */
  readonly key: string;
  /** A feed is used again only with equal settings. */
  readonly settings: unknown;
  readonly source: DataSource;
  readonly linkKind: LinkKind;
  reader(intake: Intake): Reader | Promise<Reader>;
}

class Feed {
  readonly request: FeedRequest;
  readonly intake: Intake;
  inlet: Inlet | undefined;
  readonly #reader: Reader;
  readonly #reconnector: Reconnector<ServerLink>;
  /** Also while it is being set up. */
  #link: ServerLink | undefined;
  #failure: unknown;
  #closed = false;

  constructor(ctx: BundleContext, request: FeedRequest, intake: Intake, reader: Reader) {
    this.request = request;
    this.intake = intake;
    this.#reader = reader;
    this.#reconnector = new Reconnector({
      subject: request.origin,
      log: ctx.log,
      connect: (lost) => this.#connect(lost),
      disconnect: (link) => link.close(),
      refusesLogin: (cause) => postgresDetailsOf(cause).refusedLogin === true,
      changed: (link, cause) => {
        this.#failure = cause;
        if (!link) void this.#hangUp();
        this.showState();
      },
    });
  }

  /** Throws what the first attempt has found wrong with the set-up. A server that is away is only an outage. */
  async started(): Promise<void> {
    await finishesWithin(FIRST_ATTEMPT_MS, this.#reconnector.attempted());
    if (isProblem(this.#failure)) throw this.#failure;
  }

  showState(): void {
    const { connection, outage } = this.#reconnector;
    const connecting = connection ? undefined : `${this.request.origin} is being set up.`;
    this.inlet?.outage(isProblem(this.#failure) ? explain(this.#failure) : (outage?.message ?? connecting));
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#reconnector.stop();
    try {
      await this.#reader.end();
    } finally {
      await this.#hangUp();
    }
  }

  async #connect(lost: (cause: unknown) => void): Promise<ServerLink> {
    const link = await this.request.source.link(this.request.linkKind, lost);
    if (this.#closed) return link;
    this.#link = link;
    await this.#reader.begin(link, lost);
    return link;
  }

  async #hangUp(): Promise<void> {
    const link = this.#link;
    this.#link = undefined;
    this.intake.readFrom(undefined);
    this.#reader.interrupted?.();
    await link?.close();
  }
}

export class Feeds {
  readonly #ctx: BundleContext;
  readonly #feeds = new Map<string, Feed>();
  /** A feed must have let go of its slot before the next one asks for it. */
  readonly #changing = new Mutex();

  constructor(ctx: BundleContext) {
    this.#ctx = ctx;
    ctx.onStop(() => this.#changing.run(() => Promise.all([...this.#feeds.values()].map((feed) => this.#close(feed)))));
  }

  async consume(inlet: Inlet, request: FeedRequest): Promise<Consumer> {
    const { feed, isNew } = await this.#changing.run(() => this.#claim(inlet, request));
    const { intake } = feed;
    inlet.scope.own(request.origin, () => {
      intake.pause();
      feed.inlet = undefined;
      this.#ctx.afterChange(() => this.#changing.run(async () => feed.inlet ?? this.#close(feed)));
    });
    if (isNew) await feed.started();
    feed.showState();
    return {
      redelivers: true,
      resume: () => intake.resume(),
      pause: () => intake.pause(),
      drain: () => intake.parked(),
    };
  }

  async #claim(inlet: Inlet, request: FeedRequest): Promise<{ feed: Feed; isNew: boolean }> {
    const known = this.#feeds.get(request.key);
    if (known?.inlet)
      throw new Problem("SLOT_IN_USE", {
        message: `${request.origin} is read by the route ${known.inlet.routeId} already.`,
        hint: "Give each route a slot of its own.",
      });
    const sameSettings = JSON.stringify(known?.request.settings) === JSON.stringify(request.settings);
    const kept = sameSettings && known?.request.source === request.source ? known : undefined;
    if (known && !kept) await this.#close(known);
    const intake = kept?.intake ?? new Intake(this.#ctx);
    intake.deliverTo(inlet, request);
    const feed = kept ?? new Feed(this.#ctx, request, intake, await request.reader(intake));
    feed.inlet = inlet;
    this.#feeds.set(request.key, feed);
    return { feed, isNew: !kept };
  }

  async #close(feed: Feed): Promise<void> {
    if (this.#feeds.get(feed.request.key) !== feed) return;
    this.#feeds.delete(feed.request.key);
    await feed.close();
  }
}
