import type { XmlElement } from "caravanserai/internal";
import { permanent } from "caravanserai/values";
import { unsupported } from "../../read/elements.ts";
import type { Library } from "../library.ts";
import type { Counterpart } from "./counterpart.ts";
import { createMail } from "./gmail.ts";
import { SALESFORCE_SOAP } from "./salesforce-soap.ts";
import { coreHandler, generatedHandler, salesforceHandler, savingHandler } from "./tokens.ts";
import { generatedUrl, salesforceUrl } from "./urls.ts";

/** It opens or closes the SMTP session, which only `sendMailWithAttachment` uses. That operation is refused. */
const withoutSession: Counterpart = () => undefined;

const NO_PASSWORD_LOGIN = "Use the connection type OAuth2, with a client's id and secret.";

/** The class stands in a branch of `init`, so the connections that would reach it are refused, by `checkConnection`. */
const refusePasswordLogin: Counterpart = () => {
  throw permanent(new Error(`Salesforce's login by password is not supported. ${NO_PASSWORD_LOGIN}`));
};

export function checkConnection(operation: XmlElement): void {
  const type = operation.children.find(({ name }) => name === "connectionType");
  if (operation.name === "salesforce.init" && type?.text.trim().toLowerCase() === "basicauth")
    throw unsupported(type, NO_PASSWORD_LOGIN, "Salesforce's login by password");
}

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
    "org.wso2.carbon.salesforce.connector.SalesforceOAuthAccessTokenHandler": salesforceHandler,
    "org.wso2.carbon.salesforce.connector.SalesforceSOAPLoginHandler": refusePasswordLogin,
    "org.wso2.carbon.salesforce.connector.RestURLBuilder": salesforceUrl,
  }),
);

export function counterpartOf(className: string, library: Library): Counterpart | undefined {
  const name = className.replace(CORE, "core.").replace(GENERATED, "generated.");
  if (name !== "generated.RestURLBuilder") return BY_NAME.get(name);
  return library.parameterNames && generatedUrl(library.parameterNames);
}
