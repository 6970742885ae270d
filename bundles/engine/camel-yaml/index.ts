import { Deployer, type BundleContext, type BundleSource } from "caravanserai";
import { KameletSyntax, routeFilesPart, sniff, type Syntax } from "caravanserai/camel-dsl";
import { toElements } from "./elements.ts";
import { parseYaml } from "./parse.ts";

/** At a bundle's root any YAML may stand, so only a file that plainly holds routes or beans is taken. */
function holdsRoutes(source: BundleSource, path: string): boolean {
  return !path.includes("/") && /^- +(route:|rest:|beans:|from:\s+(\{ *)?(id|uri|steps):)/m.test(sniff(source, path));
}

async function loadSyntax(): Promise<Syntax> {
  const library = await import("yaml");
  return {
    name: "yaml",
    parse: (text, file, reading) => toElements(parseYaml(library, text, file, reading.report), file, reading),
  };
}

export function start(ctx: BundleContext): void {
  ctx.services.register(KameletSyntax, { load: loadSyntax });
  ctx.services.register(Deployer, {
    async read(source) {
      const paths = source.files.filter(
        (path) => /\.ya?ml$/i.test(path) && (source.lone || path.startsWith("routes/") || holdsRoutes(source, path)),
      );
      if (paths.length === 0) return undefined;
      return routeFilesPart(source, paths, await loadSyntax());
    },
  });
}
