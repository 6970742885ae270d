import { serviceKey, type NeedDetails, type Scope, type ServiceKey } from "caravanserai";

/** One unbroken time of leading. */
export interface Term {
  /** Ask before taking each piece of work: after a freeze of the process, its input may be seen before its timers are. */
  holds(): boolean;
}

/** Work that one container does at a time. The two calls alternate, and never overlap. */
export interface Candidate {
  /** A failure gives the lead up, so that another container can try. */
  lead(term: Term): unknown;
  /** Take no more work, and finish what is in flight. When `deadline` aborts, abandon it: another container is about to start. */
  standDown(deadline: AbortSignal): unknown;
}

export interface Cluster {
  /** Stands for the lock of this name until the scope closes. All of one container's candidates for a name lead together. */
  stand(name: string, scope: Scope, candidate: Candidate): void;
}

export const Cluster: ServiceKey<Cluster> = serviceKey("serai.Cluster");

/** For `needs`. */
export const cluster: NeedDetails<Cluster> = {
  service: Cluster,
  hint: "Name the cluster's PostgreSQL in etc/datasource-cluster.cfg.",
};
