import type { Socket } from "node:net";
import type { Channel } from "./channels.ts";

/** Joins a socket to a channel, byte for byte, until both have ended. An empty message ends one direction. */
export function tunnel(socket: Socket, channel: Channel): void {
  // Either end may vanish at any time, and the other learns of it by being cut.
  const cut = () => void socket.destroy();
  let sent = Promise.resolve();
  const send = (bytes?: Buffer) => {
    socket.pause();
    sent = sent.then(() => channel.send({}, bytes)).then(() => void socket.resume(), cut);
  };
  socket.on("error", cut).on("data", send).on("end", send);
  socket.on("close", () => sent.then(() => channel.close()));
  const receive = async () => {
    for await (const { bytes } of channel) {
      if (bytes.length === 0) socket.end();
      else await new Promise((resolve) => socket.write(bytes, resolve));
    }
    socket.end(cut);
  };
  receive().catch(cut);
}
