import type { BundleContext } from "caravanserai";
import { explain } from "caravanserai/internal";
import type { SslContext, TransportConnector } from "caravanserai/activemq-broker";
import type { Admission } from "./admission.ts";
import type { ConnectorInfo, Connectors, Protocol } from "./api.ts";
import type { Client } from "./client.ts";
import { Connector } from "./connector.ts";
import { buildDoorway, serviceFor, type Doorway } from "./doorway.ts";
import { readSettings, schemeOf, type Settings } from "./settings.ts";

const RETRY_MS = 2000;

export interface Layout {
  readonly connectors: readonly TransportConnector[];
  readonly sslContext: SslContext | undefined;
}

interface Planned {
  readonly definition: TransportConnector;
  readonly uri: string;
  /** Equal keys keep their listener and its clients through an edit. */
  readonly key: string;
  connector?: Connector;
  ready?: { readonly settings: Settings; readonly doorway: Doorway; readonly ignored: readonly string[] };
  problem?: unknown;
}

function stateOf({ definition, connector, ready, problem }: Planned): Pick<ConnectorInfo, "state" | "reason"> {
  if (problem) return { state: "blocked", reason: explain(problem) };
  if (ready)
    return connector!.blocked ? { state: "blocked", reason: connector!.blocked } : { state: "open", reason: "" };
  return {
    state: "idle",
    reason: `Opens once the feature ${definition.protocols.map((protocol) => `broker-${protocol}`).join(" or ")} is installed.`,
  };
}

/** Keeps the open connectors in step with the configuration, the installed protocols and the accounts. */
export class Switchboard implements Connectors {
  readonly #ctx: BundleContext;
  readonly #admission: Admission;
  readonly #conditions = new Map<string, string>();
  #protocols: Protocol[] = [];
  #layout: Layout = { connectors: [], sslContext: undefined };
  #current: Planned[] = [];
  #turn: Promise<void> = Promise.resolve();
  #retry: NodeJS.Timeout | undefined;

  constructor(ctx: BundleContext, admission: Admission) {
    this.#ctx = ctx;
    this.#admission = admission;
  }

  list(): ConnectorInfo[] {
    return this.#current.map((planned) => {
      const {
        definition: { name, host, port },
        uri,
        connector,
      } = planned;
      return {
        name,
        uri,
        host,
        port: connector?.port ?? port,
        ...stateOf(planned),
        connections: connector?.clients.size ?? 0,
      };
    });
  }

  clients(): Client[] {
    return this.#current.flatMap(({ connector }) => [...(connector?.clients.values() ?? [])]);
  }

  settled(): Promise<void> {
    return this.#turn;
  }

  /** Throws what is wrong with a layout, and changes nothing. */
  async check(layout: Layout): Promise<void> {
    const faulty = (await this.#plan(layout)).find(({ problem }) => problem);
    if (faulty) throw faulty.problem;
  }

  apply(layout: Layout): Promise<void> {
    this.#layout = layout;
    return this.refresh();
  }

  add(protocol: Protocol): void {
    this.#protocols = [...this.#protocols, protocol];
    void this.refresh();
  }

  remove(protocol: Protocol): void {
    this.#protocols = this.#protocols.filter((other) => other !== protocol);
    for (const { connector } of this.#current) connector?.dismiss(protocol);
    void this.refresh();
  }

  refresh(): Promise<void> {
    this.#turn = this.#turn
      .then(() => this.#reconcile())
      .catch((error: unknown) => this.#ctx.log.error(error, "The connectors could not be updated"));
    return this.#turn;
  }

  async #plan({ connectors, sslContext }: Layout): Promise<Planned[]> {
    const plan: Planned[] = [];
    for (const definition of connectors) {
      const { name, host, port } = definition;
      const uri = `${schemeOf(definition)}://${host.includes(":") ? `[${host}]` : host}:${port}`;
      const planned: Planned = { definition, uri, key: port === 0 ? `${uri} ${name}` : uri };
      plan.push(planned);
      try {
        const service = serviceFor(definition, this.#protocols);
        if (!service) continue;
        planned.connector =
          this.#current.find(({ key }) => key === planned.key)?.connector ??
          new Connector(definition, this.#admission, this.#ctx.log);
        const [settings, ignored] = readSettings(
          definition,
          Object.fromEntries(service.protocols.flatMap(({ options }) => Object.entries(options ?? {}))),
        );
        planned.ready = {
          settings,
          ignored,
          doorway: await buildDoorway(planned.connector, definition, service, settings, sslContext),
        };
      } catch (error) {
        planned.problem = error;
      }
    }
    return plan;
  }

  async #reconcile(): Promise<void> {
    clearTimeout(this.#retry);
    const plan = await this.#plan(this.#layout);
    for (const { connector } of this.#current)
      if (!plan.some((planned) => planned.connector === connector)) await connector?.close();
    for (const { definition, connector, ready } of plan) {
      // One whose key file is being replaced goes on as it was.
      if (!ready) continue;
      connector!.configure(definition.name, ready.settings, ready.doorway);
      await connector!.open();
    }
    this.#current = plan;
    this.#showConditions();
    if (plan.some(({ problem, connector }) => problem ?? connector?.blocked))
      this.#retry = setTimeout(() => {
        void this.refresh();
      }, RETRY_MS).unref();
  }

  #showConditions(): void {
    const gone = new Set(this.#conditions.keys());
    for (const planned of this.#current) {
      const { state, reason } = stateOf(planned);
      const ignored = planned.ready?.ignored ?? [];
      if (state !== "blocked" && ignored.length === 0) continue;
      const topic = `connector ${planned.definition.name}`;
      const text =
        state === "blocked"
          ? `${planned.uri} is not open. ${reason}`
          : `These options have no effect here: ${ignored.join(", ")}.`;
      gone.delete(topic);
      if (this.#conditions.get(topic) === text) continue;
      this.#conditions.set(topic, text);
      this.#ctx.log.warn('Connector "%s": %s', planned.definition.name, text);
      this.#ctx.setCondition(topic, text, state === "blocked" ? "outage" : "note");
    }
    for (const topic of gone) {
      this.#conditions.delete(topic);
      this.#ctx.setCondition(topic, undefined);
    }
  }
}
