// A persistence unit of a running bundle: what Java calls an EntityManagerFactory.
import { Problem, serviceKey, Unmet, type BundleContext, type ServiceKey } from "caravanserai";
import { loneSource, onceItWorks } from "caravanserai/camel-sql";
import { explain, isOutage } from "caravanserai/internal";
import { dataSource, DataSource, type DataSources } from "caravanserai/jdbc";
import type { Model } from "../model/model.ts";
import type { Store } from "../session/context.ts";
import { Sequences } from "../session/sequences.ts";
import { Statements } from "../session/statements.ts";
import type { UnitDefinition } from "./files.ts";
import { completeSchema, validateSchema } from "./schema.ts";
import type { UnitSettings } from "./settings.ts";

/** With the properties `osgi.unit.name` and `entities`. It is also registered under the name with `javax`. */
export const EntityManagerFactory: ServiceKey<PersistenceUnit> = serviceKey("jakarta.persistence.EntityManagerFactory");

export class PersistenceUnit {
  readonly name: string;
  readonly at: UnitDefinition["at"];
  readonly model: Model;
  readonly #definition: UnitDefinition;
  readonly #ctx: BundleContext;
  readonly #sources: DataSources;
  readonly #prepareSchema = onceItWorks(() => this.#actOnSchema());
  readonly #settings: UnitSettings;
  #source: DataSource | undefined;
  #store: Store | undefined;
  #isConfigured = false;

  constructor(definition: UnitDefinition, ctx: BundleContext, sources: DataSources) {
    this.name = definition.name;
    this.at = definition.at;
    this.model = definition.modelFor(definition.settings.defaultSchema);
    this.#definition = definition;
    this.#settings = definition.settings;
    this.#ctx = ctx;
    this.#sources = sources;
    // Now, since later a transaction may hold the only connection. By then the bundle's beans have had their say.
    ctx.afterChange(() => {
      if (ctx.scope.closed || this.#isConfigured || (this.#settings.schemaAction ?? "none") === "none") return;
      this.start().catch((error: unknown) =>
        ctx.log.error("The persistence unit %s is not ready: %s", this.name, explain(error)),
      );
    });
  }

  /** The unit as a factory bean of Spring has it, whose settings go before those of persistence.xml. */
  configured(settings: UnitSettings, source: DataSource | undefined): PersistenceUnit {
    if (!source && Object.keys(settings).length === 0) return this;
    this.#isConfigured = true;
    const definition = { ...this.#definition, settings: { ...this.#settings, ...settings } };
    const unit = new PersistenceUnit(definition, this.#ctx, this.#sources);
    unit.#source = source;
    return unit;
  }

  /** Asks nothing of the database. */
  async store(): Promise<Store> {
    if (this.#store) return this.#store;
    this.#source ??= this.#findSource();
    const source = this.#source;
    const { family } = await source.ready();
    if (family !== "postgres" && family !== "mysql") {
      const message = `The persistence unit ${this.name} is on ${source.url}, and JPA runs on PostgreSQL, MySQL and MariaDB.`;
      throw new Problem("OPTION_UNSUPPORTED", { at: this.at, message, hint: "Use sql: or mybatis:." });
    }
    const { model } = this;
    const statements = new Map(model.entities.map((entity) => [entity, new Statements(entity, family)]));
    this.#store ??= { model, source, family, statements, sequences: new Sequences(family) };
    return this.#store;
  }

  /** With its schema created or validated. */
  async open(): Promise<Store> {
    await this.#prepareSchema();
    return this.#store!;
  }

  /** A database that is away keeps no bundle from starting. Its schema is then seen to at first use. */
  async start(): Promise<Store> {
    await this.#prepareSchema().catch((error: unknown) => {
      if (!isOutage(error)) throw error;
    });
    return this.store();
  }

  async #actOnSchema(): Promise<void> {
    const store = await this.store();
    if (this.#settings.schemaAction === "create") await completeSchema(store);
    if (this.#settings.schemaAction === "validate") await validateSchema(store);
  }

  #findSource(): DataSource {
    const ctx = this.#ctx;
    const { jndiName, url, user, password } = this.#settings;
    if (jndiName !== undefined) {
      const { filter, hint } = dataSource(jndiName);
      const found = ctx.services.get(DataSource, filter);
      if (found) return found;
      throw new Unmet("REFERENCE_MISSING", { at: this.at, message: `There is no data source "${jndiName}".`, hint });
    }
    if (url === undefined) return loneSource({ ctx }) as DataSource;
    const written = Object.entries({ url, user, password }).filter((pair): pair is [string, string] =>
      Boolean(pair[1]),
    );
    return this.#sources.open(this.name, written, { ctx, scope: ctx.scope });
  }
}
