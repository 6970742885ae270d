// Connectors keep their access tokens in WSO2's registry. Here those stay in memory, and only libraries can read them.
import { LRUCache } from "caravanserai/internal";
import { toText } from "caravanserai/values";

const MOST_TOKENS = 10_000;

/** By the path in the registry. After a restart, a connector finds none and gets a new one. */
export const savedTokens = new LRUCache<string, string>({ max: MOST_TOKENS });

/** What a library's script gets from `mc.getConfiguration().getRegistry()`. */
export const scriptRegistry = {
  newResource(path: string): void {
    if (!savedTokens.has(path)) savedTokens.set(path, "");
  },
  updateResource(path: string, value: unknown): void {
    savedTokens.set(path, toText(value));
  },
  getResource: (path: string): string | null => savedTokens.get(path) ?? null,
  isResourceExists: (path: string): boolean => savedTokens.has(path),
};
