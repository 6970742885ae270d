/** The names of the headers that components read or set for themselves. */
export const COMPONENT_HEADER = /^(Camel|org\.apache\.camel|kafka\.|rabbitmq\.)/i;
export const SCHEDULING_HEADER = /^AMQ_SCHEDULED_/i;

/** A header of this name steers a component or the broker, so whoever sends a message to a route may not set it. */
export function isSteeringHeader(name: string): boolean {
  return COMPONENT_HEADER.test(name) || SCHEDULING_HEADER.test(name);
}
