import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { Problem, Workload, type Container } from "../../core/api/index.ts";
import { clock } from "../../core/internal/index.ts";
import { renderDiagnosis, troubles } from "../commands/diagnosis.ts";
import { openContainer } from "../container.ts";
import { makeThrowawayHome, portlessFeatures, removeHome } from "../throwaway.ts";
import { isHome, onStopSignal, printLog } from "./host.ts";

const POLL_MS = 15;
/** Work that passes from one engine to another is busy in neither for a moment. */
const IDLE_POLLS = 3;
const BROKER_FILE = "activemq-broker.xml";

/** `serai run`: the files in a throwaway home, with relative paths starting in the current folder. */
export async function run(files: readonly string[], once: boolean): Promise<number> {
  const missing = files.find((file) => !existsSync(file));
  if (missing !== undefined)
    throw new Problem("FILE_UNUSABLE", { message: `Cannot read ${missing}: there is no such file or folder.` });
  const aHome = files.find(isHome);
  if (aHome !== undefined) {
    throw new Problem("FILE_UNUSABLE", {
      message: `${resolve(aHome)} is a home, not a bundle.`,
      hint: `Start it with "serai --home ${aHome}", or name files in its deploy/.`,
    });
  }
  const home = makeThrowawayHome();
  let tally: Tally | undefined;
  try {
    const container = await openContainer({
      home,
      base: process.cwd(),
      artifacts: withoutBrokerFile(
        files.map((file) => resolve(file)),
        home,
      ),
      configureArtifacts: true,
      watch: !once,
      ownsProcess: true,
      config: { features: { featuresBoot: portlessFeatures().join(",") } },
    });
    const { kernel } = container;
    tally = tallyOf(kernel);
    let interrupted = false;
    onStopSignal(() => {
      interrupted = true;
      void kernel.stop();
    });
    printLog(kernel);
    await container.boot();
    if (!once) return await kernel.stopped.then(() => 0);
    await untilIdle(kernel, () => interrupted);
    // The throwaway's own bundles matter only through the given files that wait for them.
    const given = (id: number | undefined): boolean =>
      id === undefined || !/^(serai:|file:etc\/)/.test(kernel.bundles.get(id)!.location);
    const broken = troubles(kernel).filter(
      ({ id, state, conditions = [] }) =>
        conditions.some(({ kind }) => kind === "outage") || (given(id) && (state === "Failure" || state === "Waiting")),
    );
    await kernel.stop();
    const { failed } = tally;
    for (const trouble of broken) process.stderr.write(`${kernel.log.mask(renderDiagnosis(trouble))}\n`);
    if (failed > 0)
      process.stderr.write(`${failed} ${failed === 1 ? "unit" : "units"} of work failed; the log above says why.\n`);
    if (interrupted) return 130;
    return broken.length + failed > 0 ? 1 : 0;
  } finally {
    const undelivered = tally?.undelivered ?? 0;
    if (undelivered === 0) removeHome(home);
    else
      process.stderr.write(
        `The home is kept, as it holds ${undelivered} undelivered ${undelivered === 1 ? "message" : "messages"}: ${home}\n`,
      );
  }
}

/** A broker file is no bundle of its own: it takes the place of the home's. */
function withoutBrokerFile(paths: readonly string[], home: string): readonly string[] {
  const brokerFile = paths.find((path) => basename(path) === BROKER_FILE);
  if (brokerFile === undefined) return paths;
  mkdirSync(join(home, "etc"));
  symlinkSync(brokerFile, join(home, "etc", BROKER_FILE));
  return paths.filter((path) => path !== brokerFile);
}

interface Tally {
  failed: number;
  undelivered: number;
}

/** Counts as each bundle stops, when it has drained: an engine forgets a route's backlog along with the route. */
function tallyOf(container: Container): Tally {
  const tally = { failed: 0, undelivered: 0 };
  container.onBundleEvent(({ type }) => {
    // What stopped before was a reload, not the end.
    if (type === "started") tally.undelivered = 0;
    if (type !== "stopping") return;
    const total = (count: keyof Tally): number =>
      container.services.references(Workload).reduce((sum, { service }) => sum + service[count](), 0);
    for (const count of ["failed", "undelivered"] as const) tally[count] = Math.max(tally[count], total(count));
  });
  return tally;
}

async function untilIdle(container: Container, interrupted: () => boolean): Promise<void> {
  const busy = (): boolean =>
    container.services.references(Workload).some(({ service }) => service.busy()) ||
    container.bundles.list().some(({ state }) => state === "Starting");
  for (let idle = 0; idle < IDLE_POLLS && !interrupted(); idle = busy() ? 0 : idle + 1) await clock.sleep(POLL_MS);
}
