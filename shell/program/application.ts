// What `serai new --app` writes, beside the files that every project has.

export const json = (value: object): string => `${JSON.stringify(value, undefined, 2)}\n`;

const GREETINGS = `import { serviceKey, type BundleContext } from "caravanserai";

export interface Greeter {
  greet(name: string): string;
}

export const Greeter = serviceKey<Greeter>("example.Greeter");

export function start(ctx: BundleContext): void {
  const { greeting } = ctx.config.get("greetings");
  ctx.services.register(Greeter, {
    greet(name) {
      return \`\${greeting} \${name}\`;
    },
  });
}
`;

const WEB = `import type { Bound, BundleContext } from "caravanserai";
import { from } from "caravanserai/routes";
import { Greeter } from "greetings";

export const needs = { greeter: Greeter };

let greeter: Greeter;

export function start(_ctx: BundleContext, services: Bound<typeof needs>): void {
  greeter = services.greeter;
}

export const routes = [
  from("jetty:http://{{host}}:{{port}}/hello?apiKey={{apiKey}}", { id: "hello" }).to("direct:greet"),

  from("direct:greet", { id: "greet" }).setBody((x) => greeter.greet(String(x.headers.get("name") ?? "world"))),
];
`;

const TEST = `import assert from "node:assert/strict";
import { test } from "node:test";
import { startContainer } from "caravanserai/testing";

test("greets by name", async (t) => {
  const box = await startContainer({
    artifacts: ["deploy/greetings", "deploy/web"],
    etc: { "greetings.cfg": "greeting = Salaam", "web.cfg": "host = localhost\\nport = 0\\napiKey = for-tests" },
  });
  t.after(() => box.stop());
  const reply = await box.request("direct:greet", { headers: { name: "Ada" } });
  assert.equal(reply.body, "Salaam Ada");
});
`;

const DOCKERFILE = `FROM node:22-slim
# The container's package: run \`npm pack ./node_modules/caravanserai\` here first.
COPY caravanserai-*.tgz /tmp/
RUN npm install --global /tmp/caravanserai-*.tgz
WORKDIR /srv/serai
COPY package.json package-lock.json ./
COPY etc etc
COPY deploy deploy
RUN npm ci --omit=dev --ignore-scripts
ENV SERAI_PROFILE=prod SERAI_SECRETS=/run/secrets
# COPY keeps modes, and some files are for their owner alone.
RUN serai build && chgrp -R node . && chmod -R g=rX . && install -d -o node -g node data
USER node
VOLUME /srv/serai/data
EXPOSE 8080
HEALTHCHECK CMD ["serai", "status"]
CMD ["serai", "server", "--strict"]
`;

const readme = (name: string): string => `# ${name}

A Caravanserai home. \`deploy/\` holds its bundles and its feature, \`etc/\` their settings, and \`etc/profiles/prod/\` what differs in production.

| After \`npm install\` | Does |
|---|---|
| \`npm start\` | Runs it, and reloads what you save. Try \`curl -H 'X-API-Key: for-development' 'localhost:8080/hello?name=Ada'\` |
| \`npm test\`, \`npm run typecheck\` | Tests the bundles in a container of their own; checks their types |
| \`npm run check\` | Checks the home as production will read it, without production's secrets |
| \`npm run build\` | Fetches and compiles it, so that it boots offline. The Dockerfile does the same |

In production the API key is the file \`web-api-key\` in the folder \`SERAI_SECRETS\`.
`;

function bundleManifest(name: string, peerDependencies?: object): string {
  const bundle = { activator: "./index.ts" };
  return json({ name, version: "0.1.0", private: true, type: "module", main: "./index.ts", bundle, peerDependencies });
}

export function applicationFiles(name: string, devDependencies: object): Record<string, string> {
  const scripts = {
    start: "serai",
    test: "node --test test/*.test.js",
    typecheck: "tsc",
    check: "serai check --profile prod",
    build: "serai build --profile prod",
  };
  const feature = {
    name: `${name}-app`,
    version: "0.1.0",
    description: `What ${name} stands on`,
    feature: ["camel-core", "camel-jetty", "activemq-broker"],
  };
  return {
    "package.json": json({
      name: `${name}-app`,
      private: true,
      type: "module",
      workspaces: ["deploy/*"],
      scripts,
      devDependencies,
    }),
    "README.md": readme(name),
    "deploy/features.json": json({ name, feature: [feature] }),
    "deploy/greetings/package.json": bundleManifest("greetings"),
    "deploy/greetings/index.ts": GREETINGS,
    "deploy/web/package.json": bundleManifest("web", { greetings: "^0.1.0" }),
    "deploy/web/index.ts": WEB,
    "etc/features.cfg": "# Features installed at every start, beside those of deploy/features.json.\nfeaturesBoot =\n",
    "etc/greetings.cfg": "greeting = Hello\n",
    "etc/web.cfg": "host = localhost\nport = ${env:PORT:-8080}\napiKey = for-development\n",
    "etc/profiles/prod/web.cfg": "host = 0.0.0.0\napiKey = ${secret:web-api-key}\n",
    "etc/profiles/prod/log.cfg": "format = json\n",
    "test/app.test.js": TEST,
    Dockerfile: DOCKERFILE,
    ".dockerignore": "**/node_modules\n**/secrets\n.git\ndata\nprebuilt\n",
    ".gitignore": "node_modules\n*.tgz\n/data\n/prebuilt\n/etc/**/secrets\n",
  };
}
