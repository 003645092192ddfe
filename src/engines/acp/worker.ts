import {
  type ClientConnection,
  type ClientContext,
  client,
  ndJsonStream,
  RequestError,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type SessionUpdate,
} from "@agentclientprotocol/sdk";
import { unlessAborted } from "../../base/abort.ts";
import type { Clock } from "../../base/clock.ts";
import type { Env } from "../../base/env.ts";
import { formatDuration } from "../../base/format.ts";
import { Refusal } from "../../base/refusal.ts";
import type { RefusalCode } from "../../base/refusal-codes.ts";
import { oneLine } from "../../base/text.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import { Capture } from "../../host/local/processes/capture.ts";
import { type Owned, spawnOwned } from "../../host/local/processes/owned.ts";

const START_SILENCE_MS_MAX = 2 * 60_000;
const WORDS_CHARS_MAX = 600;
const AUTH_REQUIRED = -32000;

export const CANCELLED: RequestPermissionResponse = { outcome: { outcome: "cancelled" } };

export interface Listener {
  update(update: SessionUpdate): void;
  permit?(request: RequestPermissionRequest): Promise<RequestPermissionResponse>;
}

/** One process that speaks ACP, for one run of one agent. */
export class Worker implements AsyncDisposable {
  listener: Listener | undefined;
  readonly agent: ClientContext;
  private readonly owned: Owned;
  private readonly connection: ClientConnection;
  private readonly stderr = new Capture(4000);
  private readonly gone: Promise<unknown>;
  private spokeAt = 0;

  constructor(
    private readonly run: Run,
    private readonly clock: Clock,
    private readonly argv: string[],
    env: Env,
  ) {
    const cwd = run.agent().workspace.directory;
    this.owned = spawnOwned(argv, { cwd, env: { ...env, PWD: cwd }, home: run.lookup.home });
    const { stdin, stdout, stderr } = this.owned.process;
    const output = new WritableStream<Uint8Array>({
      write: async (bytes) => void (await Promise.all([stdin.write(bytes), stdin.flush()])),
    });
    this.connection = client({ name: "coppice" })
      .onNotification("session/update", ({ params }) => {
        this.spokeAt = clock.awake();
        this.listener?.update(params.update);
      })
      .onRequest("session/request_permission", async ({ params }) => {
        const response = await this.listener?.permit?.(params);
        this.spokeAt = clock.awake();
        return response ?? CANCELLED;
      })
      .connect(ndJsonStream(output, stdout));
    this.agent = this.connection.agent;
    // What the program started may hold its pipes open after it has exited.
    const ended = this.owned.exited.then(() => this.owned.end());
    this.gone = Promise.all([ended, stderr.pipeTo(new WritableStream({ write: (bytes) => this.stderr.add(bytes) }))]);
  }

  /**
   * Waits for the answer to a request. Throws the run's reason if that is taken away, and otherwise refuses with
   * `worker_died`, `worker_silent` or `worker_refused`. Time spent waiting for a person is not silence.
   */
  async answer<Value>(request: Promise<Value>, silenceMsMax = START_SILENCE_MS_MAX): Promise<Value> {
    const { run, clock } = this;
    const { promise, resolve, reject } = Promise.withResolvers<Value>();
    const check = () => {
      if (run.agent().state === "needs_input") this.spokeAt = clock.awake();
      const leftMs = this.spokeAt + silenceMsMax - clock.awake();
      if (leftMs > 0) cancel = clock.after(leftMs, check);
      else reject(this.refusal("worker_silent", `said nothing for ${formatDuration(silenceMsMax)}, so it was ended`));
    };
    this.spokeAt = clock.awake();
    let cancel = clock.after(silenceMsMax, check);
    request.then(resolve, (error) => this.explain(error).then(reject, reject));
    try {
      return await unlessAborted(promise, run.signal);
    } finally {
      cancel();
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.connection.close();
    await this.owned.end();
  }

  private async explain(error: unknown): Promise<Refusal> {
    if (error instanceof RequestError && !this.connection.signal.aborted) {
      const said = oneLine([error.message, error.data && JSON.stringify(error.data)].join(" "), WORDS_CHARS_MAX);
      const advice = error.code === AUTH_REQUIRED ? "Log in with its own command, then resume" : undefined;
      return this.refusal("worker_refused", `answered with an error: ${said}`, advice);
    }
    await this.owned.end();
    await this.gone;
    const { signalCode, exitCode } = this.owned.process;
    const words = oneLine(this.stderr.text().slice(-WORDS_CHARS_MAX), WORDS_CHARS_MAX);
    return this.refusal("worker_died", `ended with ${signalCode ?? `code ${exitCode}`}${words && `: ${words}`}`);
  }

  private refusal(code: RefusalCode, what: string, advice = "Resume to try again"): Refusal {
    return new Refusal(code, `${this.argv[0]} ${what.replace(/\.$/, "")}. ${advice}.`);
  }
}
