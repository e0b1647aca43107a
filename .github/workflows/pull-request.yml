# The logic is in nox and skill-repo, so every step also runs locally and on other CI services.
name: Pull request

on: pull_request

permissions: {}

concurrency:
  group: pull-request-${{ github.event.pull_request.number }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  BASE: ${{ github.event.pull_request.base.sha }}
  UV_REQUIREMENT: uv>=0.14,<0.15

jobs:
  plan:
    name: Gate and plan
    runs-on: ubuntu-latest
    permissions:
      contents: read
    outputs:
      packages: ${{ steps.affected.outputs.packages }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: pipx install "$UV_REQUIREMENT"
      - name: Find the affected packages
        id: affected
        run: |
          packages=$(uv run skill-repo affected --base "$BASE" --json | jq --compact-output .test)
          echo "packages=$packages" >> "$GITHUB_OUTPUT"
      - name: Check the workspace and the contracts
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          uv run --all-packages skill-repo check
          uv run skill-repo plan --markdown >> "$GITHUB_STEP_SUMMARY"

  test:
    name: ${{ matrix.package }} on ${{ matrix.python }}
    needs: plan
    if: needs.plan.outputs.packages != '[]'
    runs-on: ubuntu-latest
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        package: ${{ fromJSON(needs.plan.outputs.packages) }}
        python: ["3.11", "3.12", "3.13", "3.14"]
    env:
      PACKAGE: ${{ matrix.package }}
      UV_PYTHON: ${{ matrix.python }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: pipx install "$UV_REQUIREMENT"
      - name: Install the programs that the tests start
        if: hashFiles('.ci/programs') != ''
        run: .ci/programs
      - run: uv run nox -s tests -- "$PACKAGE"
      - name: Install the wheel alone, at its lowest dependencies, and call it
        if: matrix.python == '3.11'
        run: uv run skill-repo smoke "$PACKAGE"

  audit:
    name: Lint and audit
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: pipx install "$UV_REQUIREMENT"
      - run: uv run nox -s lint types audit
