name: bisectbot
description: Find the upstream commit that broke a roll, and post it on the issue
branding: {icon: git-commit, color: orange}

inputs:
  token:
    description: Needs write access to issues and pull requests, and read access to actions and contents
    default: ${{ github.token }}
  config:
    description: The configuration's path, if it is not bisectbot.yml or .github/bisectbot.yml
    default: ""
  time:
    description: When to stop with a partial report. A hosted job is killed after six hours.
    default: 5h30m
  binary:
    description: The path of a bisectbot that is already on the runner. Without it, the action builds one.
    default: ""
  state:
    description: A folder that lasts between runs, on a self-hosted runner. Without it, the state goes to Actions' cache.
    default: ""

outputs:
  status:
    description: explained, inconclusive, stopped, nothing_fails, no_job or error
    value: ${{ steps.bisect.outputs.status }}
  cause:
    description: The first finding's cause, such as upstream_commit
    value: ${{ steps.bisect.outputs.cause }}
  culprit:
    description: The first finding's commit, if it names one
    value: ${{ steps.bisect.outputs.culprit }}
  comment-url:
    description: The address of the bot's comment
    value: ${{ steps.bisect.outputs.comment-url }}
  job:
    description: The job's id, for `bisectbot report`
    value: ${{ steps.bisect.outputs.job }}
  report:
    description: The path of the report as JSON, if a job ran
    value: ${{ steps.bisect.outputs.report }}

runs:
  using: composite
  steps:
    # The default branch, or the branch of a dispatch. The commit under test is fetched elsewhere.
    - uses: actions/checkout@v4
      with:
        persist-credentials: false

    - name: Build bisectbot
      if: inputs.binary == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/dev" build'

    # Ubuntu 24.04 forbids the user namespaces that bubblewrap needs.
    - name: Allow the sandbox
      if: runner.environment == 'github-hosted'
      shell: bash
      run: |
        command -v bwrap >/dev/null || { sudo apt-get update -qq && sudo apt-get install -qq -y bubblewrap; }
        if [ -e /proc/sys/kernel/apparmor_restrict_unprivileged_userns ]; then
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
        fi

    - name: Restore the state
      id: restore
      if: inputs.state == ''
      uses: actions/cache/restore@v4
      with:
        path: |
          ${{ runner.temp }}/bisectbot/state.db*
          ${{ runner.temp }}/bisectbot/blobs
          ${{ runner.temp }}/bisectbot/mirrors
          ${{ runner.temp }}/bisectbot/wheels
        key: bisectbot-${{ runner.os }}-${{ runner.arch }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: bisectbot-${{ runner.os }}-${{ runner.arch }}-

    - name: Bisect
      id: bisect
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        BINARY: ${{ inputs.binary }}
        CONFIG: ${{ inputs.config }}
        STATE: ${{ inputs.state }}
        TIME_LIMIT: ${{ inputs.time }}
      run: |
        report=$RUNNER_TEMP/bisectbot-report.json
        "${BINARY:-$GITHUB_ACTION_PATH/build/bisectbot}" github --time "$TIME_LIMIT" --json "$report" \
          --state "${STATE:-$RUNNER_TEMP/bisectbot}" ${CONFIG:+--config "$CONFIG"} &
        bot=$!
        # A cancelled run signals only this shell, and the bot has its comment to update.
        trap 'kill -TERM "$bot"; wait "$bot"' INT TERM
        code=0
        wait "$bot" || code=$?
        if [ -s "$report" ]; then echo "report=$report" >>"$GITHUB_OUTPUT"; fi
        # A range that is left, and a roll that passes after all, are answers too.
        case $code in 3 | 4) exit 0 ;; *) exit "$code" ;; esac

    - name: Save the state
      if: always() && inputs.state == '' && steps.bisect.outcome != 'skipped' && steps.bisect.outputs.status != 'no_job'
      uses: actions/cache/save@v4
      with:
        path: |
          ${{ runner.temp }}/bisectbot/state.db*
          ${{ runner.temp }}/bisectbot/blobs
          ${{ runner.temp }}/bisectbot/mirrors
          ${{ runner.temp }}/bisectbot/wheels
        key: ${{ steps.restore.outputs.cache-primary-key }}
