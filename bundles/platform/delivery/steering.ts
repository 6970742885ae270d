const STEERING = /^(Camel|org\.apache\.camel|kafka\.|rabbitmq\.|AMQ_SCHEDULED_)/i;

/** A header of this name steers a component or the broker, so whoever sends a message to a route may not set it. */
export function isSteeringHeader(name: string): boolean {
  return STEERING.test(name);
}
