import { serviceKey, type NeedDetails, type Scope, type ServiceKey } from "caravanserai";

/** One unbroken time of leading. */
export interface Term {
  /** Ask before each piece of work: a process that was frozen may read its sockets before its timers fire. */
  holds(): boolean;
}

/** Work that one container does at a time. The two calls alternate, and never overlap. */
export interface Candidate {
  /** A failure gives the lead up, so that another container can try. */
  lead(term: Term): unknown;
  /**
   * Take no more work, and finish what is in flight. When `deadline` aborts, abandon it: another container is about to
   * start.
   */
  stepDown(deadline: AbortSignal): unknown;
}

export interface Cluster {
  /**
   * Competes for the lock of this name until the scope closes. All of one container's candidates for a name lead
   * together.
   */
  campaign(name: string, scope: Scope, candidate: Candidate): void;
}

export const Cluster: ServiceKey<Cluster> = serviceKey("serai.Cluster");

/** For `needs`. */
export const cluster: NeedDetails<Cluster> = {
  service: Cluster,
  hint: "Name the cluster's PostgreSQL in etc/datasource-cluster.cfg.",
};
