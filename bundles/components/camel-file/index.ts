import type { BundleContext } from "caravanserai";
import { LibraryClass, registerComponent, registerNamed } from "caravanserai/camel-core";
import { antFilter } from "./ant-filter.ts";
import { registerCommands } from "./commands.ts";
import { folderComponent } from "./component.ts";
import { localFolder } from "./local.ts";
import { fileOptions } from "./options.ts";
import { registerParkedFiles } from "./parked-files.ts";

export { FOLDER_OMITTED, FOLDER_OMITTED_HEADERS } from "./omitted.ts";
export { folderComponent } from "./component.ts";
export { fileOptions } from "./options.ts";
export {
  codeOf,
  ifMissing,
  MAX_NOTE,
  type Access,
  type Content,
  type Entry,
  type FileInfo,
  type Folder,
  type Store,
} from "./store.ts";
export type { FolderWork, Found, Workspace } from "./workspace.ts";
import { FILE_OMITTED, FOLDER_OMITTED_HEADERS } from "./omitted.ts";

export function start(ctx: BundleContext): void {
  const file = folderComponent({
    schemes: ["file"],
    summary: "Reads the files that arrive in a folder, and writes files.",
    syntax: "file:folder",
    pathParameters: "directoryName",
    options: fileOptions,
    omitted: FILE_OMITTED,
    omittedHeaders: FOLDER_OMITTED_HEADERS,
    open: ({ path }, site) => localFolder(site.home, path),
  });
  registerComponent(ctx.services, file);
  registerNamed(ctx.services, LibraryClass, antFilter);
  registerParkedFiles(ctx);
  registerCommands(ctx.services);
}
