# Builds the archive that the action fetches, and tags a commit that holds the archive's hash.
name: Release

on:
  workflow_dispatch:
    inputs:
      tag:
        description: The tag to make, such as v0.2.0
        required: true

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    # The archive runs wherever the C library is at least as new as this one.
    container: debian:12
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: ./dev release
      - uses: actions/upload-artifact@v4
        with:
          name: archive
          path: build-package/bisectbot-linux-x86_64.tar.gz

  # This container has none of the libraries that the build installed.
  try:
    needs: build
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: archive
      - name: Run the demo from the archive
        run: |
          apt-get update -qq
          apt-get install -qq -y --no-install-recommends git gcc libc6-dev python3-dev python3-venv
          tar -xzf bisectbot-linux-x86_64.tar.gz
          bisectbot/bin/bisectbot demo

  publish:
    needs: try
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      ARCHIVE: bisectbot-linux-x86_64.tar.gz
      GH_TOKEN: ${{ github.token }}
      TAG: ${{ inputs.tag }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: archive
      # The commit is on no branch, so only the tag has a release.txt.
      - name: Tag and publish
        run: |
          tools/release.sh record "$ARCHIVE" \
            "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$TAG/$ARCHIVE"
          git add release.txt
          git -c user.name=bisectbot -c user.email=bisectbot@noreply.invalid commit -m "Release $TAG"
          git push origin "HEAD:refs/tags/$TAG"
          gh release create "$TAG" "$ARCHIVE" --verify-tag --generate-notes
