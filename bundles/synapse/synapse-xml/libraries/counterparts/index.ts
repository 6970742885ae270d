import { permanent } from "caravanserai/values";
import type { Library } from "../library.ts";
import type { Counterpart } from "./counterpart.ts";
import { createMail } from "./gmail.ts";
import { SALESFORCE_SOAP } from "./salesforce-soap.ts";
import { coreHandler, generatedHandler, googleAdsHandler, salesforceHandler, savingHandler } from "./tokens.ts";
import { generatedUrl, salesforceUrl } from "./urls.ts";

/** It opens or closes the SMTP session, which only `sendMailWithAttachment` uses. That operation is refused. */
const withoutSession: Counterpart = () => undefined;

/** The class stands in a branch of `init`. A connection that plainly leads there is refused at deploy. */
const passwordLogin: Counterpart = () => {
  throw permanent(new Error("Salesforce's login by password is not supported. Use the connection type OAuth2."));
};

/** WSO2 has moved its shared classes from the first package to the second. */
const CORE = /^org\.wso2\.(?:carbon|integration)\.connector\.core\./;
const GENERATED = /^org\.wso2\.carbon\.\w+connector\./;

const BY_NAME = new Map<string, Counterpart>(
  Object.entries({
    ...SALESFORCE_SOAP,
    "core.authentication.ClientCredentialsHandler": coreHandler,
    "core.RefreshAccessToken": savingHandler("refresh"),
    "core.GenerateAccessToken": savingHandler("client"),
    "generated.ClientCredentialsTokenHandler": generatedHandler,
    "org.wso2.carbon.connector.CreateMail": createMail,
    "org.wso2.carbon.connector.GmailConfig": withoutSession,
    "org.wso2.carbon.connector.GmailEndSession": withoutSession,
    "org.wso2.carbon.google.ads.connector.ClientCredentialsAccessTokenHandler": googleAdsHandler,
    "org.wso2.carbon.google.ads.connector.RestURLBuilder": generatedUrl(new Map()),
    "org.wso2.carbon.salesforce.connector.SalesforceOAuthAccessTokenHandler": salesforceHandler,
    "org.wso2.carbon.salesforce.connector.SalesforceSOAPLoginHandler": passwordLogin,
    "org.wso2.carbon.salesforce.connector.RestURLBuilder": salesforceUrl,
  }),
);

export function counterpartOf(className: string, library: Library): Counterpart | undefined {
  const name = className.replace(CORE, "core.").replace(GENERATED, "generated.");
  if (name !== "generated.RestURLBuilder") return BY_NAME.get(name);
  return library.parameterNames && generatedUrl(library.parameterNames);
}
