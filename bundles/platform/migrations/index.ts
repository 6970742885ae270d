// Applies the SQL files in a bundle's db/migration before the bundle starts, and keeps Flyway's history of them.
import { Deployer, Problem, Unmet, type BundleContext, type BundleSource, type Part } from "caravanserai";
import { dataSource, DataSource } from "caravanserai/jdbc";
import { readMigrations } from "./files.ts";
import { migrate } from "./runner.ts";
import { readSettings } from "./settings.ts";

const FOLDERS = ["db/migration/", "src/main/resources/db/migration/"];

function loneSource(ctx: BundleContext, folder: string): DataSource {
  const found = new Set(ctx.services.references(DataSource).map(({ service }) => service));
  if (found.size === 0) throw new Unmet("REFERENCE_MISSING", { message: "There is no data source to migrate." });
  if (found.size === 1) return [...found][0]!;
  throw new Problem("OPTION_MISSING", {
    message: "There are several data sources, and the migrations do not say which is theirs.",
    hint: `Write "dataSource = NAME" in ${folder}flyway.conf.`,
  });
}

function partOf(files: BundleSource, folder: string): Part {
  return {
    prepare({ report }) {
      const settings = readSettings(files, folder);
      const migrations = readMigrations(files, folder, settings, report);
      const hint = "The bundle's migrations need one. Write etc/datasource-NAME.cfg, or run jdbc:ds-create.";
      return {
        startsFirst: true,
        needs: {
          named: settings.dataSource === undefined ? { service: DataSource, hint } : dataSource(settings.dataSource),
        },
        start(ctx, { named }) {
          const source = settings.dataSource === undefined ? loneSource(ctx, folder) : (named as DataSource);
          return migrate(ctx, source, migrations, settings);
        },
      };
    },
  };
}

export function start(ctx: BundleContext): void {
  ctx.services.register(Deployer, {
    read(files) {
      const folder = FOLDERS.find((one) => files.files.some((path) => path.startsWith(one) && /\.sql$/i.test(path)));
      return folder === undefined ? undefined : partOf(files, folder);
    },
  });
}
