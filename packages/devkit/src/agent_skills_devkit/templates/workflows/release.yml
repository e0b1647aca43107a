# Needs an environment named "release" that the index trusts, and the repository variables PUBLISH_URL and CHECK_URL.
# With the secret SKCTL_SIGNING_KEY in that environment, it signs each wheel.
# If it fails halfway, run it again: it finishes the publish and bumps nothing twice.
name: Release

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions: {}

concurrency:
  group: release
  cancel-in-progress: false

defaults:
  run:
    shell: bash

env:
  UV_REQUIREMENT: uv>=0.14,<0.15

jobs:
  tag:
    name: Bump and tag
    if: vars.PUBLISH_URL != ''
    runs-on: ubuntu-latest
    permissions:
      contents: write # Pushes the release commit and its tags.
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          # The branch's tip, which an earlier release may have moved since the event.
          ref: main
          fetch-depth: 0
          persist-credentials: false
      - run: pipx install "$UV_REQUIREMENT"
      - run: uv sync --all-packages
      - name: Check, bump, tag and push
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          uv run --no-sync skill-repo check
          uv run --no-sync skill-repo release

  publish:
    name: Publish
    needs: tag
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: write # Creates the GitHub releases.
      id-token: write # Trusted publishing.
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          ref: main
          fetch-depth: 0
          persist-credentials: false
      - run: pipx install "$UV_REQUIREMENT"
      - run: uv sync
      - name: Publish every tag that the index lacks
        env:
          GITHUB_TOKEN: ${{ github.token }}
          SKCTL_SIGNING_KEY: ${{ secrets.SKCTL_SIGNING_KEY }}
          UV_PUBLISH_URL: ${{ vars.PUBLISH_URL }}
          UV_PUBLISH_CHECK_URL: ${{ vars.CHECK_URL }}
        run: |
          gh auth setup-git
          uv run --no-sync skill-repo publish
