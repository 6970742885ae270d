// `ctx.container` in a worker: it shows what runs in this process, and changes nothing.
import { Problem, type BundleAdmin, type ConfigAdmin, type Container, type Services } from "../../api/index.ts";
import { describeBundle } from "../../lifecycle/describe.ts";
import { logAdmin } from "../../log/admin.ts";
import { product } from "../../product.ts";
import type { WorkerRuntime } from "./runtime.ts";

/** Whatever `offered` lacks is refused with the reason. */
function orRefusal<T extends object>(path: string, offered: Partial<T> = {}): T {
  const refusal = (member: string) => (): never => {
    throw new Problem("WORKER_CANNOT_CROSS", {
      message: `${path}.${member} works only in the main process, and this bundle runs in a worker.`,
      hint: "Keep a bundle that manages the container out of etc/workers.cfg.",
    });
  };
  return new Proxy(offered, {
    get: (target, key) => (key in target || key === "then" ? Reflect.get(target, key) : refusal(String(key))),
  }) as T;
}

export function workerContainer(runtime: WorkerRuntime, services: Services): Container {
  const { bundles, home, logs } = runtime;
  const config = orRefusal<ConfigAdmin>("container.config");
  return orRefusal<Container>("container", {
    version: product.version,
    home,
    services,
    config,
    log: logAdmin(logs, config, runtime.config),
    features: orRefusal("container.features"),
    deploy: orRefusal("container.deploy"),
    workers: orRefusal("container.workers"),
    onBundleEvent: (listener) => runtime.listen(listener),
    bundles: orRefusal<BundleAdmin>("container.bundles", {
      list: () => bundles.all().map((bundle) => describeBundle(runtime, bundle)),
      get: (id) => bundles.get(id) && describeBundle(runtime, bundles.get(id)!),
    }),
  });
}
