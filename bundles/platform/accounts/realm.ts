import { configuration, Problem, type Place, type RawConfig } from "caravanserai";
import { didYouMean, messageOf, parseProperties, splitList } from "caravanserai/internal";
import type { Supplement } from "./api.ts";
import { hashPassword, isHash } from "./passwords.ts";
import { EFFECTS, parseRule, type Effect, type Rule } from "./rights.ts";

export const PID = "users";
export const FILE = "etc/users.cfg";
export const USER_FIELDS = [
  "password",
  "roles",
  "groups",
  "publicKeys",
  "accessKeyId",
  "secretAccessKey",
  ...EFFECTS,
] as const;
const FIELDS: Record<string, readonly string[]> = { user: USER_FIELDS, group: ["roles"], role: EFFECTS };
const PUBLIC_KEY = /^((?:ssh|ecdsa|sk)-[\w@.-]+)\s+(AAAA[A-Za-z0-9+/]+={0,2})(?:\s.*)?$/;

export interface User {
  readonly name: string;
  /** A hash, or the password itself. */
  password?: string;
  roles: string[];
  groups: string[];
  /** In base64. */
  publicKeys: string[];
  accessKeyId?: string;
  secretAccessKey?: string;
  /** From a `Supplement`, where a role named admin is a role like any other. */
  readonly supplementary?: boolean;
}

/** What `etc/users.cfg` says. */
export interface Realm {
  readonly users: Map<string, User>;
  /** The roles of each group. */
  readonly groups: Map<string, string[]>;
  readonly rules: Rule[];
  /** The values that come from `include`, by `plainKey`. */
  readonly included: Map<string, string>;
  /** The file's own keys as they are written, by `plainKey`. */
  readonly ownKeys: Map<string, string>;
  /** Only what is granted is allowed, even if nothing is. */
  readonly restricted?: boolean;
}

/** A line break separates items too. */
export function listedIn(written: string | undefined): string[] {
  return splitList(written?.replaceAll("\n", ","));
}

export function checkName(name: string): string {
  if (/^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.@+-]{0,127}$/u.test(name)) return name;
  const rule = "Use up to 128 letters, digits and _ . @ + -, with commas between names and no quotes or comment.";
  throw new Problem("ACCOUNT_INVALID", {
    message: `"${name}" cannot be the name of an account, a group or a role. ${rule}`,
  });
}

/**
 * The shell's roles are known however they are typed, since a viewer who is taken for another role may use the whole
 * broker.
 */
export function roleName(written: string): string {
  return (
    /^(viewer|operator|admin|everyone)\.?$/.exec(written.normalize("NFKC").toLowerCase())?.[1] ?? checkName(written)
  );
}

/** The type and the key of a line such as those of `authorized_keys`. */
export function parsePublicKey(line: string): [type: string, key: string] {
  const match = PUBLIC_KEY.exec(line.trim());
  if (!match) throw new Error("An SSH public key looks like: ssh-ed25519 AAAA… (the line in the .pub file).");
  return [match[1]!, match[2]!];
}

function setField(user: User, field: string, value: string): void {
  if (field === "roles" || field === "groups")
    user[field] = listedIn(value).map(field === "roles" ? roleName : checkName);
  else if (field === "publicKeys") user.publicKeys = listedIn(value).map((line) => parsePublicKey(line)[1]);
  else if (field === "password" && value.startsWith("scrypt.") && !isHash(value))
    throw new Error("The hash is damaged. Make a new one with jaas:hash.");
  else user[field as "password" | "accessKeyId" | "secretAccessKey"] = value || undefined;
}

/** A key's parts, whatever the letter case of its fixed words. */
function parseKey(key: string): [section: string, name: string, field: string] {
  const [, kind = "", holder = "", written = ""] = /^(user|group|role)\.(.+)\.([^.]+)$/i.exec(key.trim()) ?? [];
  const section = kind.toLowerCase();
  const fields = FIELDS[section];
  if (!fields)
    throw new Error(
      "Keys are user.NAME.password, user.NAME.roles, group.NAME.roles, role.NAME.read and the like; see docs/accounts.md.",
    );
  const field = fields.find((candidate) => candidate.toLowerCase() === written.toLowerCase());
  if (!field)
    throw new Error(
      `A ${section} has no "${written}". ${didYouMean(written, fields) ?? `It has ${fields.join(", ")}.`}`,
    );
  return [section, section === "role" ? roleName(holder) : holder, field];
}

/** The one spelling by which a key's line is found. */
export function plainKey(key: string): string {
  return parseKey(key).join(".");
}

function addEntry(realm: Realm, key: string, value: string): void {
  const [section, name, field] = parseKey(key);
  if (section === "user" && !realm.users.has(name))
    realm.users.set(name, { name, roles: [], groups: [], publicKeys: [] });
  if (EFFECTS.includes(field as Effect))
    realm.rules.push(...listedIn(value).map((pattern) => parseRule(`${section}.${name}`, field as Effect, pattern)));
  else if (section === "group") realm.groups.set(name, listedIn(value).map(roleName));
  else setField(realm.users.get(name)!, field, value);
}

export const REALM_CONFIG = configuration({
  pid: PID,
  summary: "Accounts, groups and rights.",
  open: true,
  distinctKeys: true,
  options: {},
  check: readRealm,
  store: (key, value) => (isPlainPassword(key, value) ? hashPassword(value) : value),
  cautions: { deletion: "This removes every account and every right. Whoever uses an account is signed out." },
});

function isPlainPassword(key: string, value: string): boolean {
  const holdsPlaceholder = /\$[{[]/.test(value);
  return /^user\..+\.password$/i.test(key) && value !== "" && !value.startsWith("scrypt.") && !holdsPlaceholder;
}

/** `include` holds further lines, so that a whole realm can come from one secret. The file's own lines win. */
export function readRealm({ include = "", restricted, ...own }: RawConfig, placeOf?: (key: string) => Place): Realm {
  const realm: Realm = { users: new Map(), groups: new Map(), rules: [], included: new Map(), ownKeys: new Map() };
  const refuse = (key: string, message: string): Problem =>
    new Problem("ACCOUNT_INVALID", { at: placeOf?.(key) ?? { file: FILE }, message });
  const reading = (key: string | undefined, read: () => void): void => {
    try {
      read();
    } catch (error) {
      // A malformed line of a secret may be a password.
      throw key === undefined
        ? refuse("include", `A line of "include": ${messageOf(error)}`)
        : refuse(key, `"${key}": ${messageOf(error)}`);
    }
  };
  // A second line would replace the first, and with it perhaps a deny.
  const note = (seen: Map<string, string>, key: string, value: string, repeated = false): void => {
    if (repeated || seen.has(plainKey(key)))
      throw new Error(`${plainKey(key)} is set twice. Keep one line; a list takes commas.`);
    seen.set(plainKey(key), value);
  };
  for (const [key, { value, replaces }] of parseProperties(include, FILE))
    reading(undefined, () => note(realm.included, key, value, replaces !== undefined));
  for (const key of Object.keys(own)) reading(key, () => note(realm.ownKeys, key, key));
  for (const [key, value] of realm.included)
    if (!realm.ownKeys.has(key)) reading(undefined, () => addEntry(realm, key, value));
  for (const [key, value] of Object.entries(own)) reading(key, () => addEntry(realm, key, value));
  const keyOf = (name: string, field = ""): string =>
    Object.keys(own).find((key) => key.includes(`.${name}.`) && key.toLowerCase().endsWith(field)) ?? "include";
  for (const { name, groups } of realm.users.values()) {
    const unknown = groups.find((group) => !realm.groups.has(group));
    if (unknown === undefined) continue;
    throw refuse(
      keyOf(name, "groups"),
      `There is no group "${unknown}". ${didYouMean(unknown, realm.groups.keys()) ?? `Add the line group.${unknown}.roles = …`}`,
    );
  }
  const spellings = new Map([...realm.users.keys()].map((name) => [name.toLowerCase(), name]));
  const twin = [...realm.users.keys()].find((name) => spellings.get(name.toLowerCase()) !== name);
  if (twin)
    throw refuse(
      keyOf(twin),
      `The accounts "${twin}" and "${spellings.get(twin.toLowerCase())}" differ only in letter case.`,
    );
  const owners = new Map<string, string>();
  for (const { name, accessKeyId, secretAccessKey } of realm.users.values()) {
    if (!accessKeyId !== !secretAccessKey)
      throw refuse(
        keyOf(name, accessKeyId ? "id" : "key"),
        `"${name}" needs both accessKeyId and secretAccessKey, or neither.`,
      );
    if (accessKeyId && owners.has(accessKeyId))
      throw refuse(keyOf(name, "id"), `"${name}" and "${owners.get(accessKeyId)}" have the same accessKeyId.`);
    if (accessKeyId) owners.set(accessKeyId, name);
  }
  if (restricted === undefined) return realm;
  if (!/^(true|false)$/i.test(restricted.trim())) throw refuse("restricted", '"restricted" must be true or false.');
  return { ...realm, restricted: restricted.trim().toLowerCase() === "true" };
}

export function grantsAny({ rules }: Realm): boolean {
  return rules.some(({ effect }) => effect !== "deny");
}

export function rolesOf(realm: Realm, user: User): string[] {
  return [...new Set([...user.roles, ...user.groups.flatMap((group) => realm.groups.get(group) ?? [])])];
}

/** An account of the realm hides one of the same name. */
export function supplementRealm(realm: Realm, { users, grants }: Supplement): Realm {
  const added = users.map(({ name, password, roles }): [string, User] => [
    name,
    { name, password, roles: [...roles], groups: [], publicKeys: [], supplementary: true },
  ]);
  const rules = (grants ?? []).map(({ role, action, target }): Rule => ({
    holder: `role.${role}`,
    effect: action,
    pattern: target.name,
    kind: target.kind,
    segments: target.name.split("."),
  }));
  return {
    ...realm,
    users: new Map([...added, ...realm.users]),
    rules: [...realm.rules, ...rules],
    restricted: realm.restricted || grants !== undefined,
  };
}
