import type { Connection, Crossing, Methods } from "../internal/index.ts";
import type { Placement } from "./placement.ts";

type Accept = (connection: Connection<object>) => object;

/** The topics that the main process serves to its workers. */
export class MainCrossing implements Crossing {
  readonly #placement: Placement;
  readonly #topics = new Map<string, { readonly accept: Accept; readonly open: Set<Connection<object>> }>();

  constructor(placement: Placement) {
    this.#placement = placement;
  }

  serve<Remote extends Methods<Remote>>(topic: string, accept: (connection: Connection<Remote>) => object): () => void {
    const served = { accept: accept as Accept, open: new Set<Connection<object>>() };
    this.#topics.set(topic, served);
    return () => {
      if (this.#topics.get(topic) === served) this.#topics.delete(topic);
      for (const connection of served.open) connection.close();
    };
  }

  connect(): never {
    throw new Error("Only a worker connects.");
  }

  placementOf(bundleName: string): ReturnType<Crossing["placementOf"]> {
    return this.#placement.summaryOf(bundleName);
  }

  /** Returns this end's methods, if the topic is served. */
  accept(topic: string, connection: Connection<object>): object | undefined {
    const served = this.#topics.get(topic);
    served?.open.add(connection);
    connection.onClose(() => served?.open.delete(connection));
    return served?.accept(connection);
  }
}
