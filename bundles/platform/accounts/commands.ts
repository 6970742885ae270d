import { randomBytes } from "node:crypto";
import { choice, command, flag, integer, list, Problem, text, type Command, type Invocation } from "caravanserai";
import { messageOf } from "caravanserai/internal";
import type { Directory } from "./directory.ts";
import type { Draft, Editor } from "./editor.ts";
import { hashPassword } from "./passwords.ts";
import { checkName, FILE, parsePublicKey, roleName, rolesOf, USER_FIELDS } from "./realm.ts";
import { EFFECTS, parseRule } from "./rights.ts";

const REALM = "karaf";
const invalid = (message: string, hint?: string): Problem => new Problem("ACCOUNT_INVALID", { message, hint });

function checked<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw invalid(messageOf(error));
  }
}

function removeItem(draft: Draft, key: string, item: string): void {
  const plain = key.endsWith(".roles") ? roleName : (written: string): string => written;
  if (!draft.remove(key, (other) => plain(other) === plain(item)))
    throw invalid(`"${key}" in ${FILE} does not hold "${item}".`);
}

/** From a pipe the password stays out of the shell's history and the process list. */
async function hashOf(typed: string | undefined, call: Invocation): Promise<string> {
  let password = typed;
  if (password === undefined) for await (const line of call.input ?? []) password ??= line;
  if (!password) throw invalid("The password is missing.", "Give it as the last argument, or through a pipe.");
  return hashPassword(password);
}

function realmCommands(directory: Directory, editor: Editor): Command[] {
  return [
    command({
      name: "jaas:realm-list",
      aliases: ["jaas:realms"],
      summary: "Lists the realm: there is one.",
      role: "viewer",
      run: () => [{ index: 1, realm: REALM, file: FILE, accounts: directory.realm.users.size }],
    }),
    command({
      name: "jaas:realm-manage",
      aliases: ["jaas:manage"],
      summary: "Holds further jaas edits back until jaas:update applies them together.",
      arguments: { name: choice([REALM], { doc: "The realm." }) },
      options: {
        realm: choice([REALM], { doc: "The realm." }),
        index: integer({ min: 1, max: 1, doc: "The realm's index." }),
        module: text({ doc: "Karaf's login module; there is only one here." }),
        force: flag({ short: "f", doc: "Drops pending edits." }),
      },
      run({ force }, call) {
        if (editor.pending(call)?.length && !force)
          throw invalid("Edits are pending.", "Run jaas:update or jaas:cancel first.");
        editor.begin(call);
      },
    }),
    command({
      name: "jaas:pending-list",
      aliases: ["jaas:pending"],
      summary: "Lists the edits that wait for jaas:update.",
      run: (_, call) => (editor.pending(call) ?? []).map(({ summary }) => ({ edit: summary })),
    }),
    command({
      name: "jaas:update",
      summary: "Applies the pending edits, all or none.",
      async run(_, call) {
        const pending = editor.pending(call);
        if (pending?.length) await editor.save(pending);
        editor.cancel(call);
      },
    }),
    command({ name: "jaas:cancel", summary: "Drops the pending edits.", run: (_, call) => editor.cancel(call) }),
    command({
      name: "jaas:whoami",
      summary: "Shows who you are signed in as.",
      role: "viewer",
      run: (_, { caller }) => ({ ...caller }),
    }),
  ];
}

export function jaasCommands(directory: Directory, editor: Editor): Command[] {
  const user = text({ required: true, doc: "The account's name.", complete: () => directory.realm.users.keys() });
  const group = text({ required: true, doc: "The group's name.", complete: () => directory.realm.groups.keys() });
  const role = text({
    required: true,
    doc: "viewer, operator, admin, or a role of your own.",
    complete: () => ["viewer", "operator", "admin"],
  });
  const password = text({ secret: true, doc: "The password; or send it through a pipe." });
  const rule = {
    role: text({ required: true, doc: "A role, or everyone." }),
    right: choice(EFFECTS, {
      required: true,
      doc: "read to consume, write to send, admin to create and delete; deny forbids all three.",
    }),
    pattern: text({
      required: true,
      doc: "Such as queue://orders.> or topic://prices.*; a bare name means both kinds.",
    }),
  };
  const edit = (call: Invocation, summary: string, apply: (draft: Draft) => void): Promise<string | undefined> =>
    editor.submit(call, { summary, apply });
  return [
    ...realmCommands(directory, editor),
    command({
      name: "jaas:user-list",
      aliases: ["jaas:users"],
      summary: "Lists the accounts.",
      run: () =>
        [...directory.realm.users.values()].map((account) => ({
          user: account.name,
          groups: account.groups.join(", "),
          roles: rolesOf(directory.realm, account).join(", "),
          credentials: [account.password && "password", account.publicKeys.length > 0 && "SSH key", account.accessKeyId]
            .filter(Boolean)
            .join(", "),
        })),
    }),
    command({
      name: "jaas:user-add",
      aliases: ["jaas:useradd"],
      summary: "Adds an account, or changes its password.",
      arguments: { user, password },
      options: {
        roles: list({ short: "r", doc: "Roles to give it." }),
        "key-only": flag({ doc: "No password: it signs in with a key." }),
      },
      async run(values, call) {
        const key = `user.${checkName(values.user)}`;
        if (values["key-only"] && values.password !== undefined)
          throw invalid("An account that is --key-only takes no password.");
        const hash = values["key-only"] ? undefined : await hashOf(values.password, call);
        return edit(call, `add user ${values.user}`, (draft) => {
          draft.set(`${key}.password`, hash);
          draft.add(`${key}.roles`, values.roles.map(roleName));
        });
      },
    }),
    command({
      name: "jaas:user-delete",
      aliases: ["jaas:userdel"],
      summary: "Deletes an account and ends its broker connections.",
      arguments: { user },
      run: ({ user: name }, call) =>
        edit(call, `delete user ${name}`, (draft) => {
          const keys = USER_FIELDS.map((field) => draft.userKey(name, field));
          if (keys.some((key) => directory.realm.included.has(key)))
            throw invalid(`"${name}" comes from the "include" of ${FILE}.`, "Delete it there.");
          for (const key of keys) draft.set(key, undefined);
        }),
    }),
    command({
      name: "jaas:role-add",
      aliases: ["jaas:roleadd"],
      summary: "Gives an account a role.",
      arguments: { user, role },
      run: (values, call) =>
        edit(call, `add role ${values.role} to ${values.user}`, (draft) =>
          draft.add(draft.userKey(values.user, "roles"), [roleName(values.role)]),
        ),
    }),
    command({
      name: "jaas:role-delete",
      aliases: ["jaas:roledel"],
      summary: "Takes a role from an account.",
      arguments: { user, role },
      run: (values, call) =>
        edit(call, `take role ${values.role} from ${values.user}`, (draft) =>
          removeItem(draft, draft.userKey(values.user, "roles"), values.role),
        ),
    }),
    command({
      name: "jaas:group-list",
      aliases: ["jaas:groups"],
      summary: "Lists the groups and their roles.",
      run: () => [...directory.realm.groups].map(([name, roles]) => ({ group: name, roles: roles.join(", ") })),
    }),
    command({
      name: "jaas:group-create",
      aliases: ["jaas:groupcreate"],
      summary: "Creates a group: a named set of roles.",
      arguments: { group },
      run: (values, call) =>
        edit(call, `create group ${values.group}`, (draft) => draft.add(`group.${checkName(values.group)}.roles`, [])),
    }),
    command({
      name: "jaas:group-add",
      aliases: ["jaas:groupadd"],
      summary: "Puts an account in a group.",
      arguments: { user, group },
      run: (values, call) =>
        edit(call, `add ${values.user} to group ${values.group}`, (draft) => {
          draft.add(draft.userKey(values.user, "groups"), [checkName(values.group)]);
          if (!directory.realm.groups.has(values.group)) draft.add(`group.${values.group}.roles`, []);
        }),
    }),
    command({
      name: "jaas:group-delete",
      aliases: ["jaas:groupdel"],
      summary: "Takes an account out of a group.",
      arguments: { user, group },
      run: (values, call) =>
        edit(call, `take ${values.user} from group ${values.group}`, (draft) =>
          removeItem(draft, draft.userKey(values.user, "groups"), values.group),
        ),
    }),
    command({
      name: "jaas:group-role-add",
      aliases: ["jaas:grouproleadd"],
      summary: "Gives a group a role.",
      arguments: { group, role },
      run: (values, call) =>
        edit(call, `add role ${values.role} to group ${values.group}`, (draft) =>
          draft.add(`group.${checkName(values.group)}.roles`, [roleName(values.role)]),
        ),
    }),
    command({
      name: "jaas:group-role-delete",
      aliases: ["jaas:grouproledel"],
      summary: "Takes a role from a group.",
      arguments: { group, role },
      run: (values, call) =>
        edit(call, `take role ${values.role} from group ${values.group}`, (draft) =>
          removeItem(draft, `group.${checkName(values.group)}.roles`, values.role),
        ),
    }),
    command({
      name: "jaas:key-add",
      summary: "Lets an account sign in with an SSH public key.",
      arguments: { user, key: list({ required: true, doc: "The line of the .pub file." }) },
      run(values, call) {
        const key = checked(() => parsePublicKey(values.key.join(" "))).join(" ");
        return edit(call, `add a key to ${values.user}`, (draft) =>
          draft.add(draft.userKey(values.user, "publicKeys"), [key]),
        );
      },
    }),
    command({
      name: "jaas:key-delete",
      summary: "Removes an account's SSH public key, or all of them.",
      arguments: { user, key: list({ doc: "The line of the .pub file." }) },
      run(values, call) {
        const key = values.key.length === 0 ? "" : checked(() => parsePublicKey(values.key.join(" ")))[1];
        return edit(call, `delete keys of ${values.user}`, (draft) => {
          if (!draft.remove(draft.userKey(values.user, "publicKeys"), (line) => line.includes(key)))
            throw invalid(`"${values.user}" has no such key in ${FILE}.`);
        });
      },
    }),
    command({
      name: "jaas:access-key-create",
      summary: "Makes an account's AWS-style access key, in place of any earlier one, and shows it once.",
      revealsSecret: true,
      arguments: { user },
      async run(values, call) {
        const key = {
          accessKeyId: `SERAI${randomBytes(8).toString("hex").slice(1).toUpperCase()}`,
          secretAccessKey: randomBytes(30).toString("base64url"),
        };
        const note = await edit(call, `create an access key for ${values.user}`, (draft) => {
          for (const [field, value] of Object.entries(key)) draft.set(draft.userKey(values.user, field), value);
        });
        return note ? { ...key, note } : key;
      },
    }),
    command({
      name: "jaas:access-key-delete",
      summary: "Removes an account's access key.",
      arguments: { user },
      run: (values, call) =>
        edit(call, `delete the access key of ${values.user}`, (draft) => {
          for (const field of ["accessKeyId", "secretAccessKey"])
            draft.set(draft.userKey(values.user, field), undefined);
        }),
    }),
    command({
      name: "jaas:right-list",
      summary: "Lists the rights on queues and topics.",
      run: () =>
        directory.realm.rules.map(({ holder, effect, pattern }) => ({
          holder: holder.replace(".", " "),
          right: effect,
          pattern,
        })),
    }),
    command({
      name: "jaas:right-add",
      summary: "Gives a role a right on queues or topics. Once one is given, only what is given is allowed.",
      arguments: rule,
      run({ role: name, right, pattern }, call) {
        const patterns = pattern.split(",").map((one) => checked(() => parseRule(name, right, one.trim())).pattern);
        return edit(call, `add ${right} ${pattern} to ${name}`, (draft) =>
          draft.add(`role.${checkName(name)}.${right}`, patterns),
        );
      },
    }),
    command({
      name: "jaas:right-delete",
      summary: "Takes a right from a role.",
      arguments: rule,
      run: ({ role: name, right, pattern }, call) =>
        edit(call, `take ${right} ${pattern} from ${name}`, (draft) =>
          removeItem(draft, `role.${checkName(name)}.${right}`, pattern),
        ),
    }),
    command({
      name: "jaas:hash",
      summary: "Shows a password's salted hash, to put in a secret or in etc/users.cfg.",
      arguments: { password },
      run: (values, call) => hashOf(values.password, call),
    }),
  ];
}
