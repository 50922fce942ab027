name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  archive:
    strategy:
      matrix:
        # The oldest Linux images, since an archive needs the glibc that it was built on.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15, windows-2022]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install '.[krew]'
      - run: python -m krew.archive
      - name: Run what was built
        run: |
          mkdir unpacked
          tar -xzf dist/*.tar.gz -C unpacked
          test "$(unpacked/kubectl-pool version | tr -d '\r')" = "kubectl pool ${GITHUB_REF_NAME#v}"
          unpacked/kubectl-pool sort -A --snapshot examples/cluster.yaml
          unpacked/kubectl-pool pin -A --snapshot examples/cluster.yaml
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/*.tar.gz

  publish:
    needs: archive
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: pip install .
      - name: One manifest for all platforms
        run: |
          home="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          python -m krew.manifest --homepage "$home" --release-url "$home/releases/download/$GITHUB_REF_NAME"
      - run: gh release create "$GITHUB_REF_NAME" dist/* --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
