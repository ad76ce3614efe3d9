name: CI
on: [push, pull_request]
permissions:
  contents: read
defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, bin: bin, python: "3.10" }
          - { os: ubuntu-latest, bin: bin, python: "3.14" }
          - { os: macos-latest, bin: bin, python: "3.12" }
          - { os: windows-latest, bin: Scripts, python: "3.12" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install what the tests of devices and formats use
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq ffmpeg libasound2-plugins libmysofa1 libportaudio2 pulseaudio pulseaudio-utils
      - name: The README's test command
        run: python -m venv .venv && .venv/${{ matrix.bin }}/pip install -q -e ".[test]" && .venv/${{ matrix.bin }}/pytest

  wheels:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: |
          for target in linux_{x86_64,aarch64} macosx_{x86_64,arm64} win_{amd64,arm64}; do
            ECS_AUDIO_TARGET=$target pip wheel --no-deps -w dist .
          done
      - uses: actions/upload-artifact@v6
        with:
          name: wheels
          path: dist/*.whl
