name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  common:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  vendor:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        job: [host, cuda, hip, all, link]
    steps:
      - uses: actions/checkout@v4
      - run: .ci/install
      - if: matrix.job == 'hip'
        uses: mamba-org/setup-micromamba@v2
      - run: cargo xtask ci ${{ matrix.job }}

  math:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: .ci/install
      - run: cargo xtask test math
      - run: cargo xtask bindgen math --check

  loom:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: RUSTFLAGS="--cfg loom" cargo test --release -p gpu-core --lib interleavings

  semver:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          # The released commit must be in the clone.
          fetch-depth: 0
      - uses: actions/cache@v4
        with:
          path: target/vendor/semver
          # That file names the versions of the two tools.
          key: semver-tools-${{ runner.os }}-${{ hashFiles('xtask/src/semver/rust.rs') }}
      - run: cargo xtask semver 5f6c5c5

  cross:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        task: [cross, test aarch64, test windows]
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: cargo xtask ${{ matrix.task }}

  native:
    runs-on: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          # The image has MinGW's g++ on its path, which compiles the kernels in both jobs.
          - { system: windows-2025, target: x86_64-pc-windows-msvc }
          - { system: windows-2025, target: x86_64-pc-windows-gnu }
    defaults:
      run:
        shell: bash
    env:
      RUSTUP_TOOLCHAIN: stable-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy --no-self-update
      - run: cargo clippy --workspace --all-targets --locked -- -D warnings
      - run: >-
          cargo test --tests --no-fail-fast -p gpu-host -p streamexec-tests -p streamexec-cli
          -p streamexec-command-kit -p gpu-core -p gpu-dylib -p cuda-driver-sys
      - name: The README's first command
        run: grep --max-count=1 '^cargo run ' README.md | bash -e && test -s mandelbrot.png

  macos:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
      # These three generate bindings in their build scripts, which takes a compiler of kernels.
      - run: >-
          cargo clippy --workspace --all-targets --locked
          --exclude streamexec-examples --exclude streamexec-tests --exclude gpu-embed -- -D warnings
      - run: cargo test -p gpu-host --test no_kernels
      - run: cargo test --tests -p gpu-image -p gpu-dialect
      - run: cargo run --bin streamexec -- devices
