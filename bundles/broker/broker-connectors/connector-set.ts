import type { BundleContext } from "caravanserai";
import { clock, explain, Mutex, type Timer } from "caravanserai/internal";
import { CONNECTOR_CAPABILITY, type SslContext, type TransportConnector } from "caravanserai/activemq-broker";
import type { Acceptor } from "./acceptor.ts";
import type { Admission } from "./admission.ts";
import type { ConnectorInfo, Connectors, Protocol } from "./api.ts";
import type { Client } from "./client.ts";
import { Connector } from "./connector.ts";
import { readSettings, type Settings } from "./settings.ts";
import { buildAcceptor, serviceFor } from "./transports.ts";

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
  ready?: { readonly settings: Settings; readonly acceptor: Acceptor; readonly notes: readonly string[] };
  problem?: unknown;
}

/** Keeps the open connectors in step with the configuration, the installed protocols and the accounts. */
export class ConnectorSet implements Connectors {
  readonly #ctx: BundleContext;
  readonly #admission: Admission;
  readonly #conditions = new Map<string, string>();
  #protocols: Protocol[] = [];
  #layout: Layout = { connectors: [], sslContext: undefined };
  #current: Planned[] = [];
  readonly #changes = new Mutex();
  #retry: Timer | undefined;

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
        ...this.#stateOf(planned),
        connections: connector?.clients.size ?? 0,
      };
    });
  }

  clients(): Client[] {
    return this.#current.flatMap(({ connector }) => [...(connector?.clients.values() ?? [])]);
  }

  idle(): Promise<void> {
    return this.#changes.idle();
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
    return this.#changes
      .run(() => this.#reconcile())
      .catch((error: unknown) => this.#ctx.log.error(error, "The connectors could not be updated"));
  }

  #stateOf({ definition, connector, ready, problem }: Planned): Pick<ConnectorInfo, "state" | "reason"> {
    const blocked = problem ? explain(problem) : ready && connector!.blocked;
    if (blocked) return { state: "blocked", reason: blocked };
    if (ready) return { state: "open", reason: "" };
    const [scheme] = definition.scheme.split("+");
    const features = this.#ctx.container.features
      .list()
      .filter(({ capabilities }) => capabilities.includes(CONNECTOR_CAPABILITY + scheme))
      .map(({ name }) => name);
    if (features.length === 0) return { state: "idle", reason: `Opens once a bundle registers the scheme ${scheme}.` };
    return { state: "idle", reason: `Opens once the feature ${features.join(" or ")} is installed.` };
  }

  async #plan({ connectors, sslContext }: Layout): Promise<Planned[]> {
    const plan: Planned[] = [];
    for (const definition of connectors) {
      const { name, host, port } = definition;
      const uri = `${definition.scheme}://${host.includes(":") ? `[${host}]` : host}:${port}`;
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
        const notes = service.protocols.flatMap(({ warnings }) => warnings?.[definition.scheme] ?? []);
        if (ignored.length > 0) notes.push(`These options have no effect here: ${ignored.join(", ")}.`);
        planned.ready = {
          settings,
          notes,
          acceptor: await buildAcceptor(planned.connector, definition, service, settings, sslContext),
        };
      } catch (error) {
        planned.problem = error;
      }
    }
    return plan;
  }

  async #reconcile(): Promise<void> {
    this.#retry?.cancel();
    const plan = await this.#plan(this.#layout);
    for (const { connector } of this.#current)
      if (!plan.some((planned) => planned.connector === connector)) await connector?.close();
    for (const { definition, connector, ready } of plan) {
      // One whose key file is being replaced goes on as it was.
      if (!ready) continue;
      connector!.configure(definition.name, ready.settings, ready.acceptor);
      await connector!.open();
    }
    this.#current = plan;
    this.#showConditions();
    if (plan.some(({ problem, connector }) => problem ?? connector?.blocked))
      this.#retry = clock.after(RETRY_MS, () => this.refresh(), { background: true });
  }

  #showConditions(): void {
    const gone = new Set(this.#conditions.keys());
    for (const planned of this.#current) {
      if (!planned.ready && !planned.problem) continue;
      const { state, reason } = this.#stateOf(planned);
      const notes = planned.ready?.notes ?? [];
      if (state !== "blocked" && notes.length === 0) continue;
      const topic = `connector ${planned.definition.name}`;
      const text = state === "blocked" ? `${planned.uri} is not open. ${reason}` : notes.join(" ");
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
