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
