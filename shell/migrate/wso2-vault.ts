// WSO2's settings for HashiCorp's vault.
import { existsSync, readFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { descendantsOf, readXml, type Estate } from "./estate.ts";

const CARRIED =
  /^(?:address|rootToken|roleId|secretId|ldap(?:Username|Password)|engineVersion|namespace|cacheableDuration|keyStorePassword)$/;
const STORES = { trustStoreFile: "trust", keyStoreFile: "keyStore" };
const TABLE = /^\s*\[\[external_vault\]\]([^]*?)(?=^\s*\[|(?![^]))/gm;
const PAIR = /^\s*(\w+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|(\d+))/gm;

type Settings = Map<string, string>;

function tablesIn(path: string): Settings[] {
  return [...readFileSync(path, "utf8").matchAll(TABLE)].map(([, table]) => {
    const pairs = [...table!.matchAll(PAIR)];
    return new Map(
      pairs.map(([, key, escaped, plain, number]) => [
        key!,
        escaped?.replaceAll(/\\(["\\])/g, "$1") ?? plain ?? number!,
      ]),
    );
  });
}

function elementsIn(path: string): Settings[] {
  const root = readXml(path);
  const vaults = [...(root ? descendantsOf(root) : [])].filter(({ name }) => name === "secureVault");
  return vaults.map(({ attributes, children }) => {
    const pairs = children.map((child) => [child.attributes.get("name")?.value ?? "", child.text.trim()] as const);
    return new Map([["name", attributes.get("name")?.value ?? ""], ...pairs]);
  });
}

/** `path` is a deployment.toml, or an external-vaults.xml. */
export function carryVault(estate: Estate, path: string): void {
  const vaults = path.endsWith(".toml") ? tablesIn(path) : elementsIn(path);
  const settings = vaults.find((vault) => vault.get("name") === "hashicorp");
  if (!settings?.get("address")) return;
  const lines = [...settings]
    .filter(([key, value]) => CARRIED.test(key) && value !== "")
    .map(([key, value]) => `${key} = ${value.replaceAll("\\", "\\\\").replaceAll(/\$(env|secret)\{/g, "$${$1:")}\n`);
  for (const [key, own] of Object.entries(STORES)) {
    const written = settings.get(key);
    if (!written) continue;
    const store = resolve(estate.source, written.replace("${carbon.home}", "."));
    if (existsSync(store)) estate.configure(basename(store), readFileSync(store), store);
    else estate.note(path, `The vault's ${key} was not found. Copy it to etc/${basename(store)}.`);
    lines.push(`${own} = etc/${basename(store)}\n`);
  }
  estate.configure("hashicorp-vault.cfg", lines.join(""), path);
}
