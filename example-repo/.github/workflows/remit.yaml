# For GitHub Actions and Gitea Actions. Set the repository variable REMIT_SOURCE to
# what pip should install: a git+https URL of Remit at the commit that you run.
name: remit
on: pull_request
permissions:
  contents: read
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - uses: actions/setup-python@v5
        with: {python-version: "3.13"}
      - run: pip install "${REMIT_SOURCE:?set the repository variable REMIT_SOURCE}"
        env: {REMIT_SOURCE: "${{ vars.REMIT_SOURCE }}"}
      - run: remit validate
      - run: remit plan "$BASE" HEAD --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
        shell: bash
        env: {BASE: "${{ github.event.pull_request.base.sha }}"}
