// Jasypt's encryptors of text, from the beans that configure them.
import { isUtf8 } from "node:buffer";
import { randomBytes } from "node:crypto";
import { choice, integer, Problem, text, Unmet, type Place, type Values } from "caravanserai";
import { simpleName } from "caravanserai/camel-core";
import { passwordScheme, readOptions, runCipher, type PasswordScheme } from "caravanserai/internal";
import { unsupported } from "../node.ts";
import { CAMEL_PARSER } from "./jasypt-elements.ts";
import { isWrittenBean, type WrittenBean } from "./written-beans.ts";

const SETTINGS = {
  password: text({ doc: "The master password.", secret: true, required: true, aliases: ["passwordCharArray"] }),
  algorithm: text({ doc: "Java's name for it.", default: "PBEWithMD5AndDES" }),
  keyObtentionIterations: integer({ doc: "The rounds of hashing.", default: 1000, min: 1, max: 5_000_000 }),
  stringOutputType: choice(["base64", "hexadecimal"], { doc: "How encrypted bytes are written.", default: "base64" }),
  saltGenerator: choice(["RandomSaltGenerator", "ZeroSaltGenerator"], { doc: "The salt's class." }),
  ivGenerator: choice(["RandomIvGenerator", "NoIvGenerator"], { doc: "The vector's class." }),
};
type Settings = Values<typeof SETTINGS>;

/** Each encryptor's class, with the settings that it fixes. */
const ENCRYPTORS = new Map<string, Record<string, string>>([
  ["org.jasypt.encryption.pbe.StandardPBEStringEncryptor", {}],
  ["org.jasypt.encryption.pbe.PooledPBEStringEncryptor", {}],
  ["org.jasypt.util.text.BasicTextEncryptor", {}],
  ["org.jasypt.util.text.StrongTextEncryptor", { algorithm: "PBEWithMD5AndTripleDES" }],
  [
    "org.jasypt.util.text.AES256TextEncryptor",
    { algorithm: "PBEWithHMACSHA512AndAES_256", ivGenerator: "RandomIvGenerator" },
  ],
  [CAMEL_PARSER, {}],
]);
const CONFIGURATION = /^org\.jasypt\.encryption\.pbe\.config\.(Simple|Environment)(String)?PBEConfig$/;
/** These choose who computes a value, and not which. */
const WITHOUT_EFFECT = /^(provider|poolSize|random(Salt|Iv)GeneratorAlgorithm)/;

export function isEncryptor(className: string): boolean {
  return ENCRYPTORS.has(className);
}

export function isEncryptorConfiguration(className: string): boolean {
  return CONFIGURATION.test(className);
}

/** Gives the value of `env:NAME` or `sys:NAME`. */
export type Lookup = (key: string) => string | undefined;

function lookedUp(key: string, lookup: Lookup, at: Place): string {
  const value = lookup(key);
  if (value) return value;
  const name = key.slice(4);
  const hint = key.startsWith("env:")
    ? `Set the environment variable ${name}.`
    : `Set "${name}" in the bundle's file in etc/.`;
  throw new Unmet("REFERENCE_MISSING", { at, message: `The encryptor's setting ${name} has no value.`, hint });
}

/** A generator is named by its class. */
function textOf(name: string, value: unknown, at: Place): string {
  if (isWrittenBean(value) && value.className.startsWith("org.jasypt.")) return simpleName(value.className);
  if (typeof value !== "string") throw unsupported(at, `This value for the encryptor's "${name}"`);
  return name.endsWith("Generator") ? value.replace(/^org\.jasypt\.(salt|iv)\./, "") : value;
}

/** An encryptor's own settings stand over those of its `config`. */
function writtenSettings({ className, properties, at }: WrittenBean, lookup: Lookup): Record<string, string> {
  const { config, ...own } = properties;
  if (config !== undefined && !(isWrittenBean(config) && isEncryptorConfiguration(config.className)))
    throw unsupported(at, 'This "config"', "Use jasypt's EnvironmentStringPBEConfig or SimpleStringPBEConfig.");
  const settings = { ...ENCRYPTORS.get(className), ...(config && writtenSettings(config, lookup)) };
  for (const [written, value] of Object.entries(own)) {
    if (WITHOUT_EFFECT.test(written)) continue;
    const [, name = "", origin] = /^(.*?)(?:ClassName)?(EnvName|SysPropertyName)?$/.exec(written)!;
    const given = origin ? lookedUp(`${origin === "EnvName" ? "env" : "sys"}:${String(value)}`, lookup, at) : value;
    settings[name] = textOf(name, given, at);
  }
  if (className !== CAMEL_PARSER) return settings;
  const indirect = /^sys(env)?:(.*)$/.exec(settings.password ?? "");
  if (indirect) settings.password = lookedUp(`${indirect[1] ?? "sys"}:${indirect[2]}`, lookup, at);
  // Camel adds the vector where the algorithm needs one.
  const needsVector = own.randomIvGeneratorAlgorithm !== undefined || /AES_/i.test(settings.algorithm ?? "");
  return needsVector ? { ivGenerator: "RandomIvGenerator", ...settings } : settings;
}

export class Encryptor {
  readonly #settings: Settings;
  readonly #scheme: PasswordScheme;
  readonly #block: number;
  readonly #hide: (secret: string) => void;

  /** `hide` is told of the password, and of all that is decrypted. */
  constructor(bean: WrittenBean, lookup: Lookup, hide: (secret: string) => void) {
    const { className, at } = bean;
    if (!isEncryptor(className))
      throw unsupported(at, "This encryptor", "Define jasypt's StandardPBEStringEncryptor as a bean in these files.");
    const settings = readOptions(SETTINGS, Object.entries(writtenSettings(bean, lookup)), {
      subject: simpleName(className),
      at,
    });
    hide(settings.password);
    const scheme = passwordScheme(settings.algorithm);
    if (!scheme)
      throw unsupported(at, `The algorithm "${settings.algorithm}"`, "docs/security.md lists those that are.");
    if (/AES_/i.test(settings.algorithm) && settings.ivGenerator !== "RandomIvGenerator")
      throw new Problem("OPTION_MISSING", {
        at,
        message: `${settings.algorithm} needs a RandomIvGenerator as its "ivGenerator".`,
      });
    this.#settings = settings;
    this.#scheme = scheme;
    this.#block = scheme.cipher === "AES" ? 16 : 8;
    this.#hide = hide;
  }

  isSameAs(other: Encryptor): boolean {
    return JSON.stringify(this.#settings) === JSON.stringify(other.#settings);
  }

  get #encoding(): BufferEncoding {
    return this.#settings.stringOutputType === "base64" ? "base64" : "hex";
  }

  /** The salt and the vector stand before the data, where they are random. */
  get #prefixLength(): number {
    const { saltGenerator, ivGenerator } = this.#settings;
    return this.#block * (Number(saltGenerator !== "ZeroSaltGenerator") + Number(ivGenerator === "RandomIvGenerator"));
  }

  #run(direction: "encrypt" | "decrypt", prefix: Buffer, data: Buffer): Buffer {
    const { password, keyObtentionIterations: iterations, saltGenerator } = this.#settings;
    const salt = saltGenerator === "ZeroSaltGenerator" ? Buffer.alloc(this.#block) : prefix.subarray(0, this.#block);
    const secret = { password: password.normalize("NFC"), salt, iterations, iv: prefix.subarray(-this.#block) };
    return runCipher(direction, this.#scheme, secret, data);
  }

  encrypt(plain: string): string {
    const prefix = randomBytes(this.#prefixLength);
    const written = Buffer.concat([prefix, this.#run("encrypt", prefix, Buffer.from(plain))]).toString(this.#encoding);
    return this.#encoding === "hex" ? written.toUpperCase() : written;
  }

  decrypt(encrypted: string): string {
    const bytes = Buffer.from(encrypted, this.#encoding);
    const plain = this.#run("decrypt", bytes.subarray(0, this.#prefixLength), bytes.subarray(this.#prefixLength));
    // One wrong password in 256 gets past the padding.
    if (!isUtf8(plain)) throw new Error("The value does not decrypt to text.");
    this.#hide(plain.toString());
    return plain.toString();
  }
}
