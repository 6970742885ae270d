// The API that bundles import as "caravanserai". A test pins these names.
export { Command, command, type Caller, type Invocation, type Role } from "./commands.ts";
export {
  configuration,
  type Config,
  type ConfigDescription,
  type ConfigReader,
  type FactoryInstance,
  type RawConfig,
} from "./config.ts";
export type {
  Authored,
  BundleAdmin,
  BundleEvent,
  BundleInfo,
  BundleState,
  BundleWire,
  ChangeOptions,
  ChangeRecord,
  ConfigAdmin,
  ConfigInfo,
  Container,
  DeployAdmin,
  DeployContent,
  DeployedFile,
  FeatureAdmin,
  FeatureChangeOptions,
  FeatureInfo,
  Home,
  PlanStep,
  RecordedItem,
  ReleaseOptions,
  ReleasePreview,
  RepositoryInfo,
  WorkerAdmin,
  WorkerInfo,
} from "./container.ts";
export { Workload, type Activator, type BundleContext, type BundleIdentity, type PrepareContext } from "./context.ts";
export { Deployer, Extender, type BundleSource, type Part, type PreparedPart } from "./deployers.ts";
export type { LogAdmin, LogEntry, LogLevel, LogMethod, Logger } from "./log.ts";
export { BackupSource, MetricSource, metricsOf, type Metric, type MetricSample } from "./operations.ts";
export {
  choice,
  decimal,
  duration,
  flag,
  integer,
  list,
  size,
  text,
  type Option,
  type OptionSettings,
  type Options,
  type Values,
} from "./options.ts";
export { Problem, Unmet, isProblem, isUnmet, type Place, type ProblemDetails } from "./problem.ts";
export { Scope, type Undo } from "./scope.ts";
export {
  serviceKey,
  type Bound,
  type Need,
  type NeedDetails,
  type Needs,
  type ServiceEvent,
  type ServiceKey,
  type ServiceName,
  type ServiceProperties,
  type ServiceReference,
  type ServiceRegistration,
  type ServiceTracker,
  type Services,
} from "./services.ts";
export { Shell, type ShellOutput, type ShellSession } from "./shell.ts";
