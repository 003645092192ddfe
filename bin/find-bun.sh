# Sets $bun, given the package's folder in $root. npm nests or hoists Bun, and its install script, if run, moves it.
bun=
for modules in "$root/node_modules" "$root/.."; do
  for candidate in "$modules"/@oven/bun-*/bin/bun "$modules/bun/bin/bun.exe"; do
    if [ -x "$candidate" ]; then
      bun=$candidate
      break 2
    fi
  done
done
if [ -z "$bun" ]; then
  echo "coppice: its dependencies are not installed. Run \`npm ci\` in $root." >&2
  exit 2
fi
