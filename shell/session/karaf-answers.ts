// What Karaf's operators type that has no counterpart of the same name, each with the nearest thing that there is.
import { Problem } from "../../core/api/index.ts";

type Answer = readonly [names: string, nearest: string];

/** `scope:*` stands for a whole scope. */
const JAVA_ONLY: readonly Answer[] = [
  [
    "bundle:find-class bundle:classes osgi:find-class dev:classes",
    "package:exports lists what each bundle offers, and bundle:diag names a class that is missing.",
  ],
  [
    "bundle:load-test log:load-test",
    "It tests Karaf itself. bundle:restart restarts bundles, and dev:profile measures.",
  ],
  [
    "shell:threads shell:ttop dev:threads",
    "Routes share one thread: camel:context-inflight shows the work under way, and dev:profile where the time goes.",
  ],
  [
    "system:property dev:system-property",
    'Set a placeholder with config:property-set or an environment variable, and a variable of the shell with "name = value".',
  ],
  ["system:framework dev:framework", "system:info shows the versions of the container and of Node."],
  [
    "shell:java shell:new shell:addcommand shell:removecommand shell:type shell:format",
    "serai run FILE runs TypeScript, and a bundle can add commands.",
  ],
  ["wrapper:*", "Run serai server under systemd, as docs/production.md shows."],
  ["scr:*", "bundle:diag says which service a bundle waits for, and service:list shows those that there are."],
  ["jndi:*", "service:list shows the services, and jdbc:ds-list the data sources, by the same names."],
  ["web:*", "There are no web applications. http:list shows what is served over HTTP."],
  ["obr:* maven:*", "Libraries come from npm: install npm:NAME. feature:list shows the features."],
  [
    "subsystem:* feature:regions region:*",
    "All bundles share one space, in which versions live side by side: see package:exports.",
  ],
  [
    "feature:requirement-add feature:requirement-remove feature:requirement-list feature:provided",
    "It steers OSGi's resolver. feature:list -r shows what was asked for, and feature:install asks for more.",
  ],
  ["jdbc:ds-factories", "No driver needs to be registered: the url names the database. See jdbc:ds-create --help."],
  [
    "instance:rmi-registry-port-change instance:rmi-server-port-change admin:change-rmi-registry-port admin:change-rmi-server-port",
    "An instance has no RMI ports. instance:ssh-port-change sets its one port.",
  ],
  ["activemq:query", "It queries JMX. activemq:dstat and activemq:queues show the queues, also with --json."],
];

const BY_ANOTHER_NAME: readonly Answer[] = [
  ["scheduler:*", "Schedules are routes from timer:, cron: and quartz:, which camel:route-list shows."],
  [
    "camel:backlog-tracer-start camel:backlog-tracer-stop camel:backlog-tracer-dump camel:backlog-tracer-info",
    "camel:trace ROUTE follows messages through their steps, until Ctrl-C.",
  ],
  [
    "camel:endpoint-stats",
    "camel:route-profile ROUTE counts the messages of each step, and camel:endpoint-list lists the endpoints.",
  ],
  [
    "camel:rest-registry-list camel:rest-show camel:rest-api-doc",
    "http:list shows each address that is served, with its route.",
  ],
  [
    "activemq:create-broker activemq:destroy-broker",
    "There is one broker, set up in etc/activemq-broker.xml: feature:install activemq-broker. instance:create makes a container for another.",
  ],
  ["activemq:producer", "activemq:send QUEUE TEXT sends a message."],
  ["activemq:consumer", "activemq:consume QUEUE takes messages."],
  [
    "jms:create jms:delete",
    "Routes find their broker in etc/jms.cfg: config:property-set -p jms brokerURL tcp://HOST:61616. The jms: commands always act on the embedded one.",
  ],
  ["instance:package", "instance:connect NAME system:backup FILE writes an archive of a running instance."],
  [
    "shell:nano shell:edit",
    "Edit the file with your own editor, or with config:edit. It takes effect when it is saved.",
  ],
  ["feature:refresh", "feature:repo-refresh reads the descriptors again, and bundle:refresh wires bundles anew."],
  ["feature:export-bundles", "serai build fetches all that a home needs into that home."],
  ["config:install", "Copy the file into etc/, or use deploy:apply FILE."],
  [
    "shell:jobs shell:fg shell:bg shell:kill shell:tmux",
    "Commands do not run in the background. Open a second shell with serai.",
  ],
  [
    "shell:setopt shell:unsetopt shell:keymap shell:widget shell:complete shell:completion",
    "The prompt has no settings. Tab completes from each command's description.",
  ],
  [
    "shell:cd shell:ls",
    "Relative paths start where the shell was opened, which shell:pwd prints. shell:exec ls lists files.",
  ],
  ["shell:eval shell:getopt", "shell:source runs a script, whose words are $1, $2 and $args."],
  [
    "shell:try shell:throw shell:break shell:continue",
    'A loop ends at its first failure, and "a || b" runs b if a fails.',
  ],
];

const OTHER_BROKER = "These commands act on the embedded broker, as the shell's own user. Leave it out.";
const NO_RMI = "An instance has no RMI ports. Leave it out.";
const JAVA_OPTIONS: Readonly<Record<string, string>> = {
  amqurl: `It makes a Java client connect. ${OTHER_BROKER} To read another broker's queue, use a route.`,
  jmxurl: OTHER_BROKER,
  jmxuser: OTHER_BROKER,
  jmxpassword: OTHER_BROKER,
  jmxlocal: OTHER_BROKER,
  "rmi-port": NO_RMI,
  "rmi-registry-port": NO_RMI,
  "rmi-server-port": NO_RMI,
};

function find(answers: readonly Answer[], typed: string): string | undefined {
  const wanted = typed.toLowerCase();
  const matches = (name: string): boolean =>
    name.endsWith("*") ? wanted.startsWith(name.slice(0, -1)) : name === wanted || name === `shell:${wanted}`;
  return answers.find(([names]) => names.split(" ").some(matches))?.[1];
}

/** For a command that is not found. */
export function answerToCommand(typed: string): Problem | undefined {
  const instead = find(JAVA_ONLY, typed);
  if (instead) return new Problem("JAVA_ONLY", { message: `${typed} means nothing without Java.`, hint: instead });
  const hint = find(BY_ANOTHER_NAME, typed);
  return hint === undefined
    ? undefined
    : new Problem("COMMAND_UNKNOWN", { message: `Karaf's ${typed} is done another way here.`, hint });
}

/** For an option that a command does not have. */
export function answerToOption(name: string, spelling: string): Problem | undefined {
  const long = /^(?:instance|admin):(?:create|clone)$/.test(name) && spelling === "r" ? "rmi-port" : spelling;
  if (!Object.hasOwn(JAVA_OPTIONS, long)) return undefined;
  return new Problem("JAVA_ONLY", { message: `--${long} means nothing without Java.`, hint: JAVA_OPTIONS[long] });
}

export function cleanRefusal(): Problem {
  return new Problem("OPTION_INVALID", {
    message: "Karaf's clean deletes data/, which here holds stored messages, so it is refused.",
    hint: '"serai start --strict" forgets what was installed by hand, and keeps the messages. data/cache/ may be deleted at any time.',
  });
}
