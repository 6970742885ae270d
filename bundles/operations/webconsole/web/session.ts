import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Role } from "./data.ts";

const ROLES: readonly Role[] = ["viewer", "operator", "admin"];

/** The caller's role, and the role that each command says it needs. */
export const Rights = createContext<{ role: Role; needed: ReadonlyMap<string, Role> }>({
  role: "viewer",
  needed: new Map(),
});

/** Why the caller may not do what needs this role. It only spares the user a try: the shell decides. */
export function useLackOf(least: Role): string | undefined {
  const { role } = useContext(Rights);
  return ROLES.indexOf(role) < ROLES.indexOf(least) ? `Needs the role ${least}` : undefined;
}

/** Why the shell would refuse this command. */
export function useRefusal(command: string | undefined): string | undefined {
  return useLackOf(useContext(Rights).needed.get(command ?? "") ?? "viewer");
}
