// Where an endpoint finds its service, and as whom it calls.
import { duration, flag, Problem, text } from "caravanserai";
import { noEffect, refused, type Endpoint, type Omitted } from "caravanserai/camel-core";

/** With the client's own 50, consumers that wait at their queues would leave no connection for the others. */
const AGENT = { maxSockets: 1024 };

export const accountOptions = {
  region: text({ doc: "The region, such as `eu-west-1`. By default `AWS_REGION`, or the profile's." }),
  accessKey: text({ secret: true, doc: "The id of the access key." }),
  secretKey: text({ secret: true, doc: "Its secret." }),
  sessionToken: text({ secret: true, doc: "The token that goes with a temporary key." }),
  useDefaultCredentialsProvider: flag({
    doc: "Finds the login as AWS's tools do: in the environment, `~/.aws`, or the role of the pod or the machine.",
  }),
  useProfileCredentialsProvider: flag({ doc: "Takes the login from a profile in `~/.aws`." }),
  profileCredentialsName: text({ doc: "That profile. By default `default`." }),
  uriEndpointOverride: text({ doc: "The address of a server other than AWS's, such as `https://store.example`." }),
  overrideEndpoint: flag({ default: true, doc: "`false` calls AWS although `uriEndpointOverride` is given." }),
  connectTimeout: duration({ default: "10s", doc: "How long connecting may take." }),
  timeout: duration({ default: "60s", doc: "How long the server may be silent before a call counts as lost." }),
};

export const ACCOUNT_OMITTED: readonly Omitted[] = [
  noEffect("A sessionToken is used whenever it is given.", "useSessionCredentials"),
  refused("Name the certificates to trust in the variable NODE_EXTRA_CA_CERTS.", "trustAllCertificates"),
  refused("Calls go through no proxy.", "proxyHost proxyPort proxyProtocol"),
  refused(
    "Give the region and the login as options of the endpoint.",
    "amazonS3Client amazonS3Presigner amazonSQSClient",
  ),
];

/** What both of AWS's clients are made with. Endpoints that are alike in this share one. */
export interface ClientSettings {
  readonly region: string | undefined;
  readonly endpoint: string | undefined;
  readonly credentials: { accessKeyId: string; secretAccessKey: string; sessionToken?: string } | undefined;
  readonly profile: string | undefined;
  readonly defaultsMode: "legacy";
  readonly requestHandler: {
    readonly connectionTimeout: number;
    readonly socketTimeout: number;
    readonly httpAgent: typeof AGENT;
    readonly httpsAgent: typeof AGENT;
  };
}

type AccountEndpoint = Pick<Endpoint<typeof accountOptions>, "options" | "written" | "label">;

function refuse(code: "missing" | "invalid", message: string, hint?: string): never {
  if (code === "missing") throw new Problem("OPTION_MISSING", { message, hint });
  throw new Problem("OPTION_INVALID", { message, hint });
}

function addressOf({ options, written, label }: AccountEndpoint): string | undefined {
  const address = options.overrideEndpoint ? options.uriEndpointOverride : undefined;
  if (!address && options.overrideEndpoint && (written.has("overrideEndpoint") || address === ""))
    refuse("missing", `${label} needs an address in "uriEndpointOverride".`);
  if (address !== undefined && !(/^https?:\/\//i.test(address) && URL.canParse(address)))
    refuse("invalid", `"uriEndpointOverride" must be an HTTP address, not "${address}".`);
  return address;
}

/** The machine's own role is used only when asked for, so a key that was forgotten never turns into that. */
export function clientSettingsOf(endpoint: AccountEndpoint, regionOfArn?: string): ClientSettings {
  const { options, label } = endpoint;
  const { accessKey, secretKey, sessionToken, useDefaultCredentialsProvider } = options;
  const profile = options.profileCredentialsName ?? (options.useProfileCredentialsProvider ? "default" : undefined);
  const looksUp = useDefaultCredentialsProvider || profile !== undefined;
  const credentials =
    accessKey && secretKey && !looksUp
      ? { accessKeyId: accessKey, secretAccessKey: secretKey, sessionToken }
      : undefined;
  if (!credentials && !looksUp) {
    const hint = "Or set useDefaultCredentialsProvider=true, or profileCredentialsName.";
    refuse("missing", `${label} needs "accessKey" and "secretKey".`, hint);
  }
  const address = addressOf(endpoint);
  // Camel also takes the name of Java's constant, such as EU_WEST_1.
  const written = options.region?.toLowerCase().replaceAll("_", "-");
  const region = regionOfArn ?? written ?? process.env.AWS_REGION ?? (address && "us-east-1");
  if (!region && !looksUp) refuse("missing", `${label} needs "region".`);
  return {
    region,
    endpoint: address,
    credentials,
    profile,
    defaultsMode: "legacy",
    requestHandler: {
      connectionTimeout: options.connectTimeout,
      socketTimeout: options.timeout,
      httpAgent: AGENT,
      httpsAgent: AGENT,
    },
  };
}
