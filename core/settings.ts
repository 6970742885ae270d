import { configuration, duration, flag, integer, list, size, type Values } from "./api/index.ts";

export const containerConfig = configuration({
  pid: "serai",
  summary: "The container itself.",
  options: {
    startTimeout: duration({
      default: "30s",
      doc: "How long a bundle may take to prepare, to start, and for each step of its stop.",
    }),
    drainTimeout: duration({
      default: "30s",
      doc: "How long work in flight may take to finish before a change aborts it.",
    }),
    retryDelay: duration({
      default: "10s",
      doc: "Pause before a failed bundle is started again. It doubles each time, up to 30 times this.",
    }),
    quietPeriod: duration({
      default: "50ms",
      doc: "How long a file in deploy/ or etc/ must stay unchanged before it is read.",
    }),
    blockedThreshold: duration({
      default: "3s",
      doc: "A bundle that holds the thread this long is named in the log. 0 for never.",
    }),
    blockTimeout: duration({
      default: "60s",
      doc: "When a bundle holds the thread this long, the process ends, and the bundle next runs in a worker. 0 for never.",
    }),
    memoryBudget: size({
      doc: "The most bytes of messages in memory: bodies being read, work in flight and queues. An eighth of the heap's limit by default.",
    }),
    maxConnections: integer({
      min: 1,
      doc: "The most connections that HTTP and the broker accept together. Three quarters of the limit on open files by default.",
    }),
    maxBundleSize: size({ default: "512mb", doc: "The most that one bundle may hold, unpacked." }),
    maxBundleFiles: integer({ default: 50_000, min: 1, doc: "The most files that one bundle may hold." }),
    traceErrors: flag({
      doc: "On Node 20 and 22, follows async calls to name the bundle behind any uncaught error. It slows every await.",
    }),
  },
});

export const featuresConfig = configuration({
  pid: "features",
  summary: "What is installed at every start.",
  cautions: {
    edit: "A feature that is taken out of featuresBoot is uninstalled at once.",
    deletion: "The features that only featuresBoot asks for are uninstalled at once, and may include the console.",
  },
  options: {
    featuresBoot: list({ doc: "Features to install, each as name or name/version." }),
    featuresRepositories: list({ doc: "Locations of further feature descriptors." }),
  },
});

export type Settings = Values<typeof containerConfig.options>;
