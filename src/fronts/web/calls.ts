import { Refusal } from "../../base/refusal.ts";
import type { DaemonLine, WireError } from "../../base/wire.ts";
import type { AnswerOf, CallName, Calls, EventOf, InputOf, StreamName } from "../../client/api.ts";
import { isProof, keepToken, token, unstoreToken } from "./token.ts";

/** The daemon, over HTTP. Streams take a WebSocket each, which a browser does not count among its six connections. */
class HttpCalls implements Calls {
  /** After a loss, whoever has the port is not yet known to be the daemon. */
  private isInDoubt = false;

  async call<Name extends CallName>(name: Name, input: InputOf<Name>, signal?: AbortSignal): Promise<AnswerOf<Name>> {
    await this.recognize(signal);
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    const body = JSON.stringify(input);
    const answer = await this.fetchJson(`/api/${name}`, { method: "POST", headers, body, signal });
    keepToken();
    return answer as AnswerOf<Name>;
  }

  async *stream<Name extends StreamName>(
    name: Name,
    input: InputOf<Name>,
    signal?: AbortSignal,
  ): AsyncGenerator<EventOf<Name>> {
    await this.recognize(signal);
    const socket = new WebSocket(`ws://${location.host}/api/${name}`);
    const close = () => socket.close();
    const lines = new ReadableStream<DaemonLine>({
      start(queue) {
        socket.onopen = () => socket.send(JSON.stringify({ token, input }));
        socket.onmessage = ({ data }) => queue.enqueue(JSON.parse(data));
        socket.onclose = () => queue.close();
      },
    }).getReader();
    signal?.addEventListener("abort", close);
    try {
      while (true) {
        const { value: line } = await lines.read();
        signal?.throwIfAborted();
        if (!line) throw this.lost();
        if (line.error) throw new Refusal(line.error.code, line.error.message);
        if (!("event" in line)) return;
        keepToken();
        yield line.event as EventOf<Name>;
      }
    } finally {
      signal?.removeEventListener("abort", close);
      close();
    }
  }

  /** Keeps the token from another program that took the port while no daemon ran. */
  private async recognize(signal?: AbortSignal): Promise<void> {
    if (this.isInDoubt) {
      const challenge = crypto.randomUUID();
      const proof = await this.fetchJson(`/proof/${challenge}`, { signal });
      if (!(await isProof(challenge, proof))) throw this.lost();
      this.isInDoubt = false;
    }
    signal?.throwIfAborted();
  }

  private async fetchJson(path: string, init: RequestInit): Promise<unknown> {
    let response: Response;
    let answer: { error: WireError };
    try {
      response = await fetch(path, init);
      answer = await response.json();
    } catch {
      init.signal?.throwIfAborted();
      throw this.lost();
    }
    if (response.ok) return answer;
    throw answer?.error?.code ? new Refusal(answer.error.code, answer.error.message) : this.lost();
  }

  private lost(): Refusal {
    // The first loss may be only the page's own unloading.
    if (this.isInDoubt) unstoreToken();
    this.isInDoubt = true;
    return new Refusal("daemon_lost", "The daemon cannot be reached. Run `coppice web` to start it, then try again.");
  }
}

export const calls: Calls = new HttpCalls();
