import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { S3 } from "@aws-sdk/client-s3";
import { freePort, temporaryFolder, writeFiles } from "../../support/index.ts";
import { accepts, startProcess } from "./process.ts";

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";

const run = promisify(execFile);
const ACCESS_KEY = "MADEUPACCESSKEY";
const SECRET_KEY = "made-up-secret-key";

/**
 * Ceph's S3 gateway on a free loopback port, over one monitor and one store. Objects are kept in memory, or with
 * `diskBytes` in a file of that size. `login` holds the options that an endpoint needs, and `client` is AWS's own.
 * `stopGateway` and `startGateway` make an outage.
 */
export async function startCeph({ diskBytes = 0 } = {}) {
  const port = await freePort();
  const monitorPort = await freePort();
  const folder = temporaryFolder();
  const id = randomUUID();
  const monitorAddress = `[v2:127.0.0.1:${monitorPort}]`;
  const settings = {
    fsid: id,
    mon_host: monitorAddress,
    public_addr: "127.0.0.1",
    cluster_addr: "127.0.0.1",
    auth_cluster_required: "none",
    auth_service_required: "none",
    auth_client_required: "none",
    ms_mon_client_mode: "crc",
    run_dir: folder,
    crash_dir: folder,
    admin_socket: '""',
    log_file: "/dev/null",
    mon_cluster_log_file: "/dev/null",
    mon_data: join(folder, "monitor"),
    mon_data_avail_crit: 0,
    mon_allow_pool_size_one: true,
    paxos_propose_interval: 0.01,
    paxos_min_wait: 0.001,
    osd_data: join(folder, "store"),
    osd_objectstore: diskBytes ? "bluestore" : "memstore",
    bluestore_block_size: diskBytes,
    osd_memory_target: 1e9,
    memstore_device_bytes: 2e9,
    osd_pool_default_size: 1,
    osd_pool_default_pg_num: 1,
    osd_pool_default_pg_autoscale_mode: "off",
    osd_crush_chooseleaf_type: 0,
    osd_fast_shutdown: true,
    rgw_data: folder,
    rgw_frontends: `beast endpoint=127.0.0.1:${port}`,
    // Or a gateway that was killed would be waited for at each change.
    rgw_cache_enabled: false,
    rgw_thread_pool_size: 16,
    rgw_override_bucket_index_max_shards: 1,
    rgw_enable_gc_threads: false,
    rgw_enable_lc_threads: false,
    rgw_run_sync_thread: false,
    rgw_dynamic_resharding: false,
  };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = ${value}`);
  writeFiles(folder, { "ceph.conf": `[global]\n${lines.join("\n")}\n` });
  const own = ["-c", join(folder, "ceph.conf")];
  const daemon = (program, words, ready) =>
    startProcess(program, [...own, "-f", ...words], { ready, stopSignal: "SIGKILL" });

  const map = join(folder, "monmap");
  await run("monmaptool", [...own, "--create", "--addv", "a", monitorAddress, "--fsid", id, map]);
  await run("ceph-mon", [...own, "--mkfs", "-i", "a", "--monmap", map]);
  const monitor = await daemon("ceph-mon", ["-i", "a"], () => accepts(monitorPort));
  const storeId = randomUUID();
  mkdirSync(settings.osd_data);
  await run("ceph", [...own, "osd", "new", storeId]);
  await run("ceph-osd", [...own, "-i", "0", "--mkfs", "--osd-uuid", storeId]);
  const store = await daemon("ceph-osd", ["-i", "0"], () => true);
  const keys = ["--access-key", ACCESS_KEY, "--secret-key", SECRET_KEY];
  await run("radosgw-admin", [...own, "user", "create", "--uid=shop", "--display-name=Shop", ...keys]);
  let gateway;
  const startGateway = async () => {
    gateway = await daemon("radosgw", [], () => accepts(port));
  };
  await startGateway();

  const url = `http://127.0.0.1:${port}`;
  const client = new S3({
    endpoint: url,
    region: "us-east-1",
    defaultsMode: "legacy",
    forcePathStyle: true,
    credentials: { accessKeyId: ACCESS_KEY, secretAccessKey: SECRET_KEY },
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
  });
  const address = `region=us-east-1&overrideEndpoint=true&uriEndpointOverride=${url}&forcePathStyle=true`;
  return {
    url,
    address,
    login: `${address}&accessKey=${ACCESS_KEY}&secretKey=${SECRET_KEY}`,
    client,
    startGateway,
    stopGateway: () => gateway.stop(),
    async stop() {
      client.destroy();
      await Promise.all([gateway.stop(), store.stop(), monitor.stop()]);
    },
  };
}
