// The users of Spring Security's authentication-manager. Whatever else it may hold is refused.
import { hash, timingSafeEqual } from "node:crypto";
import { flag, list, text, type Place } from "caravanserai";
import { readOptions } from "caravanserai/internal";
import { invalid, unsupported, type Node } from "../node.ts";

export interface User {
  readonly authorities: readonly string[];
  readonly isBarred: boolean;
  hasPassword(password: string): boolean;
}

const USER = {
  name: text({ doc: "The login, in any letter case.", required: true }),
  password: text({ doc: "The password, perhaps after `{noop}`.", required: true, secret: true }),
  authorities: list({ doc: "The roles." }),
  disabled: flag({ doc: "Lets nobody in as this user." }),
  locked: flag({ doc: "The same." }),
};
const ONLY_LISTED = "Only a user-service that lists its users is. For any other, write a policy bean with around().";

/** The children of an element that may have only these attributes, and only children of this name. */
export function strictChildren(node: Node, attributes: readonly string[], childName: string): readonly Node[] {
  const attribute = Object.keys(node.attributes).find((name) => !attributes.includes(name));
  if (attribute !== undefined) throw unsupported(node.at, `"${attribute}" of "${node.name}"`, ONLY_LISTED);
  const other = node.children.find(({ name }) => name !== childName);
  if (other) throw unsupported(other.at, `"${other.name}" in "${node.name}"`, ONLY_LISTED);
  return node.children;
}

const digest = (password: string): Buffer => hash("sha256", password, "buffer");

/** By name in lower case. `secretOf` fills a password's placeholder, and masks it from then on. */
export function usersOf(service: Node, secretOf: (written: string, at: Place) => string): Map<string, User> {
  const users = new Map<string, User>();
  for (const node of strictChildren(service, ["id"], "user")) {
    const { at } = node;
    strictChildren(node, Object.keys(USER), "");
    const user = readOptions(USER, Object.entries(node.attributes), { subject: "user", at });
    const password = secretOf(user.password.replace(/^\{noop\}/, ""), at);
    const [encoding] = /^(?!\{noop\})\{[\w@.-]+\}/.exec(user.password) ?? [];
    if (encoding)
      throw unsupported(at, `The password encoding ${encoding}`, "Give the password as {noop}${secret:NAME}.");
    if (password === "") throw invalid(at, `The user "${user.name}" has an empty password.`);
    if (users.has(user.name.toLowerCase())) throw invalid(at, `The user "${user.name}" is listed twice.`);
    const expected = digest(password);
    users.set(user.name.toLowerCase(), {
      authorities: user.authorities,
      isBarred: user.disabled || user.locked,
      hasPassword: (offered) => timingSafeEqual(digest(offered), expected),
    });
  }
  return users;
}
