import { mkdirSync } from "node:fs";
import { Problem, type BundleContext, type Container, type PrepareContext } from "../api/index.ts";
import { servicesFor } from "../services/registry.ts";
import type { Activation } from "./activation.ts";
import { withDeadline } from "./deadline.ts";
import type { Installation } from "./installation.ts";
import type { Runtime } from "./runtime.ts";

export type ContextRuntime = Pick<
  Runtime,
  "home" | "logs" | "registry" | "configWatchers" | "bundles" | "queue" | "settings" | "host"
>;

const ADMINS = new Set<PropertyKey>(["bundles", "features", "config", "deploy", "log", "workers"]);

export function commonContext(
  { home, logs }: Pick<Runtime, "home" | "logs">,
  installation: Installation,
): Pick<PrepareContext, "bundle" | "home" | "log" | "logger" | "import" | "folderOf"> {
  const { root: _, ...identity } = installation.identity;
  return {
    bundle: installation.identity,
    home,
    log: installation.log,
    logger: (name) => logs.logger(name, identity),
    import: <T>(specifier: string) => installation.load.import(specifier) as Promise<T>,
    folderOf: (name) => installation.load.wiring.providerOf(name).root,
  };
}

/** The change waits for the hook that asked for it, so a hook that waited for the change would never end. */
function refuseAwaitInHook(change: Promise<unknown>, activation: Activation): unknown {
  const { log, title } = activation.installation;
  change.catch((error: unknown) => log.error(error, "A change that it asked for failed"));
  const refusal = (): Promise<never> =>
    Promise.reject(
      new Problem("CHANGE_AWAITED_IN_HOOK", {
        message: `${title} awaits a change to the container inside a lifecycle hook, and changes run one at a time.`,
        hint: "Ask for it without await: it runs when the present change has ended.",
      }),
    );
  return {
    // oxlint-disable-next-line unicorn/no-thenable
    then: (...handlers: []) => (activation.inHook ? refusal() : change).then(...handlers),
    catch: change.catch.bind(change),
    finally: change.finally.bind(change),
  };
}

function containerFor(container: Container, activation: Activation): Container {
  const guard = <T extends object>(admin: T): T =>
    new Proxy(admin, {
      get(target, key) {
        const member: unknown = Reflect.get(target, key);
        if (typeof member !== "function") return ADMINS.has(key) ? guard(member as object) : member;
        return (...values: unknown[]) => {
          const result: unknown = member.apply(target, values);
          return result instanceof Promise && activation.inHook ? refuseAwaitInHook(result, activation) : result;
        };
      },
    });
  return guard(container);
}

export function bundleContext(runtime: ContextRuntime, activation: Activation): BundleContext {
  const { installation, scope, hooks, conditions } = activation;
  const { log } = installation;
  const onError = (error: unknown): void => log.error(error, "A listener or clean-up step failed");
  const owner = { bundleId: installation.record.id, scope, onError };
  return {
    ...commonContext(runtime, installation),
    scope,
    signal: activation.aborter.signal,
    services: servicesFor(runtime.registry, owner),
    config: runtime.configWatchers.configFor({ ...owner, log, use: installation.config }),
    container: containerFor(runtime.host.container, activation),
    get dataFolder() {
      const folder = runtime.bundles.dataFolderOf(installation.record);
      mkdirSync(folder, { recursive: true });
      return folder;
    },
    onPause(hook) {
      hooks.pause.push(hook);
    },
    onDrain(hook, waitsFor) {
      hooks.drain.push(hook);
      if (waitsFor) activation.drainReporters.push(waitsFor);
    },
    onResume(hook) {
      hooks.resume.push(hook);
    },
    onCommit: (action) => activation.onCommit(action),
    onStop(hook) {
      scope.own("a stop hook", hook);
    },
    afterChange: (action) =>
      runtime.queue.afterChange(async () => {
        const { startTimeout } = runtime.settings;
        await withDeadline(startTimeout, "An action after a change", Promise.resolve().then(action)).catch(onError);
      }),
    onBundleEvent(listener) {
      scope.own("a bundle listener", runtime.host.container.onBundleEvent(listener));
    },
    setCondition(topic, reason, kind = "outage") {
      if (reason === undefined) conditions.delete(topic);
      else conditions.set(topic, { reason: runtime.logs.masker.mask(reason), kind });
    },
  };
}
