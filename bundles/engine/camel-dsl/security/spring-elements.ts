import type { Node } from "../node.ts";

const SPRING = "http://www.springframework.org/schema/security";
const CAMEL = "http://camel.apache.org/schema/spring-security";

export function isSpringSecurityElement({ namespace, name }: Node): boolean {
  if (namespace === CAMEL) return name === "authorizationPolicy";
  return namespace === SPRING && (name === "authentication-manager" || name === "user-service");
}
