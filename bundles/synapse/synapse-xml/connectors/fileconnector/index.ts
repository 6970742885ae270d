// WSO2's file connector, versions 2 and 3.
import { builtIn } from "../connector.ts";
import { contentOperations } from "./content.ts";
import { folderOperations } from "./folders.ts";

export const olderFileConnector = builtIn("fileconnector", {
  operations: { ...contentOperations, ...folderOperations },
});
