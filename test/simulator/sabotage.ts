// A preload that breaks one line of the product as it is loaded. The file on disk stays as it is.
const { file, line, broken } = JSON.parse(process.env.SABOTAGE);

Bun.plugin({
  name: "sabotage",
  setup(build) {
    build.onLoad({ filter: new RegExp(`/src/${file}$`) }, async ({ path }) => {
      const source = await Bun.file(path).text();
      if (!source.includes(line)) throw new Error(`${file} no longer has: ${line}`);
      return { contents: source.replace(line, broken), loader: "ts" };
    });
  },
});
