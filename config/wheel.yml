# bisectbot.yml for a project that pins a release of any Python package.

upstream:
  repo: https://github.com/pallets/werkzeug
  # How a version is tagged, if it is neither v1.2.3 nor 1.2.3.
  # tag: "release-{version}"
  ignore: ["docs/**", "tests/**", "examples/**"]

pin:
  file: requirements.txt

# With no index named, it is the one in the pin file, or else the one that pip is set up to use.
wheels:
  package: werkzeug

# Builds narrow two neighbouring releases down to one commit.
build:
  run: python -m pip wheel --no-deps -w "$BISECT_OUT" .
  estimate: 20s

test:
  # Installed once. The candidate takes the place of the pinned package.
  requirements: [requirements.txt, pytest]
  run: python -m pytest ${BISECT_TESTS:-tests}
  timeout: 10m
