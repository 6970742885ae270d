import type { ContextDefinition } from "./model.ts";

/** Makes one context of several shares. Lists are joined and tables merged; of two single settings the later holds. */
export function mergeShares(shares: readonly Partial<ContextDefinition>[]): ContextDefinition {
  const merged: Record<string, unknown> = { routes: [] };
  for (const [key, value] of shares.flatMap((share) => Object.entries(share))) {
    if (Array.isArray(value))
      merged[key] = [...((merged[key] as unknown[] | undefined) ?? []), ...(value as unknown[])];
    else if (TABLES.has(key))
      merged[key] = { ...(merged[key] as object | undefined), ...(value as object | undefined) };
    else if (value !== undefined) merged[key] = value;
  }
  return merged as unknown as ContextDefinition;
}

const TABLES = new Set(["options", "errorHandlers", "redeliveryPolicies", "endpoints", "dataFormats"]);
