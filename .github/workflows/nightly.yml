# One job for each environment, and a last one that merges them. See docs/nightly.md.
name: nightly

on:
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Each night starts from the one before.
concurrency: nightly

env:
  GROUP: nightly # Of matrix.yaml.
  STATE: |
    .repro/nightly
    .repro/history

jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    outputs:
      environments: ${{ steps.list.outputs.environments }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install .
      - id: list
        run: |
          environments=$(repro nightly --group "$GROUP" --list)
          echo "environments=$environments" >> "$GITHUB_OUTPUT"

  run:
    needs: plan
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        environment: ${{ fromJSON(needs.plan.outputs.environments) }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install .
      - uses: actions/cache/restore@v5
        with:
          path: ${{ env.STATE }}
          key: nightly-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nightly-
      - name: Run the repros
        env:
          ENVIRONMENT: ${{ matrix.environment }}
        # 1 and 3 are answers, and the last job judges them.
        run: |
          status=0
          repro nightly --env "$ENVIRONMENT" --shard 1/1 || status=$?
          case $status in 0 | 1 | 3) ;; *) exit "$status" ;; esac
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: part-${{ matrix.environment }}
          path: .repro/runs
          include-hidden-files: true
          overwrite: true
          retention-days: 7

  report:
    needs: run
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install .
      - uses: actions/cache/restore@v5
        with:
          path: ${{ env.STATE }}
          key: nightly-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nightly-
      - uses: actions/download-artifact@v7
        with:
          pattern: part-*
          path: parts
      - name: Merge
        id: merge
        run: |
          status=0
          repro merge parts --group "$GROUP" --record --strict || status=$?
          echo "status=$status" >> "$GITHUB_OUTPUT"
          case $status in 0 | 1 | 3) ;; *)
            echo "No results tonight: see the log of the step Merge." >> "$GITHUB_STEP_SUMMARY"
            exit "$status" ;;
          esac
      - name: Publish the summary
        run: repro report --html report.html --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        with:
          name: report
          path: report.html
          overwrite: true
      # Only now, so that news which could not be published is found again tomorrow.
      - uses: actions/cache/save@v5
        with:
          path: ${{ env.STATE }}
          key: nightly-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Fail on news
        env:
          STATUS: ${{ steps.merge.outputs.status }}
        run: exit "$STATUS"
