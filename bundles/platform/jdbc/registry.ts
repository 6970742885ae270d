import { BackupSource, Unmet, type BundleContext, type Scope, type ServiceRegistration } from "caravanserai";
import { messageOf, readOptions } from "caravanserai/internal";
import { Dialect, type ConnectionSettings, type DataSource, type DataSources } from "./api.ts";
import { PooledDataSource } from "./data-source.ts";
import { embeddedBackup } from "./operations.ts";
import { Pool } from "./pool.ts";
import type { Driver } from "./pooled-connection.ts";
import { normalUrl, OPTIONS, schemeOf, type Settings } from "./settings.ts";

type Holder = Parameters<DataSources["open"]>[2];
type Listed = ReturnType<DataSources["list"]>[number];

interface Shared {
  readonly pool: Pool;
  readonly source: DataSource;
  readonly backup: ServiceRegistration | undefined;
  users: number;
  dialect?: Dialect;
}

/** An embedded database's pool takes up edits, so what each statement needs is read when it runs. */
function connectionSettings(pool: Pool): ConnectionSettings {
  return {
    ...pool.settings,
    get dateOrder() {
      return pool.settings.dateOrder;
    },
  };
}

/** Every pool of the container. */
export class Registry implements DataSources {
  readonly #ctx: BundleContext;
  readonly #pools = new Map<string, Shared>();
  readonly #listed = new Set<Listed>();

  constructor(ctx: BundleContext) {
    this.#ctx = ctx;
    ctx.onStop(() => Promise.all([...this.#pools.keys()].map((key) => this.#close(key))));
    ctx.services.track(Dialect, {
      removed: (dialect) => {
        for (const shared of this.#pools.values()) if (shared.dialect === dialect) shared.pool.reload();
      },
    });
  }

  open(name: string, written: Iterable<readonly [string, string]>, holder: Holder): DataSource {
    return this.hold(
      name,
      readOptions(OPTIONS, written, { subject: `The data source ${name}` }),
      holder.ctx.bundle.name,
      holder.scope,
    );
  }

  hold(name: string, given: Settings, bundle: string, scope: Scope): DataSource {
    const settings = {
      ...given,
      url: normalUrl(given.url, this.#ctx.home.base),
      dataSourceName: undefined,
      driverClassName: undefined,
    };
    // An embedded database can be opened only once, so its pool takes the latest settings.
    const key =
      schemeOf(settings.url) === "pglite"
        ? settings.url
        : JSON.stringify(Object.entries(settings).sort(([a], [b]) => a.localeCompare(b)));
    const shared = this.#pools.get(key) ?? this.#create(key, settings);
    shared.pool.settings = settings;
    const listed = { name, bundle, source: shared.source };
    shared.users++;
    this.#listed.add(listed);
    scope.own(`data source ${name}`, () => {
      this.#listed.delete(listed);
      shared.users--;
      if (!this.#ctx.scope.closed) this.#ctx.afterChange(() => (shared.users === 0 ? this.#close(key) : undefined));
    });
    return shared.source;
  }

  list(): Listed[] {
    return [...this.#listed];
  }

  #create(key: string, settings: Settings): Shared {
    const load = async (): Promise<Driver> => {
      const dialect = this.#dialectFor(schemeOf(settings.url));
      shared.dialect = dialect;
      const ignored: string[] = [];
      const database = await dialect.open(connectionSettings(pool), (option) => ignored.push(option));
      if (ignored.length > 0)
        this.#ctx.log.warn("In the URL of %s, these options have no effect: %s", pool.url, ignored.join(", "));
      return { dialect, database };
    };
    const pool = new Pool(settings, load, (error) =>
      this.#ctx.log.warn("The housekeeping of %s failed: %s", pool.url, messageOf(error)),
    );
    const backup =
      schemeOf(settings.url) === "pglite" ? this.#ctx.services.register(BackupSource, embeddedBackup(pool)) : undefined;
    const shared: Shared = { backup, pool, source: new PooledDataSource(pool), users: 0 };
    this.#pools.set(key, shared);
    return shared;
  }

  #dialectFor(scheme: string): Dialect {
    const dialect = this.#ctx.services.references(Dialect).find(({ service }) => service.schemes.includes(scheme));
    if (dialect) return dialect.service;
    throw new Unmet("DIALECT_MISSING", {
      message: `No bundle knows the kind of database "${scheme}".`,
      hint: "PostgreSQL, MySQL, MariaDB and Oracle are built in, and pglite:FOLDER is an embedded database. A bundle can register a Dialect for another.",
    });
  }

  async #close(key: string): Promise<void> {
    const shared = this.#pools.get(key);
    this.#pools.delete(key);
    shared?.backup?.unregister();
    await shared?.pool.close();
  }
}
