// Bun's own sockets, which load several milliseconds sooner than node:net but leave buffering to their user.
import type { Socket, SocketHandler } from "bun";

/** The writing end of a connection. */
export interface Wire {
  /** Resolves when the text has left our buffers, or the connection has closed. */
  write(text: string): Promise<void>;
  end(): void;
}

/** The reading end. `onClose` is called once, however the connection ends. */
export interface Reader {
  onText(chunk: string): void;
  onClose(): void;
}

class BunWire implements Wire {
  readonly decoder = new TextDecoder();
  readonly reader: Reader;
  private readonly queue: { bytes: Uint8Array; sent(): void }[] = [];
  private isClosed = false;

  constructor(
    private readonly socket: Socket<BunWire>,
    accept: (wire: Wire) => Reader,
  ) {
    this.reader = accept(this);
  }

  write(text: string): Promise<void> {
    if (this.isClosed) return Promise.resolve();
    return new Promise((sent) => {
      if (this.queue.push({ bytes: Buffer.from(text), sent }) === 1) this.drain();
    });
  }

  end(): void {
    this.socket.close();
  }

  drain(): void {
    for (let next = this.queue[0]; next; next = this.queue[0]) {
      next.bytes = next.bytes.subarray(Math.max(0, this.socket.write(next.bytes)));
      if (next.bytes.length > 0) return;
      this.queue.shift()?.sent();
    }
  }

  closed(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    for (const { sent } of this.queue.splice(0)) sent();
    this.reader.onClose();
  }
}

/** Handlers for `Bun.listen` and `Bun.connect`. `accept` is called with each connection as it opens. */
export function socketHandlers(accept: (wire: Wire) => Reader): SocketHandler<BunWire> {
  return {
    open(socket) {
      socket.data = new BunWire(socket, accept);
    },
    data: ({ data }, bytes) => data.reader.onText(data.decoder.decode(bytes, { stream: true })),
    drain: ({ data }) => data.drain(),
    close: ({ data }) => data.closed(),
  };
}
