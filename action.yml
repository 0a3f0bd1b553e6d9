name: bisectbot
description: Find the upstream commit that broke a roll, and post it on the issue
branding: {icon: git-commit, color: orange}

inputs:
  token:
    description: Needs write access to issues and pull requests, and read access to actions, checks and contents
    default: ${{ github.token }}
  config:
    description: The configuration's path, if it is not bisectbot.yml or .github/bisectbot.yml
    default: ""
  time:
    description: When to stop with a partial report. The bot also stops shortly before its job's timeout-minutes.
    default: 5h30m
  binary:
    description: The path of a bisectbot that is already on the runner. Without it, the action fetches its release or builds one.
    default: ""
  state:
    description: A folder that lasts between runs, on a self-hosted runner. Without it, the state is uploaded as an artifact.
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
    - name: Set up bisectbot
      id: setup
      shell: bash
      env:
        BINARY: ${{ inputs.binary }}
        STATE: ${{ inputs.state }}
      run: '"$GITHUB_ACTION_PATH/tools/set_up_action.sh"'

    # The default branch, or the branch of a dispatch. The commit under test is fetched elsewhere.
    # A checkout empties its folder, and earlier steps may have put a toolchain in the workspace.
    - uses: actions/checkout@v4
      with:
        path: .bisectbot
        persist-credentials: false

    - name: Bisect
      id: bisect
      shell: bash
      working-directory: .bisectbot
      env:
        GH_TOKEN: ${{ inputs.token }}
        PROGRAM: ${{ steps.setup.outputs.program }}
        CONFIG: ${{ inputs.config }}
        STATE: ${{ steps.setup.outputs.state }}
        ARTIFACT: ${{ inputs.state == '' && format('bisectbot-state-{0}-{1}', runner.os, runner.arch) || '' }}
        TIME_LIMIT: ${{ inputs.time }}
      run: |
        report=$RUNNER_TEMP/bisectbot-report.json logs=$(mktemp -d "$RUNNER_TEMP/bisectbot-logs.XXXXXX")
        "$PROGRAM" github --time "$TIME_LIMIT" --json "$report" --state "$STATE" --logs "$logs" \
          ${CONFIG:+--config "$CONFIG"} ${ARTIFACT:+--state-artifact "$ARTIFACT"} &
        bot=$!
        # A cancelled run signals only this shell, and the bot has its comment to update.
        trap 'kill -TERM "$bot"; wait "$bot"' INT TERM
        code=0
        wait "$bot" || code=$?
        if [ -s "$report" ]; then echo "report=$report" >>"$GITHUB_OUTPUT"; fi
        if [ -n "$(ls -A "$logs")" ]; then echo "logs=$logs" >>"$GITHUB_OUTPUT"; fi
        # A range that is left, and a roll that passes after all, are answers too.
        case $code in 3 | 4) exit 0 ;; *) exit "$code" ;; esac

    - name: Upload the deciding trials' logs
      if: always() && steps.bisect.outputs.logs != ''
      continue-on-error: true
      uses: actions/upload-artifact@v4
      with:
        name: bisectbot-logs-${{ runner.os }}-${{ runner.arch }}
        path: ${{ steps.bisect.outputs.logs }}
        overwrite: true

    # Actions' cache will not do: a run that a comment starts may only read it.
    - name: Pack the state
      id: pack
      if: always() && inputs.state == '' && steps.bisect.outcome != 'skipped'
      continue-on-error: true
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }} # so that no file that holds it is uploaded
        PROGRAM: ${{ steps.setup.outputs.program }}
        STATE: ${{ steps.setup.outputs.state }}
      run: |
        "$PROGRAM" pack-state --state "$STATE"
        if [ -e "$STATE/state.db" ]; then echo "packed=true" >>"$GITHUB_OUTPUT"; fi

    - name: Save the state
      id: save
      if: always() && steps.pack.outputs.packed == 'true'
      continue-on-error: true
      uses: actions/upload-artifact@v4
      with:
        name: bisectbot-state-${{ runner.os }}-${{ runner.arch }}
        path: ${{ steps.setup.outputs.state }}
        overwrite: true
        retention-days: 14

    - name: Say that nothing was saved
      if: >-
        always() && inputs.state == '' && steps.save.outputs.artifact-id == '' &&
        steps.bisect.outputs.comment-url != '' && steps.bisect.outputs.status != 'no_job'
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        PROGRAM: ${{ steps.setup.outputs.program }}
        COMMENT: ${{ steps.bisect.outputs.comment-url }}
      run: '"$PROGRAM" report-unsaved "$COMMENT" "$GITHUB_RUN_ID"'
