// Camel's authorizationPolicy over Spring Security. What is not understood is refused, never passed over.
import { flag, isProblem, list, text, Unmet, type Place, type PrepareContext } from "caravanserai";
import { javaError, permanent, simpleName } from "caravanserai/camel-core";
import { readOptions } from "caravanserai/internal";
import type { Exchange } from "caravanserai/routes";
import type { Definition } from "../documents.ts";
import { invalid, unsupported, type Node, type Report } from "../node.ts";
import type { Properties } from "../properties.ts";
import { isSpringSecurityElement } from "./spring-elements.ts";
import { strictChildren, usersOf, type User } from "./spring-users.ts";
import { isWrittenBean, WrittenBeans, type WrittenBean } from "./written-beans.ts";

const VOTING = /^org\.springframework\.security\.access\.vote\.((Affirmative|Consensus|Unanimous)Based|RoleVoter)$/;
const SPRING_PACKAGE = "org.springframework.security";

const POLICY = {
  id: text({ doc: "The name by which a policy step refers to it.", required: true }),
  access: list({ doc: "The roles that are let in." }),
  authenticationManager: text({ doc: "Where the users are.", default: "authenticationManager" }),
  accessDecisionManager: text({ doc: "How roles are weighed.", default: "accessDecisionManager" }),
  // No thread carries a login, and the password is checked for every message.
  useThreadSecurityContext: flag({ doc: "Either way the header must hold the login." }),
  alwaysReauthenticate: flag({ doc: "Either way the password is checked." }),
};

/** Gives the test of a user's roles. */
function decisionOf(manager: WrittenBean, access: readonly string[], at: Place): (user: User) => boolean {
  const { decisionVoters = manager.arguments[0], ...settings } = manager.properties;
  const voters = [decisionVoters].flat();
  const isRoleVoter = (voter: unknown): voter is WrittenBean =>
    isWrittenBean(voter) &&
    VOTING.test(voter.className) &&
    voter.className.endsWith("RoleVoter") &&
    Object.keys(voter.properties).every((name) => name === "rolePrefix");
  // One voter that knows every role neither abstains nor ties.
  const isIdle = (name: string): boolean => /^allowIf(AllAbstain|EqualGrantedDenied)Decisions$/.test(name);
  const [voter] = voters;
  if (
    !VOTING.test(manager.className) ||
    voters.length > 1 ||
    !isRoleVoter(voter) ||
    !Object.keys(settings).every(isIdle)
  )
    throw unsupported(
      manager.at,
      "This accessDecisionManager",
      "Use AffirmativeBased, ConsensusBased or UnanimousBased, with one RoleVoter.",
    );
  const prefix = String(voter.properties.rolePrefix ?? "ROLE_");
  const other = access.find((role) => !role.startsWith(prefix));
  if (access.length === 0) throw invalid(at, '"authorizationPolicy" needs "access", with the roles that it lets in.');
  if (other !== undefined)
    throw unsupported(at, `The access "${other}"`, `Only roles are, and they start with ${prefix}.`);
  const quantifier = simpleName(manager.className) === "UnanimousBased" ? "every" : "some";
  return ({ authorities }) => access[quantifier]((role) => authorities.includes(role));
}

function policyOf(
  id: string,
  providers: readonly ReadonlyMap<string, User>[],
  isAllowed: (user: User) => boolean,
): object {
  const refusal = (x: Exchange, className: string, reason: string): Error => {
    x.headers.set("CamelAuthenticationFailurePolicyId", id);
    const cause = javaError(`${SPRING_PACKAGE}.${className}`, reason);
    return permanent(
      javaError("CamelAuthorizationException", `The policy "${id}" refuses the message. ${reason}`, cause),
    );
  };
  return {
    around(x: Exchange, proceed: () => Promise<void>): Promise<void> {
      const { username, password } = (x.headers.get("CamelAuthentication") ?? {}) as Record<string, unknown>;
      if (typeof username !== "string" || typeof password !== "string")
        throw refusal(
          x,
          "authentication.AuthenticationCredentialsNotFoundException",
          "The header CamelAuthentication holds no username and password.",
        );
      const user = providers
        .map((users) => users.get(username.toLowerCase()))
        .find((found) => found?.isBarred || found?.hasPassword(password));
      if (!user || user.isBarred)
        throw refusal(x, "authentication.BadCredentialsException", "The name or the password is wrong.");
      if (!isAllowed(user)) throw refusal(x, "access.AccessDeniedException", "The user lacks a role.");
      return proceed();
    },
  };
}

/** Reads a bundle's policies, and the elements and beans that they are made of. */
export class SpringSecurity {
  readonly #beans: WrittenBeans;
  readonly #properties: Properties;
  readonly #ctx: PrepareContext;
  readonly #report: Report;

  constructor(definitions: readonly Definition[], properties: Properties, ctx: PrepareContext, report: Report) {
    this.#beans = new WrittenBeans(definitions, properties, report);
    this.#properties = properties;
    this.#ctx = ctx;
    this.#report = report;
  }

  /** The bean that stands for a definition, if that is one of Spring Security's. */
  standInFor(node: Node): object | undefined {
    if (!isSpringSecurityElement(node) && !VOTING.test(node.attributes.class ?? "")) return undefined;
    try {
      return node.name === "authorizationPolicy" ? this.#policy(this.#expanded(node)) : {};
    } catch (error) {
      if (!isProblem(error)) throw error;
      this.#report(error);
      return {};
    }
  }

  #expanded(node: Node): Node {
    return this.#properties.expandAttributes(node, this.#report, true);
  }

  #named(id: string, name: string, at: Place): Node {
    const node = this.#beans.node(id);
    if (!node) throw new Unmet("REFERENCE_MISSING", { at, message: `There is no ${name} "${id}" in these files.` });
    if (node.name !== name && name !== "accessDecisionManager")
      throw unsupported(node.at, `A bean in place of "${name}"`);
    return node;
  }

  /** Spring would take `{{secret:NAME}}` for the password itself, which anyone could guess. */
  readonly #secretOf = (written: string, at: Place): string => {
    const password = /^\{\{.+\}\}$/.test(written) ? this.#properties.fill(written, at) : written;
    this.#ctx.config.hide(password);
    return password;
  };

  #providers(manager: Node): Map<string, User>[] {
    const providers = strictChildren(manager, ["id", "alias", "erase-credentials"], "authentication-provider");
    return providers.map((provider) => {
      const ref = provider.attributes["user-service-ref"];
      const inner = strictChildren(provider, ["user-service-ref"], "user-service");
      if (inner.length + Number(ref !== undefined) !== 1)
        throw invalid(provider.at, "A provider has one user-service.");
      const service = inner[0] ?? this.#named(ref!, "user-service", provider.at);
      return usersOf(this.#expanded(service), this.#secretOf);
    });
  }

  #policy(node: Node): object {
    const { at } = node;
    strictChildren(node, Object.keys(POLICY), "");
    const values = readOptions(POLICY, Object.entries(node.attributes), { subject: "authorizationPolicy", at });
    const providers = this.#providers(this.#named(values.authenticationManager, "authentication-manager", at));
    this.#named(values.accessDecisionManager, "accessDecisionManager", at);
    return policyOf(
      values.id,
      providers,
      decisionOf(this.#beans.named(values.accessDecisionManager, at), values.access, at),
    );
  }
}
