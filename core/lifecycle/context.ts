import { mkdirSync } from "node:fs";
import { Problem, type BundleContext, type Container, type PrepareContext } from "../api/index.ts";
import { servicesFor } from "../services/registry.ts";
import type { Activation } from "./activation.ts";
import type { Bundle, Slot } from "./bundle.ts";
import { withDeadline } from "./deadline.ts";
import type { Runtime } from "./runtime.ts";

export function commonContext(
  runtime: Runtime,
  slot: Slot,
): Pick<PrepareContext, "bundle" | "home" | "log" | "logger" | "import"> {
  const { root: _, ...identity } = slot.identity;
  return {
    bundle: slot.identity,
    home: runtime.home,
    log: slot.log,
    logger: (name) => runtime.logs.logger(name, identity),
    import: <T>(specifier: string) => slot.load.import(specifier) as Promise<T>,
  };
}

/** The change waits for the hook that asked for it, so a hook that waited for the change would never end. */
function refuseAwaitInHook(change: Promise<unknown>, bundle: Bundle): unknown {
  change.catch((error: unknown) => bundle.slot.log.error(error, "A change that it asked for failed"));
  const refusal = (): Promise<never> =>
    Promise.reject(
      new Problem("CHANGE_AWAITED_IN_HOOK", {
        message: `${bundle.slot.title} awaits a change to the container inside a lifecycle hook, and changes run one at a time.`,
        hint: "Ask for it without await: it runs when the present change has ended.",
      }),
    );
  return {
    // oxlint-disable-next-line unicorn/no-thenable
    then: (...handlers: []) => (bundle.hooks > 0 ? refusal() : change).then(...handlers),
    catch: change.catch.bind(change),
    finally: change.finally.bind(change),
  };
}

function containerFor(container: Container, bundle: Bundle): Container {
  const guard = <T extends object>(admin: T): T =>
    new Proxy(admin, {
      get(target, key) {
        const member: unknown = Reflect.get(target, key);
        if (key === "bundles" || key === "features" || key === "config" || key === "deploy" || key === "log")
          return guard(member as object);
        if (typeof member !== "function") return member;
        return (...values: unknown[]) => {
          const result: unknown = member.apply(target, values);
          return result instanceof Promise && bundle.hooks > 0 ? refuseAwaitInHook(result, bundle) : result;
        };
      },
    });
  return guard(container);
}

export function bundleContext(runtime: Runtime, bundle: Bundle, activation: Activation): BundleContext {
  const { slot, scope, hooks, conditions } = activation;
  const onError = (error: unknown): void => slot.log.error(error, "A listener or clean-up step failed");
  const owner = { bundleId: bundle.id, scope, onError };
  return {
    ...commonContext(runtime, slot),
    scope,
    signal: activation.aborter.signal,
    services: servicesFor(runtime.registry, owner),
    config: runtime.configWatchers.configFor({ ...owner, log: slot.log, reads: slot.reads, watched: slot.watchedPids }),
    container: containerFor(runtime.host.container, bundle),
    get dataFolder() {
      const folder = runtime.dataFolderOf(slot.record);
      mkdirSync(folder, { recursive: true });
      return folder;
    },
    onPause: (hook) => {
      hooks.pause.push(hook);
    },
    onDrain: (hook) => {
      hooks.drain.push(hook);
    },
    onResume: (hook) => {
      hooks.resume.push(hook);
    },
    onStop: (hook) => {
      scope.own("a stop hook", hook);
    },
    afterChange: (action) =>
      runtime.queue.afterChange(async () => {
        await withDeadline(
          runtime.settings.startTimeout,
          "An action after a change",
          Promise.resolve().then(action),
        ).catch(onError);
      }),
    onBundleEvent: (listener) => {
      scope.own("a bundle listener", runtime.host.container.onBundleEvent(listener));
    },
    setCondition(topic, reason, kind = "outage") {
      if (reason === undefined) conditions.delete(topic);
      else conditions.set(topic, { reason: runtime.logs.masker.mask(reason), kind });
    },
  };
}
