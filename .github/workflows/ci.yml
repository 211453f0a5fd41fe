name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"
  CARGO_INCREMENTAL: "0"

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-latest
    # The tests install Debian's packages, as root.
    container:
      image: rust:1.95-bookworm
      options: --init
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: |
          git config --global --add safe.directory "$PWD"
          rustup toolchain install --profile minimal --component clippy,rustfmt --target x86_64-pc-windows-gnu "$RUSTUP_TOOLCHAIN"
          apt-get update && apt-get install -y --no-install-recommends python3-venv
      - run: .ci/run
      - if: github.ref_type == 'tag'
        run: cargo xtask dist && cargo xtask trial
      - if: github.ref_type == 'tag'
        uses: actions/upload-artifact@v4
        with:
          name: linux-and-windows
          path: target/dist

  macos:
    runs-on: macos-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install --profile minimal "$RUSTUP_TOOLCHAIN"
      # The binary's tests read /proc and need Debian's tools. The trial uses it instead.
      - run: cargo test --locked --workspace --exclude hsx --exclude hsx-fuzz
      - run: cargo xtask dist && cargo xtask trial
      - uses: actions/upload-artifact@v4
        with:
          name: macos
          path: target/dist

  windows:
    runs-on: windows-latest
    timeout-minutes: 60
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - run: rustup toolchain install --profile minimal "$RUSTUP_TOOLCHAIN"
      # As on macOS, and without the crates that need Unix.
      - run: >
          cargo test --locked --workspace --exclude hsx --exclude hsx-fuzz
          --exclude hsx-python --exclude hsx-kernels --exclude hsx-jupyter
      - run: cargo xtask trial build
