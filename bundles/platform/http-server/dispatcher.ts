import type { IncomingMessage, ServerResponse } from "node:http";
import { clock, type Timer } from "caravanserai/internal";
import { Call } from "./call.ts";
import type { Mount } from "./mount.ts";
import { PathTree } from "./path-tree.ts";
import { PathPattern, type PathMatch } from "./paths.ts";
import { afterEarlierReplies } from "./pipelining.ts";
import { replyText } from "./reply.ts";

const MAX_HELD = 10_000;
/** A drain and a start may each take 30 s. */
export const MAX_HOLD_MS = 65_000;

interface Candidate {
  readonly mount: Mount;
  readonly match: PathMatch;
}

interface Index {
  /** The closest match first. */
  readonly tree: PathTree<Mount>;
  /** For each path that a mount spells, all that match it; null until its first request. */
  readonly byLiteralPath: Map<string | undefined, readonly Candidate[] | null>;
}

function indexOf(mounts: readonly Mount[]): Index {
  const takesAll = (mount: Mount): number => Number(!mount.spec.methods);
  const sorted = mounts.toSorted((a, b) => PathPattern.compare(a.pattern, b.pattern) || takesAll(a) - takesAll(b));
  return { tree: new PathTree(sorted), byLiteralPath: new Map(mounts.map(({ pattern }) => [pattern.literal, null])) };
}

function matching({ tree, byLiteralPath }: Index, path: string): readonly Candidate[] {
  const known = byLiteralPath.get(path);
  if (known) return known;
  const candidates: Candidate[] = [];
  for (const mount of tree.along(path)) {
    const match = mount.pattern.match(path);
    if (match) candidates.push({ mount, match });
  }
  if (known === null) byLiteralPath.set(path, candidates);
  return candidates;
}

/** Finds the mount for each request of one listener, and holds the request while that mount is away. */
export class Dispatcher {
  /** In a worker: may put another mount in place of the one that was found. */
  detour: ((call: Call, mount: Mount | undefined) => Mount | undefined) | undefined;
  #mounts: readonly Mount[] = [];
  /** Made at the first request, since a deploy changes the mounts one by one. */
  #index: Index | undefined;
  readonly #held = new Map<Call, Timer>();

  get mounts(): readonly Mount[] {
    return this.#mounts;
  }

  set mounts(mounts: readonly Mount[]) {
    this.#mounts = mounts;
    this.#index = undefined;
    this.release();
  }

  receive(request: IncomingMessage, response: ServerResponse, expectsContinue: boolean): void {
    let call: Call;
    try {
      call = new Call(request, response, expectsContinue);
    } catch {
      return replyText(response, 400, "The request's path is malformed.");
    }
    if (response.socket) this.dispatch(call);
    else afterEarlierReplies(call, (next) => this.dispatch(next));
  }

  /** Looks again at every request that waits. */
  release(): void {
    for (const [call, timer] of [...this.#held]) {
      timer.cancel();
      this.#held.delete(call);
      if (!call.request.socket.destroyed) this.dispatch(call);
    }
  }

  /** Answers those that wait, for a listener that closes. */
  turnAway(): void {
    for (const call of [...this.#held.keys()]) this.#unavailable(call);
  }

  /** For a call that its handler has left unanswered. */
  dispatchAgain(call: Call): void {
    call.served = false;
    call.memory = undefined;
    if (!call.request.socket.destroyed) this.dispatch(call);
  }

  dispatch(call: Call): void {
    const method = call.request.method!;
    let mount: Mount | undefined;
    try {
      mount = this.#find(call, method) ?? (method === "HEAD" ? this.#find(call, "GET") : undefined);
      if (this.detour) mount = this.detour(call, mount);
      if (!mount) return this.#refuse(call);
    } catch {
      return replyText(call.response, 400, "The request's path has a broken percent escape.");
    }
    if (mount.state === "refusing") return this.#unavailable(call);
    if (mount.takes(call)) mount.intake.offer(call);
    else this.#hold(call);
  }

  #candidatesFor(path: string): readonly Candidate[] {
    this.#index ??= indexOf(this.#mounts);
    return matching(this.#index, path);
  }

  #find(call: Call, method: string): Mount | undefined {
    for (const { mount, match } of this.#candidatesFor(call.path))
      if (mount.accepts(method)) return this.#matched(call, mount, match);
    return undefined;
  }

  #matched(call: Call, mount: Mount, { params, rest }: PathMatch): Mount {
    call.params = params;
    call.rest = rest;
    return mount;
  }

  #refuse({ path, response }: Call): void {
    const found = this.#candidatesFor(path).map(({ mount }) => mount);
    const asDeclared = found.toSorted((one, other) => this.#mounts.indexOf(one) - this.#mounts.indexOf(other));
    const allowed = new Set(asDeclared.flatMap(({ spec }) => spec.methods ?? []));
    if (allowed.size === 0) replyText(response, 404, "Not Found");
    else replyText(response, 405, "Method Not Allowed", { Allow: [...allowed].join(", ") });
  }

  #hold(call: Call): void {
    call.admitted = true;
    if (this.#held.size >= MAX_HELD) this.#unavailable(call);
    else
      this.#held.set(
        call,
        clock.after(MAX_HOLD_MS, () => this.#unavailable(call), { background: true }),
      );
  }

  #unavailable(call: Call): void {
    this.#held.get(call)?.cancel();
    this.#held.delete(call);
    replyText(call.response, 503, "Service Unavailable");
  }
}
