import { join } from "node:path";
import { projectRoot, writeFiles } from "../support/index.ts";
import { referencePages } from "./pages.ts";

writeFiles(join(projectRoot, "docs/reference"), await referencePages());
