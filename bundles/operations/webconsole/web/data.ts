// The commands' results, as far as the pages read them.
export type Role = "viewer" | "operator" | "admin";

export interface Problem {
  code: string;
  message: string;
  hint?: string;
  chain?: string[];
  file?: string;
  line?: number;
  column?: number;
}

export interface AddedPage {
  id: string;
  title: string;
  command?: string[];
  script?: string;
}
export interface SessionInfo {
  name: string;
  role: Role;
  home: string;
  version: string;
  pages: AddedPage[];
}

export interface Diagnosis {
  id?: number;
  name: string;
  state: string;
  problems: Problem[];
  update?: { state: string; problems: Problem[] };
  conditions?: { topic: string; reason: string; kind: "outage" | "note" }[];
}

export interface Bundle {
  id: number;
  name: string;
  version: string;
  state: string;
  level: number;
  location: string;
  update?: string;
}
export interface DeployedFile {
  name: string;
  state: string;
  bundleId?: number;
  problems: Problem[];
}
export interface RouteRow {
  context: string;
  route: string;
  status: string;
  total: number;
  failed: number;
  inflight: number;
  uptime: string;
  from: string;
  paused?: string;
}
export interface Place {
  file: string;
  line?: number;
}
export interface Step {
  id: string;
  kind: string;
  label: string;
  at?: Place;
  total: number;
  failed: number;
  timing?: { mean: number };
  steps: Step[];
}

export interface RouteDetail {
  id: string;
  contextId: string;
  bundleId: number;
  description: string;
  from: string;
  at?: Place;
  state: string;
  outage?: string;
  meanMs?: number;
  statistics: Record<"total" | "completed" | "failed" | "handled" | "redeliveries" | "inflight", number>;
  steps: Step[];
}

export interface Snapshot {
  time: number;
  contextId: string;
  routeId: string;
  stepId: string;
  label: string;
  exchangeId: string;
  correlationId: string;
  headers: Record<string, string>;
  body: string | null;
  bodyType: string;
  error?: string;
  before?: Pick<Snapshot, "headers" | "body">;
  closes?: boolean;
  ending?: "completed" | "failed";
  skipped?: number;
}

export interface Failure extends Snapshot {
  error: string;
  errorType: string;
  outcome: string;
}

export interface Queue extends Record<
  "depth" | "bytes" | "inFlight" | "scheduled" | "consumers" | "enqueued" | "dequeued" | "expired" | "dead",
  number
> {
  name: string;
  state: string;
  created?: string;
  updated?: string;
  takesDeadLetters: boolean;
}

export interface MessageRow {
  id: string;
  /** Unlike the id, it is never shared with a copy. */
  key: number;
  held?: boolean;
  failures: number;
  timestamp?: string;
  originalDestination?: string;
  properties: Record<string, unknown>;
  /** Those whose text is a whole number, too long for JSON. */
  longProperties?: string[];
  encoding?: string;
  body: string;
  bodyLength?: number;
}

export interface Parked {
  /** Starts with its kind, as in `file:…`. */
  id: string;
  name: string;
  origin: string;
  route?: string;
  tries?: number;
  parkedAt: string;
  cause: string;
  location?: string;
}

export interface ParkedContent {
  headers: Record<string, string>;
  body?: string;
  /** Why it cannot be edited. */
  fixed?: string;
}

export interface LogEntry {
  time: number;
  level: string;
  logger: string;
  message: string;
  stack?: string;
  fields?: Record<string, unknown>;
}
