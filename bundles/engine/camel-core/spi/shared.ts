import type { Scope } from "caravanserai";

/**
 * Connections that endpoints with the same settings share. `toD` makes an endpoint for each file name or subject, and
 * must not connect for each.
 */
export class Shared<T extends { close(): unknown }> {
  readonly #entries = new Map<string, { readonly value: T; users: number }>();

  /** It is closed with the last scope that uses it. */
  use(scope: Scope, label: string, settings: unknown, create: () => T): T {
    const key = JSON.stringify(settings);
    const entry = this.#entries.get(key) ?? { value: create(), users: 0 };
    this.#entries.set(key, entry);
    entry.users++;
    scope.own(label, () => {
      entry.users--;
      if (entry.users > 0) return undefined;
      this.#entries.delete(key);
      return entry.value.close();
    });
    return entry.value;
  }
}
