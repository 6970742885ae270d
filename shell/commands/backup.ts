import { command, list, text, type Command, type Container } from "../../core/api/index.ts";
import { resolvePath } from "../session/files.ts";

export function backupCommands(container: Container): Command[] {
  return [
    command({
      name: "system:backup",
      summary:
        "Writes the home, as it is at one moment, to a .tar.gz file. Routes wait while it is copied; the broker's clients do not.",
      arguments: { file: text({ doc: "A new file, or a folder for it. By default data/backups/." }) },
      options: { exclude: list({ doc: "Files and folders of the home to leave out, such as archive,**/.camel." }) },
      async run({ file, exclude }, { cwd, signal, progress }) {
        const { backUp } = await import("../backup/archive.ts");
        // Resolving drops the slash by which a folder is told from a new file.
        const target = file && resolvePath(cwd, file) + (file.endsWith("/") ? "/" : "");
        return backUp(container, { file: target, exclude, signal, progress });
      },
      render: ({ file, bytes, pausedMs, outside }) =>
        [
          `Wrote ${file} (${(bytes / 2 ** 20).toFixed(1)} MB). Routes waited ${pausedMs} ms.`,
          ...outside.map((path) => `Not included, since it lies outside the home: ${path}`),
        ].join("\n"),
    }),
  ];
}
