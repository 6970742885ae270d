// The exceptions of JPA and Hibernate, by the names that error handlers know.
import { wrappedAs } from "caravanserai/camel-sql";
import type { SqlError } from "caravanserai/jdbc";
import { javaError, permanent } from "caravanserai/values";

export function jpaError(name: string, message: string, cause?: unknown): Error {
  return javaError(`jakarta.persistence.${name}`, message, cause);
}

/** The message itself is wrong, so no further try can pass. */
export function unfit(message: string, cause?: unknown): Error {
  return permanent(javaError("java.lang.IllegalArgumentException", message, cause));
}

export function stale(entity: string, id: unknown): Error {
  return jpaError("OptimisticLockException", `${entity} ${String(id)} was changed or deleted by another transaction.`);
}

export function asJpaError(error: unknown): unknown {
  const breaksConstraint = (error as Partial<SqlError> | undefined)?.sqlState?.startsWith("23");
  const className = breaksConstraint
    ? "org.hibernate.exception.ConstraintViolationException"
    : "jakarta.persistence.PersistenceException";
  return error instanceof Error ? wrappedAs(className, error) : error;
}
