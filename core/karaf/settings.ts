// Karaf's own files in etc/. What they set that exists here stands for a key of one of our files.
import type { RawConfig } from "../api/index.ts";
import { splitList } from "../internal/index.ts";
import { isBuiltInRepository } from "./repositories.ts";

/** One of our keys, and the key of Karaf's that gives its value. */
export interface Setting {
  readonly key: string;
  readonly value: string;
  readonly from: string;
  /** A further key that takes part. */
  readonly namedBy?: string;
}

export interface KarafFile {
  /** The PID of our file. */
  readonly target: string;
  /** Where both files set a key. By default ours counts. */
  readonly whenBoth?: "join" | "Karaf's counts";
  /** Completes "These have no effect: …". */
  readonly others: string;
  read(values: RawConfig): Setting[];
}

const LOGGING_PID = "org.ops4j.pax.logging";
const LEVEL_KEY = /^log4j2?\.(?:rootLogger(?:\.level)?|rootCategory)$|^log4j\.(?:logger|category)\.(?<logger>.+)$/;
const NAMED_LEVEL_KEY = /^(?<prefix>log4j2\.logger\.[^.]+)(?:\.level)?$/;

function renamed(values: RawConfig, names: Readonly<Record<string, string>>): Setting[] {
  return Object.entries(names).flatMap(([from, key]) => {
    // Karaf writes some values in quotes.
    const value = values[from]?.replace(/^"(.*)"$/, "$1");
    return value === undefined ? [] : [{ key, value, from }];
  });
}

/** Log4j names appenders after the level, as in `INFO, out, osgi:*`. */
function levels(values: RawConfig): Setting[] {
  return Object.entries(values).flatMap(([from, written]): Setting[] => {
    const value = written.split(",")[0]!.trim().replace(/^ALL$/i, "TRACE");
    if (/^(?:inherited|null|)$/i.test(value)) return [];
    const plain = LEVEL_KEY.exec(from)?.groups;
    if (plain) return [{ key: plain.logger === undefined ? "level" : `level.${plain.logger}`, value, from }];
    const namedBy = `${NAMED_LEVEL_KEY.exec(from)?.groups!.prefix}.name`;
    return values[namedBy] === undefined ? [] : [{ key: `level.${values[namedBy]}`, value, from, namedBy }];
  });
}

function features({ featuresBoot, featuresRepositories }: RawConfig): Setting[] {
  const own = splitList(featuresRepositories).filter((location) => !isBuiltInRepository(location));
  return [
    { key: "featuresBoot", from: "featuresBoot", value: featuresBoot ?? "" },
    { key: "featuresRepositories", from: "featuresRepositories", value: own.join(", ") },
  ];
}

/** A server that was meant to speak only HTTPS must not answer in the clear at its address. */
function web(values: RawConfig): Setting[] {
  if (values["org.osgi.service.http.enabled"]?.toLowerCase() === "false") return [];
  return renamed(values, { "org.osgi.service.http.port": "port", "org.ops4j.pax.web.listening.addresses": "host" });
}

export const KARAF_FILES: ReadonlyMap<string, KarafFile> = new Map(
  Object.entries<KarafFile>({
    [LOGGING_PID]: {
      target: "log",
      // Every home starts with a log.cfg that spells out the defaults.
      whenBoth: "Karaf's counts",
      others: "The log is data/log/serai.log, in the format that etc/log.cfg names.",
      read: (values) => [
        ...levels(values),
        ...renamed(values, {
          "log4j2.appender.rolling.policies.size.size": "maxFileSize",
          "log4j2.appender.rolling.strategy.max": "maxFiles",
          "log4j.appender.out.maxFileSize": "maxFileSize",
          "log4j.appender.out.maxBackupIndex": "maxFiles",
        }),
      ],
    },
    "org.apache.karaf.log": {
      target: "log",
      others: "log:display takes a pattern with -p.",
      read: (values) => renamed(values, { size: "bufferSize" }),
    },
    "org.apache.karaf.features": {
      target: "features",
      whenBoth: "join",
      others: "Features are installed as one change, and no bundle is refreshed unasked.",
      read: features,
    },
    "org.apache.karaf.shell": {
      target: "ssh",
      others: "etc/ssh.cfg has the host's key, and the jaas: commands keep the accounts.",
      read: (values) => renamed(values, { sshPort: "port", sshHost: "host", sshIdleTimeout: "idleTimeout" }),
    },
    "org.ops4j.pax.web": {
      target: "http",
      others: "Name a certificate in etc/http.cfg. The console has its own port, in etc/webconsole.cfg.",
      read: web,
    },
  }),
);

/** The files of which nothing acts, each with what there is instead. */
const WITHOUT_EFFECT: readonly (readonly [pids: RegExp, instead: string])[] = [
  [
    /^org\.apache\.karaf\.command\.acl\./,
    "Each command has a fixed role: viewer, operator or admin. Its --help names it.",
  ],
  [/^(?:jmx\.acl\b|org\.apache\.karaf\.management$)/, "There is no JMX. The feature health serves metrics."],
  [
    /^org\.apache\.karaf\.(?:jaas|webconsole)$/,
    "The jaas: commands keep the accounts, and always hash their passwords.",
  ],
  [/^org\.apache\.karaf\.features\.(?:repos|obr)$/, "feature:repo-add takes a descriptor's location."],
  [/^org\.apache\.karaf\.kar$/, "A KAR's features are installed as its descriptors say."],
  [/^org\.apache\.felix\.fileinstall-/, "Only deploy/ and etc/ are watched. bundle:watch follows a bundle elsewhere."],
  [/^org\.apache\.(?:felix\.eventadmin\.|aries\.transaction$)/, "It tunes a Java service."],
  [/^org\.apache\.cxf\.http\.conduits-/, "Write its time-outs, logins and TLS as an http:conduit in the bundle."],
  [/^org\.apache\.cxf\.http\.jetty-/, "Write its TLS as an httpj:engine-factory in the bundle."],
  [/^org\.ops4j\.pax\.url\./, "Packages come from npm, by its own .npmrc."],
];

export function insteadOf(pid: string): string | undefined {
  return WITHOUT_EFFECT.find(([pids]) => pids.test(pid))?.[1];
}

export function isKarafPid(pid: string): boolean {
  return KARAF_FILES.has(pid) || insteadOf(pid) !== undefined;
}

/** The PIDs of Karaf's that stand for keys of this one. */
export function karafPidsFor(pid: string): string[] {
  return [...KARAF_FILES].filter(([, { target }]) => target === pid).map(([karafPid]) => karafPid);
}
