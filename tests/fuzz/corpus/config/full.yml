x-host: &host {key: ~/.ssh/id, dir: ~/work, steps: [test], slots: 4}
upstream:
  repo: https://github.com/example/flint.git
  branch: main
  tag: "v{version}"
  ignore: ["docs/**", "*.md"]
pin:
  file: [./flint.txt, pins/é b.txt]
  pattern: 'COMMIT = "(\w+)"'
  pull_request_file: .flint_pin
wheels:
  index: [https://wheels.example.org/cpu, ../wheels]
  siblings:
    - flintaudio
    - {package: flintvision, repo: "git@example.org:flint/vision.git", build: make wheel}
  platforms: linux_x86_64
build:
  run: make wheel
  timeout: 3h
  estimate: 1h 30m
  keep: &kept [build/]
  overlay: flint/**/*.py
test:
  python: .venv/bin/python
  requirements: [requirements.txt, pytest]
  prepare: ./prepare.sh
  setup: ./setup.sh
  setup_timeout: 90s
  run: |
    make
    make check
  source: yes
  path: app
  keep: *kept
  patches: {file: ci/api.patch, from: 0012e45}
steps:
  env: {PYTHON: 3.10, CUDA: no, EMPTY: }
  pass_env: CCACHE_DIR
  sandbox: off
  writable: ~/.ccache
runners:
  - local
  - {<<: *host, ssh: ci@a}
  - {ssh: ci@b, slots: 2, <<: [*host]}
  - {slurm: {partition: build, args: [--mem=8G]}, steps: build}
budget: {time: 5h, builds: 0, confidence: 99%}
github: {workflows: roll.yml, jobs: ["Linux*"], log_hosts: ci.example.org, issue: 17}
roll: {update: ./update.sh}
log:
  patterns:
    - {match: "^PANIC: ", kind: crash}
    - {match: harmless, ignore: true}
cache: {max_size: 5G}
