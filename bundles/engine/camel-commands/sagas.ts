import { command, Problem, text, type Command } from "caravanserai";
import type { CamelAdmin } from "caravanserai/camel-core";

const ACTIONS = [
  ["compensate", "compensation", "Undoes an open saga: each of its steps' compensations is called."],
  ["complete", "completion", "Completes an open saga: each of its steps' completions is called."],
] as const;

export function sagaCommands(admin: CamelAdmin): Command[] {
  return [
    command({
      name: "camel:saga-list",
      summary: "Lists the sagas that are open, or whose compensations or completions are still being called.",
      role: "viewer",
      run: () => admin.sagas(),
    }),
    ...ACTIONS.map(([action, decision, summary]) =>
      command({
        name: `camel:saga-${action}`,
        summary,
        role: "operator",
        arguments: { id: text({ doc: "As camel:saga-list shows it.", required: true }) },
        async run({ id }) {
          if (await admin.decideSaga(id, decision)) return;
          const hint = "camel:saga-list shows the sagas and their states.";
          throw new Problem("SAGA_UNKNOWN", { message: `No open saga has the id "${id}".`, hint });
        },
      }),
    ),
  ];
}
