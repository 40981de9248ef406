# To release: set version and appVersion in deploy/chart/Chart.yaml, run
# `make manifests`, commit, and push the tag that equals appVersion.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  e2e:
    uses: ./.github/workflows/e2e.yaml

  publish:
    needs: e2e
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    env:
      TAG: ${{ github.ref_name }}
      IMAGE: ghcr.io/${{ github.repository }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false
      - name: Check that the tag is the chart's version
        run: |
          grep -Fx "appVersion: $TAG" deploy/chart/Chart.yaml
      - run: make dist
      - name: Push the image and the chart
        env:
          TOKEN: ${{ github.token }}
        run: |
          go install github.com/google/go-containerregistry/cmd/crane@v0.22.1
          export PATH="$PWD/.tools/bin:$PATH"
          crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          for arch in amd64 arm64; do
            crane push dist/*_"$arch".image.tar "$IMAGE:$TAG-$arch"
          done
          crane index append --docker-empty-base --tag "$IMAGE:$TAG" \
            --manifest "$IMAGE:$TAG-amd64" --manifest "$IMAGE:$TAG-arm64"
          helm push dist/*.tgz "oci://ghcr.io/$GITHUB_REPOSITORY_OWNER/charts"
      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$TAG" --verify-tag --generate-notes dist/*
