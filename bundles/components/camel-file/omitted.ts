// What Camel has and this bundle leaves out.
import { noEffect, refused, POLLING_OMITTED, type Omitted } from "caravanserai/camel-core";

export const FOLDER_OMITTED: readonly Omitted[] = [
  ...POLLING_OMITTED,
  noEffect(
    "Files are streamed, and what happens to them is logged at fixed levels.",
    "bufferSize readLockLoggingLevel localWorkDirectory",
  ),
  noEffect("Files are always sorted before the limit applies.", "eagerMaxMessagesPerPoll preSort"),
  noEffect("A changing file holds up no other.", "readLockTimeout"),
  noEffect("The old file is replaced in one step.", "eagerDeleteTargetFile"),
  noEffect(
    "A file is always claimed while it is routed, and let go when it is settled.",
    `inProgressRepository idempotentEager readLockIdempotentReleaseAsync readLockIdempotentReleaseAsyncPoolSize
    readLockIdempotentReleaseDelay readLockIdempotentReleaseExecutorService readLockRemoveOnCommit
    readLockRemoveOnRollback`,
  ),
  refused(
    "Use readLock, move, moveFailed and moveExisting.",
    "processStrategy exclusiveReadLockStrategy moveExistingFileStrategy onCompletionExceptionHandler",
  ),
  refused("Compute it with ${hash(${body},SHA-256)}.", "checksumFileAlgorithm checksumWriteFile"),
];

export const FILE_OMITTED: readonly Omitted[] = [
  ...FOLDER_OMITTED,
  noEffect(
    "Missing folders are made, and a move to another disk copies.",
    "autoCreateStepwise copyAndDeleteOnRenameFail renameUsingCopy",
  ),
  noEffect("A folder that cannot be read always shows in bundle:diag.", "startingDirectoryMustHaveAccess"),
  refused("Read that folder with a route of its own.", "includeHiddenDirs"),
  refused("Ask a bean, with the header CamelFileAbsolutePath.", "extendedAttributes probeContentType"),
];

export const FOLDER_OMITTED_HEADERS: readonly Omitted[] = [
  noEffect(
    "The body is the content. A bean can look at the file by CamelFileAbsolutePath.",
    `CamelFileLocalWorkPath CamelFileExtendedAttributes CamelFileContentType CamelFileInitialOffset
    CamelFileChecksum`,
  ),
];
