import { serviceKey, type ServiceKey } from "caravanserai";
import { thisWorker } from "caravanserai/internal";
import type { Journal } from "caravanserai/journal";
import { DirectEndpoints } from "./components/direct-endpoints.ts";
import { Mocks } from "./components/mocks.ts";
import { SedaQueues } from "./components/seda-queue.ts";
import { AwaitedReplies } from "./runtime/awaited-replies.ts";
import type { Deployment, DeploymentHost } from "./runtime/deployment.ts";
import { Waiters } from "./runtime/flow.ts";
import { Journeys } from "./runtime/journey.ts";
import { KeysInFlight } from "./runtime/keys-in-flight.ts";
import { Watch } from "./runtime/watch.ts";
import { Sagas } from "./saga/sagas.ts";
import { AllGroups } from "./state/all-groups.ts";
import { HandOverQueues } from "./state/hand-over-queues.ts";
import { RouteStore } from "./state/store.ts";
import { StrandedState } from "./state/stranded.ts";
import { Caller } from "./workers/caller.ts";
import { Neighbours } from "./workers/neighbours.ts";

/** All that the routes of a container share, and that outlasts a redeploy. */
export class Engine implements DeploymentHost {
  readonly watch = new Watch();
  readonly deployments = new Set<Deployment>();
  readonly routeChanges = new Waiters();
  readonly workEnds = new Waiters();
  readonly replies = new AwaitedReplies();
  readonly traffic = { ended: 0, failed: 0, milliseconds: 0, failedUnits: 0 };
  readonly globals = new Map<number, Map<string, Map<string, unknown>>>();
  readonly direct = new DirectEndpoints();
  readonly keysInFlight = new KeysInFlight();
  readonly journeys = new Journeys();
  readonly mocks = new Mocks();
  readonly seda = new SedaQueues();
  readonly groups = new AllGroups();
  readonly neighbours = new Neighbours();
  readonly caller = new Caller(this.neighbours);
  readonly store: RouteStore;
  readonly handOvers: HandOverQueues;
  readonly sagas: Sagas;
  readonly stranded: StrandedState;
  readonly #routeNumbers = new Map<string, number>();

  /** Routes that are only checked need no journal. */
  constructor(journal?: Journal) {
    this.store = new RouteStore(journal, this.neighbours);
    this.handOvers = new HandOverQueues(this.store);
    this.sagas = new Sagas(this.store, this.handOvers);
    this.stranded = new StrandedState(this.store, this.deployments, {
      forget: (kind, name) => {
        if (kind === "aggregate") this.groups.byName.delete(name);
      },
      passOn: (kind, name) => {
        if (kind === "hand-over") this.handOvers.followConsumer(name);
      },
    });
  }

  /** A route with no id is numbered across the container, and keeps its number through a redeploy. */
  numberedRouteId(identity: string): string {
    const { line } = this.store.neighbours;
    if (thisWorker && line) return line.callSync("numberedRouteId", identity);
    if (!this.#routeNumbers.has(identity)) this.#routeNumbers.set(identity, this.#routeNumbers.size + 1);
    return `route${this.#routeNumbers.get(identity)}`;
  }

  /** Lets go of what a bundle's earlier revision had, and this one has not claimed. */
  takeOver(deployment: Deployment): void {
    const { id } = deployment.bundle;
    const own = [deployment, ...this.deployments].filter(({ bundle }) => bundle.id === id);
    this.seda.release(id, (queue) => own.some(({ claimed }) => claimed.has(`hand-over ${queue.storedName}`)));
  }

  /** Drops what an uninstalled bundle has left in memory. */
  forget(bundleId: number): void {
    this.globals.delete(bundleId);
    this.seda.forget(bundleId);
    this.groups.forget(bundleId);
  }
}

/** Only the engine's own compiler looks it up, in the context of the bundle that holds the routes. */
export const EngineService: ServiceKey<Engine> = serviceKey("camel.Engine");
