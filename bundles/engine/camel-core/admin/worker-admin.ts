// In a worker: lets the main process see and manage this engine's routes.
import type { BundleContext } from "caravanserai";
import { messageOf, type Crossing } from "caravanserai/internal";
import type { RouteDefinition } from "caravanserai/routes";
import type { Mocks } from "../components/mocks.ts";
import type { CamelAdmin, ContextInfo, Depth, Failure, GroupInfo, InflightInfo, Reply, Request } from "../spi/admin.ts";
import type { RouteEvent, RouteInfo, RouteSelector, Snapshot, StepInfo } from "../spi/admin.ts";

export const ADMIN_TOPIC = "camel admin";

/** Past this many in one turn, a trace skips steps rather than slow the routes. */
const MOST_TOLD_A_TURN = 1000;
const MOST_TESTED = 5000;

export interface View {
  readonly contexts: readonly ContextInfo[];
  readonly routes: readonly RouteInfo[];
  readonly inflight: readonly InflightInfo[];
  readonly failures: readonly Failure[];
  readonly details: readonly {
    readonly contextId: string;
    readonly routeId: string;
    readonly steps: readonly StepInfo[];
    readonly definition: RouteDefinition;
  }[];
  readonly groups: readonly GroupInfo[];
}

export interface WorkerAdmin extends Pick<CamelAdmin, "control" | "resetStatistics" | "resolveGroup" | "send"> {
  view(depth: Depth): Partial<View>;
  enter(
    selector: RouteSelector,
    request: Request,
    pattern: "InOnly" | "InOut",
  ): Promise<{ steps: Snapshot[]; reply?: Reply; error?: string }>;
  watch(id: number, kind: "time" | "trace" | "events", selector: RouteSelector | undefined): void;
  unwatch(id: number): void;
}

export interface MainAdmin {
  /** A route has started or stopped here. */
  changed(): Promise<void>;
  seen(watcher: number, seen: Snapshot | RouteEvent): void;
  mocked(name: string, message: Reply, bundleId: number): ReturnType<Mocks["keep"]>;
}

/** What JSON can hold. A user's function or object in a definition is shown by its name. */
function plain<T>(value: T): T {
  const named = (_key: string, inner: unknown): unknown => {
    if (typeof inner === "function") return `TypeScript ${inner.name || "function"}`;
    if (typeof inner === "bigint" || inner instanceof RegExp) return String(inner);
    const isInstance = inner instanceof Object && !Array.isArray(inner) && inner.constructor !== Object;
    return isInstance ? `TypeScript ${inner.constructor.name}` : inner;
  };
  return JSON.parse(JSON.stringify(value, named)) as T;
}

function viewOf(admin: CamelAdmin, depth: Depth): Partial<View> {
  const routes = admin.routes();
  const detailOf = ({ contextId, id: routeId }: RouteInfo): View["details"][number] =>
    plain({ contextId, routeId, ...admin.detail({ contextId, routeId })! });
  return {
    routes,
    contexts: admin.contexts(),
    ...(depth === "exchanges" && { inflight: admin.inflight(), failures: admin.failures() }),
    ...(depth === "steps" && { details: routes.map(detailOf) }),
    ...(depth === "groups" && { groups: admin.groups() }),
  };
}

export function serveAdmin(ctx: BundleContext, crossing: Crossing, admin: CamelAdmin, mocks: Mocks): void {
  const endings = new Map<number, () => void>();
  let told = 0;
  const teller = (id: number) => (seen: Snapshot | RouteEvent) => {
    if (told === 0)
      setImmediate(() => {
        told = 0;
      });
    told++;
    if (told <= MOST_TOLD_A_TURN || "type" in seen) main.notify("seen", id, seen);
  };
  const methods: WorkerAdmin = {
    view: (depth) => viewOf(admin, depth),
    control: (action, selector) => admin.control(action, selector),
    resetStatistics: (selector) => admin.resetStatistics(selector),
    resolveGroup: (action, id) => admin.resolveGroup(action, id),
    send: (uri, request, how) => admin.send(uri, request, how),
    async enter(selector, request, pattern) {
      const steps: Snapshot[] = [];
      const keep = (step: Snapshot): void => {
        if (steps.length < MOST_TESTED || (step.error && steps.length < 2 * MOST_TESTED)) steps.push(step);
      };
      try {
        await admin.enter(selector, request, pattern, keep);
        return { steps, reply: { body: steps.at(-1)?.body, headers: { ...steps.at(-1)?.headers } } };
      } catch (error) {
        return { steps, error: messageOf(error) };
      }
    },
    watch(id, kind, selector = {}) {
      if (kind === "time") endings.set(id, admin.time());
      else endings.set(id, kind === "trace" ? admin.trace(selector, teller(id)) : admin.onEvent(teller(id)));
    },
    unwatch(id) {
      endings.get(id)?.();
      endings.delete(id);
    },
  };
  const main = crossing.connect<MainAdmin>(ADMIN_TOPIC, methods);
  mocks.keep = (name, message, bundleId) => main.call("mocked", name, message, bundleId);
  // The engine of the main process may be stopping too.
  const tellOfChange = (): Promise<void> => main.call("changed").catch(() => undefined);
  ctx.onBundleEvent(({ type }) => {
    if (type === "started" || type === "stopped") ctx.afterChange(tellOfChange);
  });
  ctx.onStop(() => main.close());
}
