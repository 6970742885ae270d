// Preloaded into a container. While the file named by ARMED exists, its Nth write kills it, or that and all later ones find the disk full.
const fs = require("node:fs");

let writes = 0;
for (const name of ["writeFileSync", "renameSync", "linkSync", "copyFileSync"]) {
  const real = fs[name];
  fs[name] = (...values) => {
    if (fs.existsSync(process.env.ARMED) && ++writes >= Number(process.env.FAIL_AT)) {
      if (process.env.FAIL_AS === "kill") process.kill(process.pid, "SIGKILL");
      if (name !== "renameSync") throw Object.assign(new Error("ENOSPC: no space left on device"), { code: "ENOSPC" });
    }
    return real(...values);
  };
}
require("node:module").syncBuiltinESMExports();
