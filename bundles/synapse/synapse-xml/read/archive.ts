// What a Carbon archive (.car) may hold besides Synapse files and registry resources.
import { posix } from "node:path";
import { Problem, type BundleSource } from "caravanserai";
import { parseXml } from "caravanserai/internal";

/** Synapse files are found by their content, and the others only describe. */
const UNDERSTOOD =
  /^(?:synapse\/|registry\/resource$|carbon\/application$|config\/property$|api\/|service\/dataservice$|datasource\/datasource$)/;

/** Those that only serve another artifact, which is refused where it needs them, are warned of. */
const LEFT_OUT = new Map<string, readonly [severity: "error" | "warning", hint: string]>([
  [
    "lib/synapse/mediator",
    ["warning", "Write its classes in TypeScript, and register each as a service under its name."],
  ],
  ["lib/library/bundle", ["warning", "Java libraries are not loaded."]],
  ["lib/connector/dependency", ["warning", "Java libraries are not loaded."]],
]);

export function isArchive(source: BundleSource): boolean {
  return (
    !source.lone &&
    source.files.includes("artifacts.xml") &&
    source.text("artifacts.xml").includes("carbon/application")
  );
}

export function archiveProblems(source: BundleSource): Problem[] {
  if (!isArchive(source)) return [];
  const descriptors = source.files.filter((path) => posix.basename(path) === "artifact.xml");
  return descriptors.flatMap((path) => {
    const { attributes, at } = parseXml(source.text(path), source.display(path));
    const type = attributes.get("type")?.value;
    if (type === undefined || UNDERSTOOD.test(type)) return [];
    const [severity, hint] = LEFT_OUT.get(type) ?? ["error", "Take it out of the archive."];
    const message = `The artifact ${attributes.get("name")?.value}, of type ${type}, is not deployed.`;
    return [new Problem("SYNAPSE_UNSUPPORTED", { at, severity, message, hint })];
  });
}
