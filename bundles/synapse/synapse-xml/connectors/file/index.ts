// WSO2's file connector, from version 4 on.
import { builtIn } from "../connector.ts";
import { compress, exploreZipFile, unzip } from "./archives.ts";
import { init } from "./connection.ts";
import { checkExist, listFiles } from "./listing.ts";
import { copy, createDirectory, move, remove, rename } from "./moving.ts";
import { mergeFiles, splitFile } from "./parts.ts";
import { read } from "./reading.ts";
import { write } from "./writing.ts";

export const fileConnector = builtIn("file", {
  init,
  operations: {
    read,
    write,
    listFiles,
    checkExist,
    copy,
    move,
    rename,
    delete: remove,
    createDirectory,
    compress,
    unzip,
    exploreZipFile,
    splitFile,
    mergeFiles,
  },
});
