import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { DeployedFile } from "../data.ts";
import { bytes } from "../format.ts";
import { useEvent } from "../live.ts";
import { invoke, problemOf } from "../server.ts";
import { useRefusal } from "../session.ts";
import { notify, useWork } from "./action.tsx";

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener("load", () => resolve((reader.result as string).split(",")[1] ?? ""));
    reader.addEventListener("error", () =>
      reject(new Error(`${file.name} cannot be read. A folder must be packed as a .tgz.`)),
    );
    reader.readAsDataURL(file);
  });
}

async function deploy(file: File): Promise<void> {
  try {
    const { state, problems } = await invoke<DeployedFile>([
      "deploy:put",
      "--base64",
      "--",
      file.name,
      await base64Of(file),
    ]);
    const [reason] = problems;
    if (state === "deployed" || !reason) notify(`${file.name} is ${state}.`);
    else
      notify({
        ...reason,
        message: `${file.name} ${state === "waiting" ? "is waiting:" : "does not run."} ${reason.message}`,
      });
  } catch (error) {
    const problem = problemOf(error);
    const tooLarge = {
      message: `${file.name} is too large to upload, at ${bytes(file.size)}.`,
      hint: problem.hint ?? "Copy it into deploy/, or raise maxUploadSize in etc/webconsole.cfg.",
    };
    // The server's own words count the request's bytes, in base64.
    notify(problem.code === "LIMIT_EXCEEDED" && !problem.file ? { ...problem, ...tooLarge } : problem);
  }
}

/** Deploys the files that the user picks, or drops anywhere on the page. */
export function Upload(): VNode {
  const refusal = useRefusal("deploy:put");
  const picker = useRef<HTMLInputElement>(null);
  const { busy, run } = useWork();
  const take = (picked: FileList | null | undefined): void => {
    const files = [...(picked ?? [])];
    picker.current!.value = "";
    run(async () => {
      for (const file of files) await deploy(file);
    });
  };
  useEvent(
    document,
    "dragover",
    (event: DragEvent) => event.dataTransfer?.types.includes("Files") && event.preventDefault(),
  );
  useEvent(document, "drop", (event: DragEvent) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    take(event.dataTransfer.files);
  });
  const title = refusal ?? "Or drop files on this page. One of the same name is replaced.";
  return (
    <>
      <input ref={picker} type="file" multiple hidden onChange={(event) => take(event.currentTarget.files)} />
      <button
        type="button"
        class="primary"
        disabled={refusal !== undefined}
        aria-busy={busy}
        title={title}
        onClick={() => picker.current!.click()}
      >
        Upload to deploy…
      </button>
    </>
  );
}
