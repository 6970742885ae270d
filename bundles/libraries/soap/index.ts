// SOAP 1.1 and 1.2, for Synapse and for the CXF components.
export * from "./envelope.ts";
export * from "./faults.ts";
export * from "./http.ts";
export * from "./soap-fault.ts";
