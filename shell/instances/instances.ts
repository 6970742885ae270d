// Further containers on this machine. Each is a home under instances/, or a link there to one elsewhere, and its own process.
import { execFile } from "node:child_process";
import {
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { Problem, type Home } from "../../core/api/index.ts";
import { editProperties } from "../../core/config/edit.ts";
import { modeFor } from "../../core/home/file-changes.ts";
import { connectToOwner } from "../../core/home/lock.ts";
import { didYouMean, isInside, messageOf, parseProperties, writeFileAtomic } from "../../core/internal/index.ts";
import { product } from "../../core/product.ts";
import { replies } from "./replies.ts";

export const ROOT = "root";
const FOLDER = "instances";
const DEFAULT_SSH = { port: 8101, host: "127.0.0.1" };
/** Read by the parent before the start, so it is no `.cfg`. */
const SETTINGS_FILE = "instance.properties";
/** They describe this container, and would mislead another. */
const OWN_VARIABLES = { SERAI_HOME: undefined, SERAI_PROFILE: undefined, SERAI_BACKGROUND: undefined };

export interface Status {
  readonly state: "Stopped" | "Starting" | "Started";
  readonly pid: number;
}

export class Instance {
  readonly name: string;
  readonly home: string;

  constructor(name: string, home: string) {
    this.name = name;
    this.home = home;
  }

  /** A key of a file in its `etc/`, as it is written. */
  setting(file: string, ...keys: string[]): string | undefined {
    const properties = parseProperties(this.#text(file), file);
    return keys.map((key) => properties.get(key)?.value).find((value) => value !== undefined);
  }

  configure(file: string, changes: Readonly<Record<string, string | undefined>>): void {
    const path = join(this.home, "etc", file);
    const content = editProperties(this.#text(file), changes);
    writeFileAtomic(path, content, modeFor(path, content));
  }

  get ssh(): { port: number | undefined; host: string } {
    const written = (key: string, karafKey: string): string | undefined =>
      this.setting("ssh.cfg", key, karafKey) ?? this.setting("org.apache.karaf.shell.cfg", karafKey);
    return {
      port: Number(written("port", "sshPort") ?? DEFAULT_SSH.port) || undefined,
      host: written("host", "sshHost") ?? DEFAULT_SSH.host,
    };
  }

  get nodeOptions(): string {
    return this.setting(SETTINGS_FILE, "nodeOptions") ?? "";
  }

  set nodeOptions(options: string) {
    this.configure(SETTINGS_FILE, { nodeOptions: checkNodeOptions(options) });
  }

  async status(): Promise<Status> {
    const socket = await connectToOwner(this.home);
    let text = "";
    if (socket)
      for await (const reply of replies(socket, { type: "status" })) if (reply.type === "output") text += reply.text;
    const [, word, pid = 0] = /^(\w+) .*process (\d+)/.exec(text) ?? [];
    if (word === undefined) return { state: "Stopped", pid: 0 };
    return { state: word === "Running" ? "Started" : "Starting", pid: Number(pid) };
  }

  async requireStopped(): Promise<void> {
    if ((await this.status()).state === "Stopped") return;
    throw new Problem("HOME_IN_USE", {
      message: `The instance ${this.name} is running.`,
      hint: `Run: instance:stop ${this.name}`,
    });
  }

  /** Resolves once it is ready. */
  async start(nodeOptions = this.nodeOptions): Promise<void> {
    await this.requireStopped();
    const words = [
      ...checkNodeOptions(nodeOptions).split(/\s+/).filter(Boolean),
      join(product.root, "dist/serai.js"),
      "start",
      "--home",
      this.home,
    ];
    await promisify(execFile)(process.execPath, words, {
      cwd: this.home,
      env: { ...process.env, ...OWN_VARIABLES },
    }).catch((error: { stderr?: string }) => {
      const reason = error.stderr?.trim() || messageOf(error);
      throw new Problem("COMMAND_FAILED", { message: `The instance ${this.name} did not start: ${reason}` });
    });
  }

  /** Resolves once it has drained. One that is stopped stays so. */
  async stop(): Promise<void> {
    const socket = await connectToOwner(this.home);
    if (socket) for await (const reply of replies(socket, { type: "stop" })) if (reply.type === "done") break;
  }

  /** Runs a line in its shell, and gives what that prints. */
  async *execute(line: string, signal: AbortSignal): AsyncGenerator<string> {
    const socket = await connectToOwner(this.home);
    if (!socket)
      throw new Problem("COMMAND_FAILED", {
        message: `The instance ${this.name} is not running.`,
        hint: `Run: instance:start ${this.name}`,
      });
    for await (const reply of replies(socket, { type: "execute", line, cwd: this.home, colour: false }, signal)) {
      if (reply.type === "output") yield reply.text;
      if (reply.type !== "done") continue;
      if (reply.error === undefined) return;
      throw new Problem("COMMAND_FAILED", { message: `In ${this.name}: ${reply.error}` });
    }
    throw new Problem("COMMAND_FAILED", {
      message: `The instance ${this.name} stopped before the command had finished.`,
    });
  }

  #text(file: string): string {
    const path = join(this.home, "etc", file);
    return existsSync(path) ? readFileSync(path, "utf8") : "";
  }
}

export function checkNodeOptions(options: string): string {
  const stray = options.split(/\s+/).find((word) => word !== "" && !word.startsWith("--"));
  if (stray === undefined) return options;
  throw new Problem("JAVA_ONLY", {
    message: `"${stray}" means nothing without Java.`,
    hint: "Give Node's options, each as one word, such as --max-old-space-size=512 for -Xmx512M.",
  });
}

function instancesIn(home: string): Instance[] {
  const folder = join(home, FOLDER);
  const names = existsSync(folder) ? readdirSync(folder).sort() : [];
  return names
    .filter((name) => existsSync(join(folder, name, "etc")))
    .map((name) => new Instance(name, realpathSync(join(folder, name))));
}

export class Instances {
  readonly root: Instance;
  readonly #folder: string;

  constructor(home: Home) {
    this.root = new Instance(ROOT, home.root);
    this.#folder = join(home.root, FOLDER);
  }

  /** Without the root. */
  all(): Instance[] {
    return instancesIn(this.root.home);
  }

  get(name: string): Instance {
    const all = this.all();
    const found = all.find((instance) => instance.name === name);
    if (found) return found;
    if (name === ROOT)
      throw new Problem("OPTION_INVALID", {
        message: "root is this container.",
        hint: "The system: and config: commands act on it.",
      });
    const hint =
      didYouMean(
        name,
        all.map((instance) => instance.name),
      ) ?? "instance:list shows those that there are.";
    throw new Problem("REFERENCE_MISSING", { message: `There is no instance ${name}.`, hint });
  }

  /** The port after the highest that an instance has. */
  nextSshPort(): number {
    return Math.max(...[this.root, ...this.all()].map(({ ssh }) => ssh.port ?? DEFAULT_SSH.port)) + 1;
  }

  /** Makes its folders. With `original`, it gets a copy of that one's `etc/` and `deploy/`, but not of its stored messages. */
  create(name: string, location: string | undefined, original?: Instance): Instance {
    const entry = this.#freeEntry(name);
    const home = location ?? entry;
    // Destroying an instance deletes its home, so that must hold nothing else.
    if (existsSync(home) && readdirSync(home).length > 0)
      throw new Problem("FILE_UNUSABLE", { message: `${home} is not empty.` });
    const rootsFolders = ["etc", "deploy", "data"].map((part) => join(this.root.home, part));
    const taken = [...rootsFolders, ...this.all().map((other) => other.home)];
    if (taken.some((folder) => isInside(folder, home)))
      throw new Problem("FILE_UNUSABLE", { message: `${home} lies within the folders of another instance.` });
    for (const part of ["etc", "deploy"]) {
      mkdirSync(join(home, part), { recursive: true });
      if (original && existsSync(join(original.home, part)))
        cpSync(join(original.home, part), join(home, part), { recursive: true, dereference: true });
    }
    mkdirSync(this.#folder, { recursive: true });
    if (home !== entry) symlinkSync(home, entry);
    return new Instance(name, realpathSync(home));
  }

  async rename(name: string, newName: string): Promise<void> {
    await this.get(name).requireStopped();
    renameSync(join(this.#folder, name), this.#freeEntry(newName));
  }

  /** Deletes nothing unless all of them can go. */
  async destroy(names: readonly string[]): Promise<void> {
    const doomed = names.map((name) => this.get(name));
    const kept = [this.root, ...this.all().filter(({ name }) => !names.includes(name))];
    for (const instance of doomed) {
      await instance.requireStopped();
      // An instance may have made instances of its own.
      const inner = [...kept, ...instancesIn(instance.home)].find(
        ({ home }) => isInside(instance.home, home) && !doomed.some((other) => other.home === home),
      );
      if (inner)
        throw new Problem("FILE_UNUSABLE", {
          message: `The home of ${instance.name} holds that of the instance ${inner.name}, at ${inner.home}.`,
          hint: `Destroy ${inner.name} first, or move its home.`,
        });
    }
    for (const { name, home } of doomed) {
      rmSync(home, { recursive: true, force: true });
      rmSync(join(this.#folder, name), { force: true });
    }
  }

  #freeEntry(name: string): string {
    if (!/^\w[\w.-]*$/.test(name))
      throw new Problem("OPTION_INVALID", { message: "An instance's name holds letters, digits, _, . and - only." });
    const entry = join(this.#folder, name);
    if (name === ROOT || existsSync(entry))
      throw new Problem("OPTION_INVALID", { message: `There is an instance ${name} already.` });
    // The home may lie on a disk that is not mounted, so the link is not simply replaced.
    if (lstatSync(entry, { throwIfNoEntry: false }))
      throw new Problem("FILE_UNUSABLE", {
        message: `${entry} is a link to a home that is not there.`,
        hint: "Bring the home back, or remove the link.",
      });
    return entry;
  }
}
