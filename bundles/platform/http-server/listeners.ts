import type { Socket } from "node:net";
import { Problem, type Logger } from "caravanserai";
import { Mutex } from "caravanserai/internal";
import type { HttpServer, Mounted, MountInfo, MountOwner, MountSpec } from "./api.ts";
import { acceptorFor, bindAddress, Listener } from "./listener.ts";
import { Mount, type MountState } from "./mount.ts";

const WILDCARDS = new Set(["0.0.0.0", "::"]);

function liveMounts(listener: Listener): Mount[] {
  return listener.dispatcher.mounts.filter(({ state }) => state !== "vacated");
}

function conflict(spec: MountSpec, what: string, holder: Mount, hint: string): Problem {
  return new Problem("HTTP_CONFLICT", {
    at: spec.at,
    message: `${what} by ${holder.spec.label} of bundle ${holder.owner.bundle.name}.`,
    hint,
  });
}

/** A path would otherwise be open, or less closed, than the guard's author takes it to be. */
function refuseOtherGuard(listener: Listener, spec: MountSpec): void {
  if (spec.portGuard === undefined) return;
  const holder = liveMounts(listener).find((other) => (other.spec.portGuard ?? spec.portGuard) !== spec.portGuard);
  if (!holder) return;
  const how = holder.spec.portGuard === "" ? "without a security handler" : "under a security handler of its own";
  const hint =
    "In Camel a handler guards its whole port. Give all endpoints there equal handlers with the same users, or choose another port.";
  throw conflict(spec, `${listener.origin} is served ${how}`, holder, hint);
}

/** What the listeners of the main process tell the dealer of connections. */
export interface Dealing {
  deal(listener: Listener, socket: Socket): boolean;
  noteMount(listener: Listener): void;
}

export interface ReservedPort {
  readonly port: number;
  /** From now on connections may come for the mount. */
  serve(): void;
  release(): void;
}

/** How the listeners of a worker get their ports. */
export interface Borrowing {
  reserve(owner: MountOwner, spec: MountSpec): Promise<ReservedPort>;
  attach(listener: Listener): void;
  recall(listener: Listener): void;
}

interface Placed {
  readonly listener: Listener;
  readonly mount: Mount;
  readonly mounted: Mounted;
}

/** Opens a listener for its first mount, and closes it once a change has ended without any. */
export class Listeners implements HttpServer {
  dealing: Dealing | undefined;
  borrowing: Borrowing | undefined;
  readonly #log: Logger;
  readonly #open = new Set<Listener>();
  readonly #closing = new Set<Promise<void>>();
  readonly #mounting = new Mutex();

  constructor(log: Logger) {
    this.#log = log;
  }

  async mount(owner: MountOwner, spec: MountSpec): Promise<Mounted> {
    return (await this.place(owner, spec)).mounted;
  }

  place(owner: MountOwner, spec: MountSpec): Promise<Placed> {
    return this.#mounting.run(async () => {
      const reserved = await this.borrowing?.reserve(owner, spec);
      try {
        const listener = await this.#listenerFor(spec, reserved);
        const mount = new Mount(owner, spec, listener.dispatcher);
        const mounted = this.#attach(listener, mount, reserved);
        reserved?.serve();
        this.dealing?.noteMount(listener);
        return { listener, mount, mounted };
      } catch (error) {
        reserved?.release();
        throw error;
      }
    });
  }

  async probe(address: Pick<MountSpec, "host" | "port" | "at">): Promise<void> {
    const isOurs = [...this.#open].some(({ port }) => port === address.port);
    // On a port of ours only the host can be wrong.
    const acceptor = await acceptorFor(isOurs ? { ...address, port: 0 } : address, this.#log);
    acceptor.close();
  }

  at(origin: string): Listener | undefined {
    return [...this.#open].find((listener) => listener.origin === origin);
  }

  list(): MountInfo[] {
    return [...this.#open].flatMap((listener) =>
      liveMounts(listener).map(({ spec, state, owner, intake }) => ({
        url: listener.origin + (spec.prefix ? spec.path.replace(/\/?$/, "/*") : spec.path),
        methods: spec.methods?.join(",") ?? "*",
        state,
        bundle: owner.bundle.name,
        label: spec.label,
        refused: intake.refused,
      })),
    );
  }

  async close(): Promise<void> {
    for (const listener of this.#open) this.#close(listener);
    await Promise.all(this.#closing);
  }

  async #listenerFor(spec: MountSpec, reserved: ReservedPort | undefined): Promise<Listener> {
    const address = bindAddress(spec.host);
    for (const listener of this.#open) {
      if (listener.wantedPort !== spec.port || (reserved && reserved.port !== listener.port)) continue;
      const same = listener.address === address;
      if (same && listener.hasTls(spec.tls)) return listener;
      if (!same && (spec.port === 0 || !(WILDCARDS.has(address) || WILDCARDS.has(listener.address)))) continue;
      const [holder] = liveMounts(listener);
      if (holder) {
        const hint = `Everything on one port needs the same ${same ? "TLS settings" : "host"}. Make them equal, or choose another port.`;
        throw conflict(spec, `Port ${spec.port} is in use as ${listener.origin}`, holder, hint);
      }
      if (same && listener.canRenew(spec.tls)) {
        listener.renew(spec.tls);
        return listener;
      }
      this.#close(listener);
    }
    const listener = reserved ? await Listener.borrow(spec, reserved.port) : await Listener.open(spec, this.#log);
    listener.divert = (socket) => this.dealing?.deal(listener, socket) === true;
    this.borrowing?.attach(listener);
    this.#open.add(listener);
    if (!reserved) this.#log.info("Listening on %s", listener.origin);
    return listener;
  }

  #attach(listener: Listener, mount: Mount, reserved: ReservedPort | undefined): Mounted {
    const { dispatcher } = listener;
    const { owner, spec } = mount;
    const holder = liveMounts(listener).find(
      (other) => other.collidesWith(mount) && !(other.spec.shared && spec.shared),
    );
    if (holder)
      throw conflict(
        spec,
        `${listener.origin}${spec.path} is already served`,
        holder,
        "Give one of them another path, method or port.",
      );
    refuseOtherGuard(listener, spec);
    const stranger = spec.tls && liveMounts(listener).find((other) => other.owner.group !== owner.group);
    if (stranger) {
      const hint =
        "A TLS connection cannot move between processes. Put both in one group of etc/workers.cfg, or choose another port.";
      throw conflict(spec, `${listener.origin} is served from another process`, stranger, hint);
    }
    const enter = (state: MountState): void => {
      if (mount.state === "vacated") return;
      mount.enter(state);
      dispatcher.release();
    };
    // No closure here may see another mount, or each revision would keep the one before it alive.
    const staying = dispatcher.mounts.filter((other) => other.state !== "vacated" || !other.collidesWith(mount));
    if (staying.length < dispatcher.mounts.length) {
      mount.provisional = true;
      owner.afterChange(() => {
        mount.provisional = false;
        dispatcher.release();
      });
    }
    dispatcher.mounts = [...staying, mount];
    const unmount = owner.scope.own(`HTTP path ${spec.path}`, () => {
      mount.enter("vacated");
      reserved?.release();
      owner.afterChange(() => this.#remove(listener, mount));
    });
    return {
      port: listener.port,
      pause: () => enter("paused"),
      refuse: () => enter("refusing"),
      resume: () => enter("open"),
      drain: (deadline) => mount.drain(deadline),
      unmount: () => {
        void unmount();
      },
    };
  }

  async #remove(listener: Listener, mount: Mount): Promise<void> {
    const remaining = listener.dispatcher.mounts.filter((other) => other !== mount);
    // In a worker, the calls that wait may be for a path that has moved, so they go back to the main process.
    if (this.borrowing) {
      if (remaining.length === 0) this.borrowing.recall(listener);
      listener.dispatcher.mounts = remaining;
    }
    if (remaining.length === 0) this.#close(listener);
    listener.dispatcher.mounts = remaining;
    // The worker may be ended right after the change.
    if (this.borrowing) await Promise.all(this.#closing);
  }

  #close(listener: Listener): void {
    if (!this.#open.delete(listener)) return;
    const closing = listener.close().then(() => {
      this.#closing.delete(closing);
    });
    this.#closing.add(closing);
  }
}
