import { Problem, type Scope } from "caravanserai";
import { Mutex } from "caravanserai/internal";
import { component, type Consumer, type Endpoint } from "caravanserai/camel-core";
import { cluster } from "caravanserai/cluster";

function partsOf({ path }: Endpoint): { lock: string; uri: string } {
  const [, lock, uri] = /^([^:?]+):([\w+.-]+:[^]*)$/.exec(path) ?? [];
  if (!lock || !uri)
    throw new Problem("ROUTE_INVALID", {
      message: "master: needs a lock's name and an endpoint.",
      hint: "Write master:NAME:timer:tick, for example.",
    });
  if (/^(?:direct|direct-vm|seda|vm|master):/.test(uri)) {
    throw new Problem("ROUTE_INVALID", {
      message: `master: cannot stand before ${uri.split(":")[0]}:.`,
      hint: "Put it before the source that feeds this route from outside.",
    });
  }
  return { lock: lock.trim(), uri };
}

export const master = component({
  schemes: ["master"],
  summary: "Consumes from an endpoint on one container of the cluster at a time.",
  syntax: "master:lock:endpoint",
  pathParameters: "namespace:delegateUri",
  options: {},
  // The options are those of the inner endpoint.
  optionsStart: () => -1,
  async prepare(endpoint, site) {
    await site.checkSource(partsOf(endpoint).uri);
    site.need(cluster);
  },
  async consume(endpoint, inlet) {
    const { lock, uri } = partsOf(endpoint);
    const open = await inlet.source(uri);
    let scope: Scope | undefined;
    let inner: Consumer | undefined;
    let leading = false;
    let pausedFor: Parameters<Consumer["pause"]>[0] | undefined = "drain";
    let consuming = false;
    const mutex = new Mutex();
    const adjust = (): Promise<void> =>
      mutex.run(async () => {
        const wanted = leading && pausedFor === undefined;
        if (!inner || wanted === consuming) return;
        consuming = wanted;
        await (wanted ? inner.resume() : inner.pause(pausedFor ?? "drain"));
      });
    const showStandby = (standby: boolean): void => {
      inlet.ctx.setCondition(
        `lock of route ${inlet.routeId}`,
        standby ? `It stands by for ${lock}; cluster:node-list shows who leads.` : undefined,
        "note",
      );
    };
    showStandby(true);
    inlet.scope.own("standby note", () => showStandby(false));
    // Made first, so that it closes after this container has stepped down.
    const terms = inlet.scope.child("terms");
    inlet
      .need(cluster)()
      .campaign(lock, inlet.scope, {
        async lead(term) {
          scope = terms.child(`lead of ${lock}`);
          inner = await open(scope, () => term.holds());
          leading = true;
          showStandby(false);
          await adjust();
        },
        async stepDown(deadline) {
          leading = false;
          try {
            await adjust();
            if (inner) await inlet.drainRoute(deadline);
          } finally {
            inner = undefined;
            consuming = false;
            showStandby(true);
            await scope?.close();
          }
        },
      });
    return {
      resume() {
        pausedFor = undefined;
        return adjust();
      },
      pause(reason) {
        pausedFor = reason;
        return adjust();
      },
      drain: (deadline) => inner?.drain?.(deadline),
      busy: () => inner?.busy?.() ?? true,
    };
  },
});
