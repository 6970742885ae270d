import type { Engine } from "../engine.ts";
import type { StepNode } from "../runtime/step-node.ts";
import type { CamelTesting } from "../spi/admin.ts";
import { stepInfo } from "./admin.ts";
import type { Gateway } from "./gateway.ts";

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

function progressOf({ total, failed, children }: StepNode): number {
  return total + failed + sum(children.map(progressOf));
}

export function createTesting({ mocks, deployments, watch }: Engine, gateway: Gateway): CamelTesting {
  return {
    request: (uri, request = {}) => gateway.send(uri, request),
    mock: (name) => mocks.named(name),
    replaceEndpoint: (pattern, name) => mocks.replace(pattern, name),
    forget: (bundleId) => mocks.forget(bundleId),
    activity() {
      const routes = [...deployments].flatMap((deployment) => deployment.routes);
      return {
        progress: sum(routes.map(({ root, completed, redeliveries }) => progressOf(root) + completed + redeliveries)),
        inFlight: sum([...deployments].map(({ work }) => work.size)) + sum(routes.map(({ inflight }) => inflight)),
      };
    },
    steps: (bundleId) =>
      [...deployments]
        .filter(({ bundle }) => bundleId === undefined || bundle.id === bundleId)
        .flatMap(({ bundle, routes }) =>
          routes.map(({ id, root }) => ({ bundle: bundle.name, routeId: id, steps: root.children.map(stepInfo) })),
        ),
    lastFailure() {
      const failure = watch.failures.all.findLast(({ outcome }) => outcome !== "handled");
      return failure && `${failure.error} (route ${failure.routeId}, ${failure.label})`;
    },
  };
}
