// A bundle's folder that is also the current one, as under `serai run .`, fills with its routes' inboxes, logs and
// databases.

const CODE = ["ts", "mts", "cts", "js", "mjs", "cjs", "xsd", "sql"];
const DEFINITIONS = ["json", "xml", "yaml", "yml", "properties"];
const SOURCE_FOLDERS = ["src", "routes", "schemas", "META-INF", "OSGI-INF"];

/** The same choice as `isProjectFile`, for the `files` of a package.json. */
export const PROJECT_FILES = [`**/*.{${CODE.join(",")}}`, `*.{${DEFINITIONS.join(",")}}`, ...SOURCE_FOLDERS];

/** `listed` is the package's `files`, whose plain names count as well. */
export function isProjectFile(name: string, listed: readonly string[]): boolean {
  const ending = name.slice(name.lastIndexOf(".") + 1);
  return (
    CODE.includes(ending) ||
    (!name.includes("/") && DEFINITIONS.includes(ending)) ||
    [...SOURCE_FOLDERS, ...listed].some((entry) => `${name}/`.startsWith(`${entry.replace(/^\.?\/|\/$/g, "")}/`))
  );
}
