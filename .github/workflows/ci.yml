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
      - run: .ci/run common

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
