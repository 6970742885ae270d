import type { Scope } from "caravanserai";
import type { Consumer, Inlet, SourceOpener } from "caravanserai/camel-core";
import { cluster } from "caravanserai/cluster";
import { Mutex } from "caravanserai/internal";

/** Stands for the source that `open` makes, and has it only while this container leads the lock. */
export function oneAtATime(lock: string, inlet: Inlet, open: SourceOpener): Consumer {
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
}
