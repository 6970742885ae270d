// The values that WSO2 takes from its server: configurables, file.properties and the secure vault.
import { Unmet, type ConfigReader, type Place } from "caravanserai";
import type { XmlElement } from "caravanserai/internal";

const VALUES_PID = "synapse-values";
const VAULT_LOOKUP = /^\{wso2:vault-lookup\('([^']+)'\)\}$/;
const NAMED_VALUE = /^\$(?:config|FILE):([\w.-]+)$/i;
const CONFIGURABLE = /\$\{configs\.([\w.-]+)\}/g;

/** By an element's place, which the copies of that element share. */
const configs = new WeakMap<Place, ConfigReader>();

/** An edit of the values then restarts the bundle that these elements stand in. */
export function takeSettingsFrom(config: ConfigReader, element: XmlElement): void {
  configs.set(element.at, config);
  for (const child of element.children) takeSettingsFrom(config, child);
}

export function optionalSetting(name: string, { at }: XmlElement): string | undefined {
  const values = configs.get(at)!.get(VALUES_PID);
  return process.env[name] ?? (Object.hasOwn(values, name) ? values[name] : undefined);
}

export function setting(name: string, element: XmlElement): string {
  const value = optionalSetting(name, element);
  if (value !== undefined) return value;
  const hint = `Set "${name}" in etc/${VALUES_PID}.cfg, or as an environment variable.`;
  throw new Unmet("REFERENCE_MISSING", { at: element.at, message: `The value "${name}" is not set.`, hint });
}

/** Fills an address, a login or a parameter that stands for a value of the server. */
export function filledIn(written: string, element: XmlElement): string {
  const text = written.trim();
  const variable = /^\$SYSTEM:(\w+)$/.exec(text)?.[1];
  if (variable !== undefined) return configs.get(element.at)!.expand(`\${env:${variable}}`);
  const name = (VAULT_LOOKUP.exec(text) ?? NAMED_VALUE.exec(text))?.[1];
  if (name !== undefined) return setting(name, element);
  return text.replaceAll(CONFIGURABLE, (_all, key: string) => setting(key, element));
}
