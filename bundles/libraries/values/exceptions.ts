import { isProblem } from "caravanserai";
import { formatPlace, isTooLargeToHold, memoize } from "caravanserai/internal";

const SUBCLASSES: Readonly<Record<string, string>> = {
  "java.lang.Throwable": "java.lang.Exception java.lang.Error",
  "java.lang.Error": "java.lang.AssertionError java.lang.OutOfMemoryError java.lang.StackOverflowError",
  "java.lang.Exception": `java.lang.RuntimeException java.io.IOException java.sql.SQLException java.lang.InterruptedException java.text.ParseException
    java.util.concurrent.TimeoutException java.util.concurrent.ExecutionException org.apache.camel.CamelException javax.jms.JMSException
    org.xml.sax.SAXException java.lang.ReflectiveOperationException java.security.GeneralSecurityException java.net.URISyntaxException
    java.lang.CloneNotSupportedException`,
  "java.lang.ReflectiveOperationException": `java.lang.ClassNotFoundException java.lang.IllegalAccessException java.lang.NoSuchMethodException
    java.lang.NoSuchFieldException java.lang.InstantiationException`,
  "java.lang.RuntimeException": `java.lang.IllegalArgumentException java.lang.IllegalStateException java.lang.NullPointerException
    java.lang.ArithmeticException java.lang.UnsupportedOperationException java.lang.IndexOutOfBoundsException java.lang.ClassCastException
    java.lang.SecurityException java.util.NoSuchElementException java.util.ConcurrentModificationException java.io.UncheckedIOException
    java.util.concurrent.RejectedExecutionException org.apache.camel.RuntimeCamelException org.springframework.dao.DataAccessException
    java.time.DateTimeException groovy.lang.GroovyRuntimeException groovy.json.JsonException
    io.github.resilience4j.circuitbreaker.CallNotPermittedException
    io.github.resilience4j.bulkhead.BulkheadFullException org.apache.camel.component.exec.ExecException
    org.apache.ibatis.exceptions.PersistenceException`,
  "org.apache.ibatis.exceptions.PersistenceException":
    "org.apache.ibatis.exceptions.TooManyResultsException org.apache.ibatis.builder.BuilderException org.apache.ibatis.executor.ExecutorException",
  "jakarta.persistence.PersistenceException": `jakarta.persistence.EntityExistsException jakarta.persistence.EntityNotFoundException
    jakarta.persistence.NoResultException jakarta.persistence.NonUniqueResultException jakarta.persistence.OptimisticLockException
    jakarta.persistence.RollbackException jakarta.persistence.TransactionRequiredException org.hibernate.LazyInitializationException
    org.hibernate.exception.ConstraintViolationException`,
  "java.lang.IllegalArgumentException": "java.lang.NumberFormatException java.util.regex.PatternSyntaxException",
  "java.lang.IllegalStateException": "java.util.concurrent.CancellationException",
  "java.time.DateTimeException": "java.time.format.DateTimeParseException",
  "groovy.lang.GroovyRuntimeException": "groovy.lang.MissingMethodException groovy.lang.MissingPropertyException",
  "java.lang.ClassCastException": "org.codehaus.groovy.runtime.typehandling.GroovyCastException",
  "java.lang.IndexOutOfBoundsException":
    "java.lang.ArrayIndexOutOfBoundsException java.lang.StringIndexOutOfBoundsException",
  "java.io.IOException": `java.io.FileNotFoundException java.io.EOFException java.io.InterruptedIOException java.net.SocketException
    java.net.UnknownHostException java.net.MalformedURLException java.io.UnsupportedEncodingException java.nio.charset.CharacterCodingException
    javax.net.ssl.SSLException com.fasterxml.jackson.core.JsonProcessingException java.util.zip.ZipException`,
  "java.io.InterruptedIOException": "java.net.SocketTimeoutException",
  "java.net.SocketException": "java.net.ConnectException java.net.BindException java.net.NoRouteToHostException",
  "com.fasterxml.jackson.core.JsonProcessingException": "com.fasterxml.jackson.core.JsonParseException",
  "java.security.GeneralSecurityException": "java.security.SignatureException java.security.InvalidKeyException",
  "org.xml.sax.SAXException": "org.xml.sax.SAXParseException",
  "org.springframework.dao.DataAccessException": `org.springframework.dao.DataIntegrityViolationException org.springframework.jdbc.BadSqlGrammarException
    org.springframework.jdbc.UncategorizedSQLException org.springframework.dao.TransientDataAccessException`,
  "org.springframework.dao.TransientDataAccessException": "org.springframework.dao.ConcurrencyFailureException",
  "org.springframework.dao.ConcurrencyFailureException": "org.springframework.dao.PessimisticLockingFailureException",
  "org.springframework.dao.PessimisticLockingFailureException":
    "org.springframework.dao.DeadlockLoserDataAccessException",
  "org.springframework.dao.DataIntegrityViolationException": "org.springframework.dao.DuplicateKeyException",
  "java.sql.SQLException":
    "java.sql.SQLIntegrityConstraintViolationException java.sql.SQLSyntaxErrorException java.sql.SQLDataException java.sql.SQLTransactionRollbackException",
  "org.apache.camel.CamelException":
    "org.apache.camel.CamelExchangeException org.apache.camel.http.base.HttpOperationFailedException",
  "org.apache.camel.CamelExchangeException": `org.apache.camel.ValidationException org.apache.camel.ExchangeTimedOutException
    org.apache.camel.RollbackExchangeException org.apache.camel.InvalidPayloadException org.apache.camel.NoSuchHeaderException org.apache.camel.CamelAuthorizationException
    org.apache.camel.component.direct.DirectConsumerNotAvailableException org.apache.camel.component.seda.SedaConsumerNotAvailableException
    org.apache.camel.processor.aggregate.ClosedCorrelationKeyException org.apache.camel.processor.resequencer.MessageRejectedException`,
  "org.apache.camel.ValidationException": `org.apache.camel.support.processor.PredicateValidationException
    org.apache.camel.support.processor.validation.SchemaValidationException org.apache.camel.component.jsonvalidator.JsonValidationException
    org.apache.camel.component.bean.validator.BeanValidationException`,
  "org.apache.camel.RuntimeCamelException": `org.apache.camel.TypeConversionException org.apache.camel.NoSuchEndpointException
    org.apache.camel.ResolveEndpointFailedException org.apache.camel.CamelExecutionException org.apache.camel.NoSuchBeanException
    org.apache.camel.component.file.GenericFileOperationFailedException org.apache.camel.component.bean.MethodNotFoundException`,
  "java.util.concurrent.RejectedExecutionException": "org.apache.camel.processor.ThrottlerRejectedExecutionException",
};

const BY_NODE_CODE: Readonly<Record<string, string>> = {
  ECONNREFUSED: "ConnectException",
  ECONNRESET: "SocketException",
  EPIPE: "SocketException",
  EHOSTUNREACH: "NoRouteToHostException",
  ETIMEDOUT: "SocketTimeoutException",
  ENOTFOUND: "UnknownHostException",
  EAI_AGAIN: "UnknownHostException",
  ENOENT: "FileNotFoundException",
  ERR_ENCODING_INVALID_ENCODED_DATA: "CharacterCodingException",
};

/** Classes are compared without their package, which differs between Camel's versions. */
export function simpleName(className: string): string {
  return className.slice(className.lastIndexOf(".") + 1);
}

const KNOWN = new Map<string, { readonly name: string; readonly parent?: string }>([
  ["Throwable", { name: "java.lang.Throwable" }],
]);
for (const [parent, children] of Object.entries(SUBCLASSES)) {
  for (const name of children.split(/\s+/)) KNOWN.set(simpleName(name), { name, parent: simpleName(parent) });
}

export type JavaError = Error & { readonly javaClass: string };

/** An error that `onException` and `doCatch` know by a Java class name. An unknown class extends `Exception`. */
export function javaError(className: string, message: string, cause?: unknown): JavaError {
  const name = simpleName(className);
  // The place that matters is the route's step. The engine's own frames would only bury it, and are slow to gather.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  const error = new Error(message, cause === undefined ? undefined : { cause }) as Error & { javaClass: string };
  Error.stackTraceLimit = stackTraceLimit;
  error.stack = `${name}: ${message}`;
  error.name = name;
  error.javaClass = KNOWN.get(className)?.name ?? className;
  return error;
}

/** The simple names of a class and its superclasses, closest first. */
const lineageOf = memoize((className): readonly string[] => {
  const names: string[] = [];
  let next: string | undefined = simpleName(className);
  for (; next !== undefined; next = KNOWN.has(next) ? KNOWN.get(next)!.parent : "Exception") names.push(next);
  return names;
});

/** The simple names of an error's class and its superclasses, closest first. */
export function classesOf(error: unknown): readonly string[] {
  const { javaClass, code, syscall, name } = Object(error) as Partial<JavaError & NodeJS.ErrnoException>;
  if (javaClass !== undefined) return lineageOf(javaClass);
  const own = new Set<string>();
  if (error instanceof Error) {
    own.add(name!);
    for (
      let type = Object.getPrototypeOf(error) as object;
      type !== Error.prototype;
      type = Object.getPrototypeOf(type) as object
    )
      own.add(type.constructor.name);
    own.delete("Error");
  }
  const standIn =
    BY_NODE_CODE[code ?? ""] ??
    (syscall ? "IOException" : [...own].find((candidate) => KNOWN.has(candidate))) ??
    "RuntimeException";
  return [...new Set([...own, ...lineageOf(standIn)])];
}

export function isInstance(error: unknown, className: string): boolean {
  return classesOf(error).includes(simpleName(className));
}

export interface FieldError {
  readonly path: string;
  readonly message: string;
}

export type ValidationError = JavaError & { readonly fields: readonly FieldError[] };

/** The message is at fault, and its sender may be told why: an HTTP caller gets 400 with the `fields`. */
export function validationError(
  message: string,
  fields: readonly FieldError[] = [],
  className = "ValidationException",
): ValidationError {
  return Object.assign(javaError(className, message), { fields });
}

export function isValidationError(error: unknown): error is ValidationError {
  const { fields, code } = Object(error) as { fields?: unknown; code?: unknown };
  return Array.isArray(fields) && (isInstance(error, "ValidationException") || String(code).endsWith("_MALFORMED"));
}

/**
 * Marks a parser's problem as the message's own fault, so that an HTTP caller gets 400 and a file is not tried again.
 * `className` is what Camel would have thrown. Any other error is returned as it is.
 */
export function malformed(error: unknown, className: string): unknown {
  if (!isProblem(error) || "javaClass" in error || isTooLargeToHold(error)) return error;
  return Object.assign(error, {
    javaClass: className,
    fields: [{ path: error.at ? formatPlace(error.at) : "", message: error.message }],
  });
}
