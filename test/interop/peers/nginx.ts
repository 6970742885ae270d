import { join } from "node:path";
import { temporaryFolder } from "../../support/index.ts";
import { accepts, startProcess } from "./process.ts";

const TEMPORARY = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];

/** An nginx of its own that speaks TLS on this loopback port. `directives` go into its one `server` block. */
export function startNginx(port, { certFile, keyFile }, directives) {
  const folder = temporaryFolder({
    "nginx.conf": `daemon off; master_process off; pid nginx.pid; error_log stderr;
      events {}
      http {
        access_log off;
        ${TEMPORARY.map((name) => `${name}_temp_path ${name};`).join(" ")}
        server {
          listen 127.0.0.1:${port} ssl;
          ssl_certificate ${certFile};
          ssl_certificate_key ${keyFile};
          ${directives}
        }
      }`,
  });
  const words = ["-p", folder, "-e", "stderr", "-c", join(folder, "nginx.conf")];
  return startProcess("/usr/sbin/nginx", words, { ready: () => accepts(port) });
}
