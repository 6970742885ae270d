import { command, flag, Problem, text, type Command, type Container } from "../../core/api/index.ts";
import { didYouMean, explain } from "../../core/internal/index.ts";

export function deployCommands({ deploy }: Container): Command[] {
  const names = (): string[] => deploy.files().map(({ name }) => name);
  const name = text({ doc: "The file's name in deploy/.", required: true, complete: names });
  return [
    command({
      name: "deploy:put",
      summary:
        "Writes a file into deploy/, whole, and waits for it. If it does not run, its previous revision runs on.",
      arguments: { name, content: text({ doc: "What the file holds.", required: true, secret: true }) },
      options: { base64: flag({ doc: "The content is in base64, as an archive must be." }) },
      async run(values) {
        if (/^\.|[/\\\p{Cc}]/u.test(values.name))
          throw new Problem("OPTION_INVALID", {
            message: `"${values.name}" must be a plain file name, with no folder and no leading dot.`,
          });
        const file = await deploy.put(
          values.name,
          values.base64 ? Buffer.from(values.content, "base64") : values.content,
        );
        if (file.state === "failed")
          throw (
            file.problems.find(({ severity }) => severity === "error") ??
            new Problem("COMMAND_FAILED", { message: `${file.name} does not run.` })
          );
        return file;
      },
      render: (file) => [`${file.name} is ${file.state}.`, ...file.problems.map(explain)].join("\n"),
    }),
    command({
      name: "deploy:remove",
      summary: "Deletes a file or folder from deploy/, and waits until its bundle has gone. The bundle's data stays.",
      arguments: { name },
      run(values) {
        if (names().includes(values.name)) return deploy.remove(values.name);
        throw new Problem("BUNDLE_NOT_SELECTED", {
          message: `deploy/ holds no "${values.name}".`,
          hint: didYouMean(values.name, names()) ?? '"deploy:list" lists its files.',
        });
      },
    }),
  ];
}
