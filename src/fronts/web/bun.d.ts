// The page takes its types from the daemon's source, where the DOM's types hide this method of Bun's streams.
interface ReadableStream {
  text(): Promise<string>;
}
