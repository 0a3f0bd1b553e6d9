# bisectbot.yml for a project whose upstream is built with meson-python, as NumPy and SciPy are.
# Change the names, and the test section.

upstream:
  repo: https://github.com/example/flint
  ignore: ["doc/**", "benchmarks/**", ".github/**", "*.md"]
  # Submodules that the build does not need are best not fetched.
  # submodules: {skip: [doc/theme]}

pin:
  file: requirements.txt

wheels:
  package: flint

build:
  run: |
    # An isolated build has its tools in a new folder each time, and so would start from nothing.
    # Install what this commit's pyproject.toml asks for instead.
    python -m pip install --quiet "pip>=23.1" ninja patchelf tomli
    python -c 'import tomli; print(*tomli.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")' >"$TMPDIR/build.txt"
    python -m pip install --quiet -r "$TMPDIR/build.txt"
    # Unless the failure needs optimised code, -Csetup-args=-Dbuildtype=plain builds several times faster.
    python -m pip wheel --verbose --no-build-isolation --no-deps -Cbuild-dir=build -w "$BISECT_OUT" .
  estimate: 10m
  # With the build folder kept, ninja compiles only what a commit changed.
  keep: [build]
  # Commits that change only these share one build.
  overlay: ["flint/**/*.py"]

test:
  requirements: [requirements.txt, pytest]
  run: python -m pytest ${BISECT_TESTS:-tests}
