import { Deployer, type BundleContext } from "caravanserai";
import { routeFilesPart } from "caravanserai/camel-dsl";
import { toElements } from "./elements.ts";
import { parseYaml } from "./parse.ts";

export function start(ctx: BundleContext): void {
  ctx.services.register(Deployer, {
    async read(source) {
      const paths = source.files.filter((path) => /\.ya?ml$/i.test(path) && (source.lone || path.startsWith("routes/")));
      if (paths.length === 0) return undefined;
      const library = await import("yaml");
      return routeFilesPart(source, paths, { name: "yaml", parse: (text, file, report) => toElements(parseYaml(library, text, file, report), file, report) });
    },
  });
}
