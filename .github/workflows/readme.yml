# The README's two commands, as a new user would run them.
name: README

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  readme:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, ubuntu-24.04]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Set up bubblewrap, as docs/permissions.md says
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap apparmor-profiles
          sudo install -m 0644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
          sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict
      - run: npm ci && npm start -- demo
      - name: The sandbox passes its self-test
        run: bin/coppice doctor --json | jq -e '.. | objects | select(.name == "sandbox") | debug | .level == "ok"'
      # With CI set, a test fails where it would skip, and a Mac has no bubblewrap.
      - run: unset CI && npm ci && npm test
