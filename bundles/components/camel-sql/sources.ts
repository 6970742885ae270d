// Finding the data source that an endpoint means.
import { Problem, Unmet, type BundleContext } from "caravanserai";
import type { RunningSite, Site } from "caravanserai/camel-core";
import { DataSource } from "caravanserai/jdbc";

const HOW_TO_MAKE_ONE = "Write etc/datasource-NAME.cfg with a url such as pglite:data/db, or run jdbc:ds-create.";

/** The data sources that each bundle defines as beans. */
const beanSources = new WeakMap<BundleContext, Set<DataSource>>();

export function noteBeanSource(ctx: BundleContext, source: DataSource): void {
  beanSources.set(ctx, (beanSources.get(ctx) ?? new Set<DataSource>()).add(source));
}

/** JNDI's names are those of services, as in Karaf. */
export function serviceNameIn(jndiName: string): string {
  const name = jndiName.trim();
  return (
    /=([^=()]+)\)$/.exec(name)?.[1] ??
    name.replace(/^(?:java:comp\/env\/|java:\/?|osgi:service\/|aries:services\/)/, "")
  );
}

export function asDataSource(bean: unknown, what: string): DataSource {
  if (typeof (bean as Partial<DataSource> | undefined)?.begin === "function") return bean as DataSource;
  throw new Problem("OPTION_INVALID", { message: `${what} is not a data source.`, hint: HOW_TO_MAKE_ONE });
}

/** To be asked at `prepare` and again at start. Without a name it means the only one. */
export async function lookUp(site: Site, name: string | undefined): Promise<() => unknown> {
  const found = await find(site, name);
  // A bean is made only at start.
  const isKnown = site.running || name === undefined || !site.hasBean(name.replace(/^#(?:bean:)?/, ""));
  const { url } = ((isKnown && found()) || {}) as Partial<DataSource>;
  if (url?.startsWith("pglite:"))
    site.requireMainProcess(
      `The embedded database ${url}`,
      "only one process can open it. A PostgreSQL server serves all.",
    );
  return found;
}

async function find(site: Site, name: string | undefined): Promise<() => unknown> {
  if (name === undefined) return site.need({ service: DataSource, optional: true });
  return site.bean(name).catch((error: Problem) => {
    if (error.code !== "REFERENCE_MISSING") throw error;
    const hint = error.hint?.startsWith("Did you mean")
      ? error.hint
      : HOW_TO_MAKE_ONE.replace("NAME", name.replace(/^#(?:bean:)?/, ""));
    throw new Unmet(error.code, { message: `There is no data source "${name.replace(/^#/, "")}".`, hint });
  });
}

export function loneSource({ ctx }: Pick<RunningSite, "ctx">): unknown {
  const beans = [...(beanSources.get(ctx) ?? [])];
  const found =
    beans.length > 0 ? beans : [...new Set(ctx.services.references(DataSource).map(({ service }) => service))];
  if (found.length === 0)
    throw new Unmet("REFERENCE_MISSING", { message: "There is no data source.", hint: HOW_TO_MAKE_ONE });
  if (found.length > 1)
    throw new Problem("OPTION_MISSING", {
      message: "There are several data sources.",
      hint: "Name one, as in dataSource=#orders.",
    });
  return found[0];
}

/** With its driver loaded: the bundle waits while that is missing. */
export async function dataSourceOf(site: RunningSite, name: string | undefined, given?: unknown): Promise<DataSource> {
  const source = asDataSource(
    name === undefined ? (given ?? loneSource(site)) : (await lookUp(site, name))(),
    `"${name ?? "dataSource"}"`,
  );
  await source.ready();
  return source;
}
