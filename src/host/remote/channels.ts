// Many channels over one byte stream. Each carries messages both ways, in order, and a slow one holds up no other.
//
// A frame is a type (1 byte), a channel (4), the lengths of a JSON text (4) and of raw bytes (4), and then those two.
import type { Readable, Writable } from "node:stream";
import { messageOf } from "../../base/refusal.ts";

const FRAME = { message: 0, credit: 1, close: 2, heartbeat: 3 };
const HEADER_BYTES = 13;
/** The longest listing of files fits. */
export const FRAME_BYTES_MAX = 48 * 2 ** 20;
/** A sender waits while this much of what it sent on a channel is unread. */
const WINDOW_BYTES = 4 * 2 ** 20;
const HEARTBEAT_MS = 10_000;
/** A network that comes back within this time has cost nothing. */
const SILENT_SECONDS_MAX = 120;
const NO_BYTES = Buffer.alloc(0);

/** The other side has closed the channel, or the whole stream has ended. */
export class ChannelClosed extends Error {}

export interface Received {
  /** Whatever the other side chose to send. */
  message: unknown;
  bytes: Buffer;
}

type WriteFrame = (type: number, message?: unknown, bytes?: Uint8Array) => number;

export class Channel implements Disposable {
  private readonly closing = new AbortController();
  /** Aborts, with a `ChannelClosed`, when either side closes it. */
  readonly signal = this.closing.signal;
  private readonly inbox: (Received & { size: number })[] = [];
  private stirred = Promise.withResolvers<void>();
  /** Bytes of frames for which no credit has been given: sent, received, and read among those. */
  private readonly owed = { sent: 0, received: 0, read: 0 };

  constructor(private readonly write: WriteFrame) {}

  /** Whether `send` would wait. */
  get isFull(): boolean {
    return this.owed.sent >= WINDOW_BYTES;
  }

  async send(message: object, bytes?: Uint8Array): Promise<void> {
    while (this.isFull && !this.signal.aborted) await this.stirred.promise;
    this.signal.throwIfAborted();
    this.owed.sent += this.write(FRAME.message, message, bytes);
  }

  /** For news that nobody needs once the channel is closed. */
  notify(message: object, bytes?: Uint8Array): void {
    this.send(message, bytes).catch((error) => this.close(messageOf(error)));
  }

  /** What came before the channel was closed can still be read. */
  async receive(): Promise<Received> {
    while (true) {
      const next = this.inbox.shift();
      if (next) return this.markRead(next);
      this.signal.throwIfAborted();
      await this.stirred.promise;
    }
  }

  /** Until it is closed. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Received> {
    while (this.inbox.length > 0 || !this.signal.aborted) {
      if (this.inbox.length > 0) yield await this.receive();
      else await this.stirred.promise;
    }
  }

  close(reason = "it was closed"): void {
    if (this.signal.aborted) return;
    this.write(FRAME.close);
    this.onClosed(reason);
  }

  [Symbol.dispose](): void {
    this.close();
  }

  onClosed(reason: string): void {
    this.closing.abort(new ChannelClosed(reason));
    this.stir();
  }

  onFrame(type: number, frame: Received & { size: number }): void {
    if (type === FRAME.close) this.onClosed("the other side closed the channel");
    else if (type === FRAME.credit) this.owed.sent -= Number(frame.message) || 0;
    else if (this.owed.received >= WINDOW_BYTES) throw new Error("it sent more than was asked for");
    else {
      this.owed.received += frame.size;
      this.inbox.push(frame);
    }
    this.stir();
  }

  private markRead(frame: Received & { size: number }): Received {
    const { owed } = this;
    owed.read += frame.size;
    if (owed.read >= WINDOW_BYTES / 4 && !this.signal.aborted) {
      this.write(FRAME.credit, owed.read);
      owed.received -= owed.read;
      owed.read = 0;
    }
    return frame;
  }

  private stir(): void {
    this.stirred.resolve();
    this.stirred = Promise.withResolvers();
  }
}

/**
 * One end of the stream. Only the daemon's end opens channels, and only the host's has an `onChannel`. Whoever owns the
 * stream calls `end` when that ends, since only they know why.
 */
export class Multiplexer {
  private readonly ending = Promise.withResolvers<string>();
  /** Resolves with the reason. */
  readonly ended = this.ending.promise;
  private reason: string | undefined;
  private readonly channels = new Map<number, Channel>();
  private lastId = 0;
  private readonly outbox: Buffer[] = [];
  private chunks: Buffer[] = [];
  private heldBytes = 0;
  private neededBytes = HEADER_BYTES;
  /** Counted in heartbeats, so that a laptop's sleep is not taken for silence. */
  private silentMs = 0;
  private readonly heartbeat = setInterval(() => this.beat(), HEARTBEAT_MS).unref();

  constructor(
    input: Readable,
    private readonly output: Writable,
    private readonly onChannel?: (channel: Channel) => void,
  ) {
    input.on("data", (chunk: Buffer) => this.take(chunk));
  }

  get isOpen(): boolean {
    return this.reason === undefined;
  }

  open(first: object): Channel {
    const channel = this.add(++this.lastId);
    if (this.reason !== undefined) channel.onClosed(this.reason);
    channel.notify(first);
    return channel;
  }

  end(reason: string): void {
    if (!this.isOpen) return;
    this.reason = reason;
    this.chunks = [];
    clearInterval(this.heartbeat);
    for (const channel of [...this.channels.values()]) channel.onClosed(reason);
    this.ending.resolve(reason);
  }

  private add(id: number): Channel {
    const channel = new Channel((type, message, bytes) => this.write(id, type, message, bytes));
    this.channels.set(id, channel);
    channel.signal.addEventListener("abort", () => this.channels.delete(id));
    return channel;
  }

  private write(id: number, type: number, message: unknown = null, bytes: Uint8Array = NO_BYTES): number {
    const text = Buffer.from(JSON.stringify(message));
    const frame = Buffer.concat([Buffer.alloc(HEADER_BYTES, type), text, bytes]);
    if (frame.length > FRAME_BYTES_MAX) throw new Error(`a message would pass ${FRAME_BYTES_MAX} bytes`);
    frame.writeUInt32BE(id, 1);
    frame.writeUInt32BE(text.length, 5);
    frame.writeUInt32BE(bytes.length, 9);
    if (this.outbox.push(frame) === 1) setImmediate(() => this.sendOutbox());
    return frame.length;
  }

  /** The frames of one turn go in one write, and so in few packets, none of which waits for another's receipt. */
  private sendOutbox(): void {
    const frames = this.outbox.splice(0);
    if (this.isOpen) this.output.write(Buffer.concat(frames));
  }

  private beat(): void {
    this.silentMs += HEARTBEAT_MS;
    if (this.silentMs > SILENT_SECONDS_MAX * 1000) this.end(`it was silent for ${SILENT_SECONDS_MAX} s`);
    else this.write(0, FRAME.heartbeat);
  }

  private take(chunk: Buffer): void {
    if (!this.isOpen) return;
    this.silentMs = 0;
    this.chunks.push(chunk);
    this.heldBytes += chunk.length;
    if (this.heldBytes < this.neededBytes) return;
    try {
      const rest = this.readFrames(Buffer.concat(this.chunks));
      [this.chunks, this.heldBytes] = [[rest], rest.length];
    } catch (error) {
      this.end(`it broke the protocol: ${messageOf(error)}`);
    }
  }

  /** Returns what is left of a frame that has not all come. */
  private readFrames(data: Buffer): Buffer {
    for (let rest = data; ; rest = rest.subarray(this.neededBytes)) {
      this.neededBytes = HEADER_BYTES;
      if (rest.length < HEADER_BYTES) return rest;
      const [type, id, textEnd] = [rest.readUInt8(0), rest.readUInt32BE(1), HEADER_BYTES + rest.readUInt32BE(5)];
      const size = textEnd + rest.readUInt32BE(9);
      if (type > FRAME.heartbeat) throw new Error(`it sent ${JSON.stringify(rest.toString("utf8", 0, 80))}`);
      if (size > FRAME_BYTES_MAX) throw new Error(`it sent a message of over ${FRAME_BYTES_MAX} bytes`);
      this.neededBytes = size;
      if (rest.length < size) return rest;
      if (this.onChannel && type === FRAME.message && id > this.lastId) {
        this.lastId = id;
        this.onChannel(this.add(id));
      }
      const message = JSON.parse(rest.toString("utf8", HEADER_BYTES, textEnd));
      // A copy, so that a few waiting bytes cannot keep a large chunk in memory.
      this.channels.get(id)?.onFrame(type, { message, bytes: Buffer.from(rest.subarray(textEnd, size)), size });
    }
  }
}
