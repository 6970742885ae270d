import { choice, Problem, type Bound, type BundleContext, type Scope } from "caravanserai";
import { CamelAdmin, component, registerComponent, type Consumer, type Inlet } from "caravanserai/camel-core";
import { EVENT_TYPES, listen, type ContainerEvent } from "./events.ts";

const MAX_WAITING = 1000;
const TYPE = choice(EVENT_TYPES, { doc: "A kind of event." });

/** One route's events. It outlives a redeploy of that route. */
interface Inbox {
  readonly scope: Scope;
  readonly waiting: ContainerEvent[];
  dropped: number;
  wake?: () => void;
}

function typesIn(path: string): Set<string> {
  if (path === "*") return new Set(EVENT_TYPES);
  return new Set(
    path.split(",").map((written) => {
      try {
        return TYPE.parse(written)!;
      } catch {
        throw new Problem("OPTION_INVALID", {
          message: `There is no event "${written.trim()}".`,
          hint: `Write * or some of: ${EVENT_TYPES.join(",")}`,
        });
      }
    }),
  );
}

function consume(inbox: Inbox, inlet: Inlet): Consumer {
  const { log } = inlet.ctx.container;
  let paused = true;
  let delivering: Promise<void> | undefined;

  async function deliver(): Promise<void> {
    // Never from within the step or the broker that tells of it.
    await new Promise(setImmediate);
    while (!paused && inbox.waiting.length > 0) {
      const { type, subject, summary, cause, details = [] } = inbox.waiting.shift()!;
      const dropped =
        inbox.dropped > 0 ? [`${inbox.dropped} further events were dropped, since they came too fast.`] : [];
      const x = inlet.createExchange(log.mask([`${summary}.`, "", cause, ...details, ...dropped].join("\n")));
      inbox.dropped = 0;
      const headers = { Type: type, Subject: subject, Summary: summary, Cause: cause };
      for (const [name, value] of Object.entries(headers)) x.headers.set(`SeraiEvent${name}`, log.mask(value));
      await inlet.run(x);
    }
    delivering = undefined;
  }

  inbox.wake = () => {
    delivering ??= deliver();
  };
  return {
    resume() {
      paused = false;
      inbox.wake?.();
    },
    pause: () => {
      paused = true;
    },
    drain: () => delivering,
    busy: () => delivering !== undefined,
  };
}

export const needs = { admin: CamelAdmin } as const;

export function start(ctx: BundleContext, { admin }: Bound<typeof needs>): void {
  const inboxes = new Map<string, Inbox>();

  function open(key: string, types: ReadonlySet<string>): Inbox {
    const inbox: Inbox = { scope: ctx.scope.child(`events for ${key}`), waiting: [], dropped: 0 };
    listen(ctx, admin, inbox.scope, types, (event) => {
      // A route that fails to pass an event on would otherwise feed itself.
      if (event.route !== undefined && [...inboxes.keys()].some((listener) => listener.startsWith(`${event.route}\n`)))
        return;
      if (inbox.waiting.length < MAX_WAITING) inbox.waiting.push(event);
      else inbox.dropped++;
      inbox.wake?.();
    });
    inboxes.set(key, inbox);
    return inbox;
  }

  registerComponent(
    ctx.services,
    component({
      schemes: ["event"],
      summary: "Tells a route of dead letters, failures, paused routes and failed bundles.",
      syntax: "event:type,type",
      options: {},
      staysInMain: () => "only the main process learns of the container's events.",
      prepare: ({ path }) => typesIn(path),
      consume({ path }, inlet) {
        const key = `${inlet.contextId}/${inlet.routeId}\n${path}`;
        const inbox = inboxes.get(key) ?? open(key, typesIn(path));
        inlet.scope.own("events", () => {
          inbox.wake = undefined;
          if (!ctx.scope.closed)
            ctx.afterChange(() => {
              if (inbox.wake !== undefined) return undefined;
              const wasOpen = inboxes.delete(key);
              return wasOpen ? inbox.scope.close() : undefined;
            });
        });
        return consume(inbox, inlet);
      },
    }),
  );
}
