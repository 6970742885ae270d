// What WSO2's file connector must do on every kind of connection.
import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { writeFiles } from "./index.ts";

export const parametersOf = (parameters) =>
  Object.entries(parameters)
    .map(([name, value]) => `<${name}>${value}</${name}>`)
    .join("");
export const fileOperation = (name, parameters) =>
  `<file.${name} configKey="Files">${parametersOf(parameters)}</file.${name}>`;
export const fileConnection = (parameters) =>
  `<localEntry key="Files"><file.init>${parametersOf(parameters)}</file.init></localEntry>`;

/** `place` gives the parameters of `file.init`, and the folder that they lead to. */
export function handlesFiles(synapse, place) {
  it("writes, lists, copies, moves, packs, splits, merges and deletes", async () => {
    const { init, folder } = place();
    const large = randomBytes(2_500_000);
    writeFiles(folder, { "in/large.bin": large, "in/day/a.csv": "1\n2\n3\n", "in/day/b.txt": "b" });
    const steps = [
      ["write", { filePath: "/in/${payload.name}.json", writeMode: "Create New" }],
      ["copy", { sourcePath: "in", targetPath: "copy", sourceFilePattern: ".*\\.(csv|json)" }],
      ["listFiles", { directoryPath: "copy", recursive: true }],
      ["compress", { sourceDirectoryPath: "in", targetFilePath: "all.zip" }],
      ["exploreZipFile", { zipFilePath: "all.zip" }],
      ["unzip", { sourceFilePath: "all.zip", targetDirectory: "out" }],
      [
        "splitFile",
        { sourceFilePath: "out/large.bin", targetDirectory: "parts", splitMode: "Chunk Size", chunkSize: 220_000 },
      ],
      ["mergeFiles", { sourceDirectoryPath: "parts", targetFilePath: "whole.bin", writeMode: "Overwrite" }],
      ["move", { sourcePath: "in", targetPath: "done", createParentDirectories: true, includeParent: true }],
      ["rename", { path: "done/in", renameTo: "today" }],
      ["delete", { path: "parts" }],
      ["createDirectory", { directoryPath: "new/empty" }],
      ["checkExist", { path: "in" }],
      ["read", { path: "done/today", filePattern: ".*json" }],
    ];
    const operations = steps.map(([name, given]) => fileOperation(name, { ...given, responseVariable: name }));
    const results = steps.map(([name]) => `"${name}": \${vars.${name}.payload}`).join(",");
    const reply = `<payloadFactory media-type="json"><format>{${results}}</format></payloadFactory><respond/>`;
    await synapse.mediate(operations.join("") + reply, fileConnection(init));
    const { text, status } = await synapse.send('{"name":"order"}');
    expect(status, synapse.box.logged().at(-1)).to.equal(200);
    const success = true;
    expect(JSON.parse(text)).to.eql({
      write: { success, writtenBytes: 16 },
      copy: { success },
      listFiles: {
        success,
        directory: { name: "copy", file: ["order.json"], directory: [{ name: "day", file: ["a.csv"] }] },
      },
      compress: { success, NumberOfFilesAdded: 4 },
      exploreZipFile: { success, zipFileContent: ["day/a.csv", "day/b.txt", "large.bin", "order.json"] },
      unzip: { success },
      splitFile: { success, numberOfSplits: 12 },
      mergeFiles: { success, detail: { numberOfMergedFiles: 12, totalWrittenBytes: large.length } },
      move: { success },
      rename: { success },
      delete: { success, numOfDeletedFiles: 13 },
      createDirectory: { success },
      checkExist: { success, fileExists: false },
      read: { name: "order" },
    });
    expect(readdirSync(folder).sort()).to.eql(["all.zip", "copy", "done", "new", "out", "whole.bin"]);
    expect(readFileSync(join(folder, "whole.bin")).equals(large)).to.equal(true);
    expect(existsSync(join(folder, "done/today/day/b.txt"))).to.equal(true);
  });
}
