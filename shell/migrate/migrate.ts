import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, rmSync, statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { Problem } from "../../core/api/index.ts";
import { isInside } from "../../core/internal/index.ts";
import { product } from "../../core/product.ts";
import { checkHome } from "../program/check.ts";
import { Archives } from "./archives.ts";
import { Estate, filesIn, SYNAPSE } from "./estate.ts";
import { carryKarafHome, isKarafHome } from "./karaf.ts";
import { carryProject } from "./maven.ts";
import { reportOn, type Findings } from "./report.ts";
import { BundleSkeletons } from "./skeletons.ts";
import { carryWso2Home, isWso2Home } from "./wso2.ts";

const REPORT = "MIGRATION.md";

function refuse(message: string, hint?: string): never {
  throw new Problem("FILE_UNUSABLE", { message, hint });
}

/** Gives what it has taken the source for. */
async function carry(estate: Estate): Promise<string> {
  const { source } = estate;
  if (!statSync(source).isDirectory()) {
    await new Archives(estate).carry(source, { isDeployed: true });
    return "an archive";
  }
  if (isWso2Home(source)) return carryWso2Home(estate).then(() => "a WSO2 home");
  if (isKarafHome(source)) return carryKarafHome(estate).then(() => "a Karaf home");
  carryProject(estate);
  return "a project";
}

/** Synapse opens a port, so its feature is installed only by name. */
function writeBootFeatures(estate: Estate): void {
  const deploy = join(estate.home, "deploy");
  const isSynapse = (path: string): boolean =>
    path.endsWith(".dbs") || (path.endsWith(".xml") && readFileSync(join(deploy, path)).includes(SYNAPSE));
  const usual = readFileSync(join(product.root, "etc/features.cfg"), "utf8");
  const text = filesIn(deploy).some(isSynapse) ? usual.replace(/^featuresBoot.*/m, "$&, synapse") : usual;
  estate.configure("features.cfg", text, estate.source);
}

/** The checks see skeletons that do not fail yet, and so find what lies behind them. */
async function writeSkeletons(estate: Estate): Promise<Omit<Findings, "kind">> {
  const bundles = [...estate.bundles.keys()].map((name) => new BundleSkeletons(estate, name));
  for (const bundle of bundles.filter(({ path }) => statSync(path).isDirectory())) await bundle.defineAnnotatedBeans();
  for (;;) {
    for (const bundle of bundles) await bundle.write(false);
    const { results, mask } = await checkHome(estate.home);
    const problemsOf = (path: string): readonly Problem[] =>
      results.find(({ file }) => resolve(file) === path)?.problems ?? [];
    if (bundles.filter((bundle) => bundle.learnFrom(problemsOf(bundle.path))).length > 0) continue;
    for (const bundle of bundles) await bundle.write(true);
    const placed = results.flatMap(({ file, problems }) =>
      problems.map((problem) => Object.assign(problem, { at: problem.at ?? { file: resolve(file) } })),
    );
    return { skeletons: bundles.flatMap(({ written }) => [...written.values()]), problems: placed, mask };
  }
}

/** `serai migrate`: writes a home of ours from a project, a Karaf or WSO2 home, or an archive, and changes nothing there. */
export async function migrate(given: string, into: string | undefined): Promise<number> {
  if (!existsSync(given)) refuse(`There is no folder or archive ${given}.`);
  const source = realpathSync(given);
  const target = resolve(into ?? `${source.replace(/\.[jkc]ar$/i, "")}-serai`);
  const existed = existsSync(target);
  if (existed && (!statSync(target).isDirectory() || readdirSync(target).length > 0))
    refuse(`${target} is not empty.`, "Name a new folder with --into.");
  if (isInside(source, target))
    refuse(`${target} lies within what is migrated.`, "Name a folder outside it with --into.");
  mkdirSync(join(target, "deploy"), { recursive: true });
  const estate = new Estate(source, realpathSync(target));
  try {
    const kind = await carry(estate);
    if (estate.bundles.size === 0) {
      const hint =
        "It takes a Maven project, the home of Karaf or WSO2, a JAR, a KAR or a Carbon archive. Routes in Java have to be rewritten.";
      throw new Problem("FILE_UNUSABLE", {
        message: `${given} was read as ${kind}, and has no Camel, Blueprint, Spring or Synapse definitions.`,
        chain: estate.notes.map(({ at, text }) => `${at.file}: ${text}`),
        hint,
      });
    }
    writeBootFeatures(estate);
    const { text, summary } = await reportOn(estate, { kind, ...(await writeSkeletons(estate)) });
    estate.write(join(target, REPORT), text);
    process.stdout.write(
      `Wrote ${relative(".", target) || "."}: ${summary}\nSee ${relative(".", join(target, REPORT))}.\n`,
    );
    return 0;
  } catch (error) {
    // It was empty, so all that is in it is half of this migration.
    for (const path of existed ? readdirSync(target).map((name) => join(target, name)) : [target])
      rmSync(path, { recursive: true });
    throw error;
  }
}
