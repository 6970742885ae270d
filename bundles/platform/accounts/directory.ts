import type { Logger, Role } from "caravanserai";
import type { Accounts, Action, Identity, Supplement, SupplementedAccounts, Target } from "./api.ts";
import { PasswordChecker } from "./passwords.ts";
import { grantsAny, readRealm, rolesOf, supplementRealm, type Realm, type User } from "./realm.ts";
import { Rights } from "./rights.ts";
import { Throttle } from "./throttle.ts";

const SHELL_ROLES: readonly Role[] = ["admin", "operator", "viewer"];
const NO_RIGHTS = new Rights([], false);
const ALL_RIGHTS = new Rights([], true);

interface Access {
  readonly realm: Realm;
  readonly valid: boolean;
  readonly roles: readonly string[];
  readonly role: Role | undefined;
  readonly rights: Rights;
}

function rightsOf(realm: Realm, user: User | undefined, roles: readonly string[]): Rights {
  const holders = new Set(["role.everyone", ...roles.map((role) => `role.${role}`), user ? `user.${user.name}` : ""]);
  const rules = realm.rules.filter(({ holder }) => holders.has(holder));
  const onlyViews = roles.length === 1 && roles[0] === "viewer";
  const nothingGranted = !realm.restricted && !grantsAny(realm);
  return new Rights(
    rules,
    nothingGranted && !onlyViews,
    !realm.rules.some(({ kind }) => kind?.startsWith("temp-")) && (!onlyViews || rules.length > 0),
  );
}

class LiveIdentity implements Identity {
  readonly name: string;
  readonly #directory: Directory;
  readonly #stillHolds: ((user: User) => boolean) | undefined;
  readonly #guestRoles: readonly string[];
  #access: Access | undefined;

  /** Without `stillHolds` it has no account. */
  constructor(
    directory: Directory,
    name: string,
    stillHolds?: (user: User) => boolean,
    guestRoles: readonly string[] = [],
  ) {
    this.#guestRoles = guestRoles;
    this.name = name;
    this.#directory = directory;
    this.#stillHolds = stillHolds;
  }

  get #now(): Access {
    const { realm } = this.#directory;
    if (this.#access?.realm === realm) return this.#access;
    const user = this.#stillHolds && realm.users.get(this.name);
    const valid = !this.#stillHolds || (user !== undefined && this.#stillHolds(user));
    const roles = valid && user ? rolesOf(realm, user) : this.#guestRoles;
    const role = user && !user.supplementary ? SHELL_ROLES.find((candidate) => roles.includes(candidate)) : undefined;
    let rights = NO_RIGHTS;
    if (role === "admin") rights = ALL_RIGHTS;
    else if (valid) rights = rightsOf(realm, user, roles);
    this.#access = { realm, valid, roles, role, rights };
    return this.#access;
  }

  get hasAccount(): boolean {
    return this.#stillHolds !== undefined;
  }

  get roles(): readonly string[] {
    return this.#now.roles;
  }

  get role(): Role | undefined {
    return this.#now.role;
  }

  get valid(): boolean {
    return this.#now.valid;
  }

  may(action: Action, target: Target): boolean {
    return this.#now.rights.allow(action, target, "whole");
  }

  mayPartly(action: Action, target: Target): boolean {
    return this.#now.rights.allow(action, target, "part");
  }

  isDenied(target: Target): boolean {
    return this.#now.rights.deny(target);
  }
}

export class Directory implements Accounts {
  realm: Realm = readRealm({});
  readonly #log: Logger;
  readonly #passwords = new PasswordChecker();
  readonly #throttle: Throttle;
  readonly #listeners = new Set<() => void>();

  constructor(log: Logger, throttle = new Throttle()) {
    this.#throttle = throttle;
    this.#log = log;
  }

  get exist(): boolean {
    return this.realm.users.size > 0;
  }

  replace(realm: Realm): void {
    this.realm = realm;
    for (const listener of [...this.#listeners]) listener();
  }

  signIn(name: string, password: string, address: string): Promise<Identity | undefined> {
    const stored = this.realm.users.get(name)?.password;
    const identity = new LiveIdentity(this, name, (user) => user.password === stored);
    return this.#attempt(identity, name, address, () => this.#passwords.matches(password, stored));
  }

  withPublicKey(name: string, key: Uint8Array): Identity | undefined {
    const offered = Buffer.from(key).toString("base64");
    const identity = new LiveIdentity(this, name, (user) => user.publicKeys.includes(offered));
    return identity.valid ? identity : undefined;
  }

  withAccessKey(id: string, verify: (secret: string) => boolean, address: string): Promise<Identity | undefined> {
    const owner = [...this.realm.users.values()].find((user) => user.accessKeyId === id);
    const secret = owner?.secretAccessKey;
    const identity = new LiveIdentity(
      this,
      owner?.name ?? "",
      (user) => user.accessKeyId === id && user.secretAccessKey === secret,
    );
    return this.#attempt(identity, id, address, () => secret !== undefined && verify(secret));
  }

  named(name: string): Identity {
    return new LiveIdentity(this, name, () => true);
  }

  anonymous(roles?: readonly string[]): Identity {
    return new LiveIdentity(this, "anonymous", undefined, roles);
  }

  supplemented(): SupplementedAccounts {
    const view = new Directory(this.#log, this.#throttle);
    let extra: Supplement = { users: [], grants: undefined };
    const supplement = (next: Supplement): void => {
      extra = next;
      view.replace(supplementRealm(this.realm, extra));
    };
    supplement(extra);
    return Object.assign(view, { supplement, close: this.onChange(() => supplement(extra)) });
  }

  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  async #attempt(
    identity: Identity,
    claimed: string,
    address: string,
    check: () => boolean | Promise<boolean>,
  ): Promise<Identity | undefined> {
    const name = claimed.slice(0, 200);
    if ((await this.#throttle.attempt(`${address} ${name}`, check)) && identity.valid) return identity;
    this.#log.warn("Failed sign-in as %s from %s", JSON.stringify(name), address);
    return undefined;
  }
}
