// Makes the persistence units of a bundle, for its own routes and beans and, as services, for other bundles.
import { Unmet, type BundleContext, type BundleSource, type Deployer, type Need, type Part } from "caravanserai";
import { didYouMean } from "caravanserai/internal";
import { dataSource, DataSource, type DataSources } from "caravanserai/jdbc";
import { layoutFiles, readUnits, resourceIn, type UnitDefinition } from "./files.ts";
import { EntityManagerFactory, PersistenceUnit } from "./unit.ts";

/** By the folder of their revision. Each list lives for as long as the part that was prepared with it. */
const prepared = new Map<string, WeakRef<readonly UnitDefinition[]>>();
const running = new WeakMap<object, readonly PersistenceUnit[]>();

export function definitionsIn(bundleRoot: string): readonly UnitDefinition[] {
  return prepared.get(bundleRoot)?.deref() ?? [];
}

export function unitsOf(ctx: BundleContext): readonly PersistenceUnit[] {
  return running.get(ctx.scope) ?? [];
}

/** Without a name it means the only one. A unit that no persistence.xml names answers to every name. */
export function chooseUnit<U extends Pick<UnitDefinition, "name" | "at">>(
  units: readonly U[],
  name: string | undefined,
): U {
  const unit = units.length === 1 && (!units[0]!.at || !name) ? units[0] : units.find((one) => one.name === name);
  if (unit) return unit;
  const names = units.map((one) => one.name);
  const message = name
    ? `The bundle has no persistence unit "${name}".`
    : `The bundle has ${units.length} persistence units.`;
  const hint =
    units.length === 0 ? "It needs META-INF/persistence.xml and its entities." : `Name one of: ${names.join(", ")}.`;
  throw new Unmet("REFERENCE_MISSING", { message, hint: didYouMean(name ?? "", names) ?? hint });
}

/** A bundle cannot wait for a data source that its own beans give. */
function needsOf(units: readonly UnitDefinition[], source: BundleSource): Record<string, Need> {
  const texts = source.files
    .filter((path) => path.endsWith(".xml"))
    .map((path) => source.bytes(path).toString("latin1"));
  const givesOwn = texts.some((text) =>
    /LocalContainerEntityManagerFactoryBean|["']osgi\.jndi\.service\.name["']/.test(text),
  );
  const needs = units.flatMap(({ name, settings: { jndiName, url } }): [string, Need][] => {
    if (jndiName !== undefined) return givesOwn ? [] : [[name, dataSource(jndiName)]];
    return url === undefined && !givesOwn ? [[name, { service: DataSource, optional: true }]] : [];
  });
  return Object.fromEntries(needs);
}

function partOf(source: BundleSource, modules: string[], sources: DataSources): Part {
  return {
    modules,
    async prepare(preparing) {
      const definitions = await readUnits(source, preparing);
      for (const [root, known] of prepared) if (!known.deref()) prepared.delete(root);
      prepared.set(preparing.bundle.root, new WeakRef(definitions));
      return {
        startsFirst: true,
        needs: needsOf(definitions, source),
        start(ctx) {
          prepared.set(ctx.bundle.root, new WeakRef(definitions));
          const units = definitions.map((definition) => new PersistenceUnit(definition, ctx, sources));
          running.set(ctx.scope, units);
          for (const unit of units) {
            const entities = unit.model.entities.flatMap(({ name, className }) => [name, className.split(".").at(-1)!]);
            const names = [EntityManagerFactory, "javax.persistence.EntityManagerFactory"];
            ctx.services.register(names, unit, { "osgi.unit.name": unit.name, entities });
          }
        },
      };
    },
  };
}

export function unitDeployer(sources: DataSources): Deployer {
  return {
    read(source) {
      if (source.lone) return undefined;
      const modules = layoutFiles(source);
      const hasUnits = modules.length > 0 || resourceIn(source, "META-INF/persistence.xml") !== undefined;
      return hasUnits ? partOf(source, modules, sources) : undefined;
    },
  };
}
