// ssh2 documents which algorithms it supports, and its types do not list them.
declare module "ssh2/lib/protocol/constants.js" {
  const lists: Record<"SUPPORTED_CIPHER" | "SUPPORTED_KEX" | "SUPPORTED_SERVER_HOST_KEY", readonly string[]>;
  export default lists;
}
