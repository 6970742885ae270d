import { isProblem, Problem, type Place, type PrepareContext } from "caravanserai";
import { encodeOption, placeholderValue } from "caravanserai/camel-core";
import type { Definition } from "../documents.ts";
import { childrenNamed, invalid, unsupported, type Node, type Report } from "../node.ts";
import type { Decryption, Properties } from "../properties.ts";
import { Encryptor, isEncryptor, isEncryptorConfiguration } from "./encryptor.ts";
import { CAMEL_PARSER, isEncryptableConfigurer, KARAF_PLACEHOLDER } from "./jasypt-elements.ts";
import { isWrittenBean, WrittenBeans, type WrittenBean } from "./written-beans.ts";

const ENCRYPTED = /ENC\(([^()]+)\)/g;
const OTHER_SECRETS = "Use jasypt's, or keep secrets out of the file with {{secret:NAME}} or {{env:NAME}}.";

/** Opens the `ENC(…)` values of a bundle, with the encryptor that its placeholder definitions name. */
export class EncryptedValues {
  readonly #beans: WrittenBeans;
  readonly #properties: Properties;
  readonly #ctx: PrepareContext;
  readonly #report: Report;
  #hasProblem = false;

  constructor(definitions: readonly Definition[], properties: Properties, ctx: PrepareContext, report: Report) {
    this.#report = (problem) => {
      this.#hasProblem ||= problem.severity === "error";
      report(problem);
    };
    this.#beans = new WrittenBeans(definitions, properties, this.#report);
    this.#properties = properties;
    this.#ctx = ctx;
  }

  /** Call it once all values are read, since the password may be one of them. */
  install(nodes: readonly Node[]): void {
    const found = nodes.flatMap((node) => {
      const encryptor = this.#reporting(() => {
        const bean = this.#encryptorNamedBy(node);
        return bean && this.#encryptorOf(bean);
      });
      return encryptor ? [{ encryptor, at: node.at }] : [];
    });
    const [first] = found;
    // Without its password every value would fail, and hide the cause.
    if (!first || this.#hasProblem) return;
    const other = found.find(({ encryptor }) => !encryptor.isSameAs(first.encryptor));
    if (other)
      this.#report(invalid(other.at, "This is a second encryptor, and a bundle's placeholders share one table."));
    this.#properties.decryption = {
      open: opener(first.encryptor, first.at),
      inBeans: nodes.some(({ attributes }) => attributes.class === KARAF_PLACEHOLDER),
    };
  }

  /** What stands for one of jasypt's beans. Other beans can call an encryptor's `encrypt` and `decrypt`. */
  standInFor(node: Node): object | undefined {
    const { class: className = "" } = node.attributes;
    if (className === KARAF_PLACEHOLDER || className === CAMEL_PARSER || isEncryptorConfiguration(className)) return {};
    if (/^org\.(jasypt\.(iv|salt)\.|bouncycastle\.jce\.provider\.BouncyCastleProvider$)/.test(className)) return {};
    return isEncryptor(className)
      ? (this.#reporting(() => this.#encryptorOf(this.#beans.bean(node))) ?? {})
      : undefined;
  }

  #reporting<T>(read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      if (!isProblem(error)) throw error;
      this.#report(error);
      return undefined;
    }
  }

  #encryptorOf(bean: WrittenBean): Encryptor {
    const { config } = this.#ctx;
    const hide = (secret: string): void => {
      // A URI may hold it in another form.
      for (const form of [secret, encodeOption(secret)]) config.hide(form);
    };
    return new Encryptor(bean, (key) => placeholderValue(key, this.#properties.get, this.#ctx), hide);
  }

  #encryptorNamedBy(node: Node): WrittenBean | undefined {
    const { attributes, at } = node;
    const held = (...elements: Node[]): WrittenBean => {
      const value = elements[0] && this.#beans.held(elements[0]);
      if (isWrittenBean(value)) return value;
      throw invalid(at, "This definition names no encryptor.");
    };
    if (attributes.class === KARAF_PLACEHOLDER) return held(...node.children);
    if (isEncryptableConfigurer(node)) return held(...childrenNamed(node, "constructor-arg", "argument"));
    const reference = attributes.propertiesParserRef ?? attributes["p:propertiesParser-ref"];
    const property = childrenNamed(node, "property").find((child) => child.attributes.name === "propertiesParser");
    const parser = reference === undefined ? property && held(property) : this.#beans.named(reference, at);
    if (!parser) return undefined;
    if (parser.className !== CAMEL_PARSER)
      throw unsupported(at, `The properties parser "${reference ?? parser.className}"`, OTHER_SECRETS);
    return isWrittenBean(parser.properties.encryptor) ? parser.properties.encryptor : parser;
  }
}

function opener(encryptor: Encryptor, at: Place): Decryption["open"] {
  return (text, key, protect = String) =>
    text.replaceAll(ENCRYPTED, (_whole, encrypted: string) => {
      try {
        return protect(encryptor.decrypt(encrypted));
      } catch {
        throw new Problem("DEFINITION_INVALID", {
          at,
          message: `${key === undefined ? "A bean's encrypted value" : `The value of "${key}"`} cannot be decrypted.`,
          hint: "Check the encryptor's password and algorithm, and that the value was copied whole.",
        });
      }
    });
}
