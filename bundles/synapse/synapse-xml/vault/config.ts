import { choice, configuration, duration, text, type Values } from "caravanserai";
import { tlsOptions } from "caravanserai/http-server";

/** The keys are those of WSO2's `[[external_vault]]`. */
export const vaultConfig = configuration({
  pid: "hashicorp-vault",
  summary: "The HashiCorp vault that Synapse expressions look secrets up in.",
  options: {
    address: text({ doc: "As in `https://vault.example:8200`." }),
    rootToken: text({ doc: "A token that may read the secrets.", secret: true }),
    roleId: text({ doc: "Without a token, the AppRole to log in as." }),
    secretId: text({ doc: "That role's secret.", secret: true }),
    ldapUsername: text({ doc: "Without a token or a role, the LDAP account to log in as." }),
    ldapPassword: text({ doc: "That account's password.", secret: true }),
    engineVersion: choice(["1", "2"], { doc: "The version of the key/value engine.", default: "2" }),
    namespace: text({ doc: "The namespace of the login, and of look-ups that name none." }),
    cacheableDuration: duration({ doc: "How long a secret is used before it is read again.", default: "15s" }),
    ...tlsOptions,
  },
});

export type VaultSettings = Values<typeof vaultConfig.options> & { readonly address: string };
