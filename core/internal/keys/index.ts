export { nodeCipher, type BlockCipher } from "./ciphers.ts";
export { isJavaKeyStore, KeyStore, trustedCertificates } from "./key-store.ts";
export { passwordScheme, runCipher, type PasswordScheme } from "./password-schemes.ts";
