import {
  command,
  flag,
  integer,
  list,
  Problem,
  text,
  type Command,
  type Container,
  type Values,
} from "../../core/api/index.ts";
import { splitList } from "../../core/internal/index.ts";
import { checkNodeOptions, Instances, ROOT, type Instance } from "../instances/instances.ts";
import { FILES, resolvePath } from "../session/files.ts";
import { quote } from "../session/grammar.ts";
import { table } from "../session/views.ts";
import { portlessFeatures } from "../throwaway.ts";

const PORT = { min: 1, max: 65_535 };
const nodeOptions = text({
  doc: "Options for Node, such as --max-old-space-size=512.",
  short: "o",
  aliases: ["java-opts"],
});
const MAKING = {
  sshPort: integer({ doc: "Installs the feature ssh, on this port.", short: "s", ...PORT }),
  address: text({ doc: "The address that SSH listens on; loopback by default.", short: "a" }),
  location: text({ doc: "An empty folder for its home, in place of instances/NAME.", short: "l", complete: FILES }),
  nodeOptions,
  verbose: flag({ doc: "Prints its home.", short: "v" }),
};

function bootAlso(instance: Instance, features: readonly string[]): void {
  const all = new Set([...splitList(instance.setting("features.cfg", "featuresBoot")), ...features]);
  instance.configure("features.cfg", { featuresBoot: [...all].join(", ") });
}

export function instanceCommands({ home }: Container): Command[] {
  const instances = new Instances(home);
  const complete = (): string[] => instances.all().map((instance) => instance.name);
  const name = text({ doc: "The instance.", required: true, complete });
  const names = list({ doc: "The instances.", required: true, complete });
  const newName = text({ doc: "The new instance's name.", required: true });
  const orRoot = (given: string): Instance => (given === ROOT ? instances.root : instances.get(given));
  const starting = {
    arguments: { names },
    options: { nodeOptions, wait: flag({ doc: "Waits until it is ready, as it always does.", short: "w" }) },
  };
  const make = (given: string, values: Values<typeof MAKING>, cwd: string, original?: Instance): Instance => {
    checkNodeOptions(values.nodeOptions ?? "");
    const port = String(values.sshPort ?? instances.nextSshPort());
    const instance = instances.create(given, values.location && resolvePath(cwd, values.location), original);
    instance.configure("ssh.cfg", {
      port,
      sshPort: undefined,
      ...(values.address !== undefined && { host: values.address, sshHost: undefined }),
    });
    if (values.nodeOptions !== undefined) instance.nodeOptions = values.nodeOptions;
    if (values.sshPort !== undefined) bootAlso(instance, ["ssh"]);
    return instance;
  };
  return [
    command({
      name: "instance:create",
      aliases: ["admin:create"],
      summary: "Makes the home of a further container, with routes and a broker that opens no port.",
      arguments: { name: newName },
      options: {
        ...MAKING,
        feature: list({ doc: "Further features to boot.", short: "f" }),
        featureUrl: list({ doc: "Descriptors of those.", aliases: ["furl", "featureURL"] }),
        bare: flag({ doc: "Boots only those features.", short: "b" }),
      },
      run(values, { cwd }) {
        const instance = make(values.name, values, cwd);
        bootAlso(instance, [...(values.bare ? [] : portlessFeatures()), ...values.feature]);
        const descriptors = values.featureUrl.map((written) =>
          /^\w+:/.test(written) ? written : resolvePath(cwd, written),
        );
        instance.configure("features.cfg", { featuresRepositories: descriptors.join(", ") });
        return values.verbose ? instance.home : undefined;
      },
    }),
    command({
      name: "instance:clone",
      aliases: ["admin:clone"],
      summary: "Makes an instance with a copy of another's etc/ and deploy/, and none of its data.",
      arguments: { name, cloneName: newName },
      options: MAKING,
      run(values, { cwd }) {
        const instance = make(values.cloneName, values, cwd, orRoot(values.name));
        return `Made ${instance.home}. Before it runs beside ${values.name}, change the other ports in its etc/ and deploy/.`;
      },
    }),
    command({
      ...starting,
      name: "instance:start",
      aliases: ["admin:start"],
      summary: "Starts instances, each as a process that outlives this container.",
      async run(values) {
        for (const instance of values.names.map((one) => instances.get(one))) await instance.start(values.nodeOptions);
      },
    }),
    command({
      name: "instance:stop",
      aliases: ["admin:stop"],
      summary: "Drains and stops instances.",
      arguments: { names },
      async run(values) {
        for (const instance of values.names.map((one) => instances.get(one))) await instance.stop();
      },
    }),
    command({
      ...starting,
      name: "instance:restart",
      summary: "Drains and stops instances, and starts them again.",
      async run(values) {
        checkNodeOptions(values.nodeOptions ?? "");
        for (const instance of values.names.map((one) => instances.get(one))) {
          await instance.stop();
          await instance.start(values.nodeOptions);
        }
      },
    }),
    command({
      name: "instance:list",
      aliases: ["admin:list"],
      summary: "Lists this container, as root, and its instances.",
      role: "viewer",
      options: {
        location: flag({ doc: "Shows homes in place of names.", short: "l" }),
        nodeOptions: flag({ doc: "Shows Node's options in place of names.", short: "o", aliases: ["java-opts"] }),
      },
      run: () =>
        Promise.all(
          [instances.root, ...instances.all()].map(async (instance) => ({
            sshPort: instance.ssh.port,
            sshHost: instance.ssh.host,
            ...(await instance.status()),
            name: instance.name,
            location: instance.home,
            nodeOptions: instance.nodeOptions,
          })),
        ),
      render(rows, values) {
        const last = (["location", "nodeOptions"] as const).find((column) => values[column]) ?? "name";
        return table(rows, ["sshPort", "sshHost", "state", "pid", last]);
      },
    }),
    command({
      name: "instance:status",
      summary: "Prints Stopped, Starting or Started.",
      role: "viewer",
      arguments: { name },
      run: async (values) => (await orRoot(values.name).status()).state,
    }),
    command({
      name: "instance:connect",
      aliases: ["admin:connect"],
      summary: "Runs a command in an instance, as its local admin.",
      optionsComeFirst: true,
      // Only the instance knows which of these words are secrets, and its own log has the others.
      arguments: { name, words: list({ doc: "The command; one word is a whole line.", secret: true }) },
      run({ name: given, words }, { signal }) {
        const instance = instances.get(given);
        if (words.length > 0)
          return instance.execute(words.length === 1 ? words[0]! : words.map(quote).join(" "), signal);
        throw new Problem("OPTION_MISSING", {
          message: "instance:connect needs a command.",
          hint: `For the instance's own prompt, run: serai --home ${quote(instance.home)}`,
        });
      },
    }),
    command({
      name: "instance:rename",
      aliases: ["admin:rename"],
      summary: "Renames a stopped instance.",
      arguments: { name, newName },
      run: (values) => instances.rename(values.name, values.newName),
    }),
    command({
      name: "instance:destroy",
      aliases: ["admin:destroy"],
      summary: "Deletes the homes of stopped instances, with their stored messages.",
      arguments: { names },
      run: (values) => instances.destroy(values.names),
    }),
    command({
      name: "instance:opts-change",
      aliases: ["admin:change-opts"],
      summary: "Sets Node's options for an instance's next start.",
      optionsComeFirst: true,
      arguments: { name, options: list({ doc: "Such as --max-old-space-size=512." }) },
      run(values) {
        instances.get(values.name).nodeOptions = values.options.join(" ");
      },
    }),
    command({
      name: "instance:ssh-port-change",
      aliases: ["admin:change-port", "admin:change-ssh-port"],
      summary: "Sets an instance's SSH port.",
      arguments: { name, port: integer({ doc: "The port.", required: true, ...PORT }) },
      run: (values) =>
        instances.get(values.name).configure("ssh.cfg", { port: String(values.port), sshPort: undefined }),
    }),
    command({
      name: "instance:ssh-host-change",
      summary: "Sets the address that an instance's SSH listens on.",
      arguments: { name, host: text({ doc: "The address; 0.0.0.0 for all.", required: true }) },
      run: (values) => instances.get(values.name).configure("ssh.cfg", { host: values.host, sshHost: undefined }),
    }),
  ];
}
