import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { Problem, type BundleContext, type Invocation } from "caravanserai";
import { didYouMean, Mutex, writeFileAtomic } from "caravanserai/internal";
import type { Directory } from "./directory.ts";
import { FILE, listedIn, PID, plainKey } from "./realm.ts";

const SESSION_KEY = "jaas.pending";
const HEADER = "# Accounts, roles and rights. Edit them here or with the jaas:* commands; see docs/accounts.md.\n";

/** The file as written, under the changes made so far. */
export class Draft {
  readonly changes: Record<string, string | undefined> = {};
  readonly #ctx: BundleContext;
  readonly #directory: Directory;

  constructor(ctx: BundleContext, directory: Directory) {
    this.#ctx = ctx;
    this.#directory = directory;
  }

  get(key: string): string | undefined {
    const line = this.#asWritten(key);
    return Object.hasOwn(this.changes, line)
      ? this.changes[line]
      : (this.#ctx.container.config.written(PID, line) ?? this.#directory.realm.included.get(plainKey(key)));
  }

  set(key: string, value: string | undefined): void {
    // An included line cannot be removed, only overridden.
    this.changes[this.#asWritten(key)] = value ?? (this.#directory.realm.included.has(plainKey(key)) ? "" : undefined);
  }

  add(key: string, items: readonly string[]): void {
    this.set(key, [...new Set([...listedIn(this.get(key)), ...items])].join(", "));
  }

  /** Returns whether anything matched. */
  remove(key: string, unwanted: (item: string) => boolean): boolean {
    const items = listedIn(this.get(key));
    const kept = items.filter((item) => !unwanted(item));
    if (kept.length < items.length) this.set(key, kept.join(", "));
    return kept.length < items.length;
  }

  hasUser(name: string): boolean {
    if (name === "") return false;
    const key = this.#asWritten(`user.${name}.roles`);
    return Object.hasOwn(this.changes, key) ? this.changes[key] !== undefined : this.#directory.realm.users.has(name);
  }

  /** The key of one of an existing user's fields. */
  userKey(name: string, field: string): string {
    if (this.hasUser(name)) return `user.${name}.${field}`;
    const hint = didYouMean(name, this.#directory.realm.users.keys()) ?? "jaas:user-list shows the accounts.";
    throw new Problem("ACCOUNT_UNKNOWN", { message: `There is no account "${name}".`, hint });
  }

  /** The file may spell a key in another letter case, and that line must be the one to change. */
  #asWritten(key: string): string {
    return this.#directory.realm.ownKeys.get(plainKey(key)) ?? plainKey(key);
  }
}

export interface Edit {
  /** Holds no secret. */
  readonly summary: string;
  apply(draft: Draft): void;
}

/** Edits act at once, unless the caller has begun a batch with `jaas:realm-manage`. */
export class Editor {
  readonly #ctx: BundleContext;
  readonly #directory: Directory;
  readonly #saving = new Mutex();

  constructor(ctx: BundleContext, directory: Directory) {
    this.#ctx = ctx;
    this.#directory = directory;
  }

  pending(call: Invocation): Edit[] | undefined {
    return call.session.get(SESSION_KEY) as Edit[] | undefined;
  }

  begin(call: Invocation): void {
    call.session.set(SESSION_KEY, []);
  }

  cancel(call: Invocation): void {
    call.session.delete(SESSION_KEY);
  }

  async submit(call: Invocation, edit: Edit): Promise<string | undefined> {
    const pending = this.pending(call);
    if (!pending) return this.save([edit]).then(() => undefined);
    this.#draftOf([...pending, edit]);
    pending.push(edit);
    return "Pending until jaas:update.";
  }

  /** One at a time, since each reads what the last one wrote. */
  save(edits: readonly Edit[]): Promise<void> {
    return this.#saving.run(async () => {
      const { changes } = this.#draftOf(edits);
      const path = join(this.#ctx.home.root, FILE);
      if (!existsSync(path)) writeFileAtomic(path, HEADER, 0o600);
      await this.#ctx.container.config.set(PID, changes);
      chmodSync(path, 0o600);
    });
  }

  #draftOf(edits: readonly Edit[]): Draft {
    const draft = new Draft(this.#ctx, this.#directory);
    for (const edit of edits) edit.apply(draft);
    return draft;
  }
}
