// Two habits of connectors' scripts.

/** They import this package and then use none of its classes. */
const IDLE_IMPORT = /\bimportPackage\(Packages\.org\.apache\.synapse\.config\)/g;
/** They read a parameter's JSON in this way, which would run whatever else a message has put there. */
const JSON_BY_EVAL = /\beval\s*\(\s*["']\(["']\s*\+\s*([\w$.]+)\s*\+\s*["']\)["']\s*\)/g;

export function adaptedScript(text: string): string {
  return text.replaceAll(IDLE_IMPORT, "").replaceAll(JSON_BY_EVAL, "JSON.parse($1)");
}
