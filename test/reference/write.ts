import { projectRoot, writeFiles } from "../support/index.ts";
import { generatedFiles } from "./pages.ts";

writeFiles(projectRoot, await generatedFiles());
