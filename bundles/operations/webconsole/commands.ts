import { choice, command, text, type Command } from "caravanserai";
import { LINK_LIFETIME_MINUTES, type Sessions } from "./sessions.ts";

export function consoleCommands(sessions: Sessions, url: string): Command[] {
  return [
    command({
      name: "webconsole:login",
      summary: `Prints a link that signs in to the web console, once and within ${LINK_LIFETIME_MINUTES} minutes.`,
      revealsSecret: true,
      options: {
        role: choice(["viewer", "operator", "admin"], {
          doc: "The role that the link gives.",
          short: "r",
          default: "admin",
        }),
      },
      run: ({ role }, { caller }) => `${url}#/link/${sessions.issueLink({ name: caller.name, role })}`,
    }),
    command({
      name: "webconsole:sessions",
      summary: "Lists who is signed in to the web console.",
      run: () =>
        sessions.list().map(({ caller, address, since, usedAt }) => ({
          ...caller,
          address,
          since: new Date(since),
          lastSeen: new Date(usedAt),
        })),
    }),
    command({
      name: "webconsole:logout",
      summary: "Ends sessions of the web console, and links that are still unused.",
      arguments: {
        name: text({
          doc: "Only those of this name.",
          complete: () => sessions.list().map(({ caller }) => caller.name),
        }),
      },
      run: ({ name }) => sessions.end(name),
      render: (count) => `Ended ${count} ${count === 1 ? "session" : "sessions"}.`,
    }),
  ];
}
