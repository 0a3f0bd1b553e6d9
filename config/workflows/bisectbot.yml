# Copy this to .github/workflows/bisectbot.yml. Events reach it once it is on the default branch.
name: bisectbot

on:
  workflow_run:
    # The `name:` of each workflow whose file is listed under github.workflows in bisectbot.yml.
    workflows: [Roll PyTorch]
    types: [completed]
  issue_comment:
    types: [created]
  workflow_dispatch:
    inputs:
      command:
        description: What follows /bisect, such as GOOD..BAD or run=URL. Empty takes the latest failed roll.
      issue:
        description: The issue to comment on. Empty writes only this run's summary.

permissions:
  actions: read # or write, for a `workflow` runner
  checks: read # to tell a roll that hung from one that was cancelled
  contents: read
  issues: write
  pull-requests: write

jobs:
  bisect:
    # This only saves runner time. bisectbot itself checks who may do what.
    if: >-
      github.event_name == 'workflow_dispatch' ||
      (github.event_name == 'issue_comment' && contains(github.event.comment.body, '/bisect') &&
       !startsWith(github.event.comment.body, '<!-- bisectbot')) ||
      (github.event_name == 'workflow_run' &&
       github.event.workflow_run.head_repository.id == github.event.repository.id)
    # Use the runner, and the container if there is one, that the roll itself runs on.
    runs-on: ubuntu-latest
    # The most that a hosted runner allows. On a self-hosted one, raise it along with the action's `time`.
    timeout-minutes: 360
    # A branch's rolls take turns. Comments never wait, so that `/bisect cancel` gets through and
    # nobody's comment can displace a waiting job.
    concurrency:
      group: bisectbot-${{ github.event.workflow_run.workflow_id }}-${{ github.event.workflow_run.head_branch || github.run_id }}
    steps:
      # Install the toolchain that build.run and test.run need before this step.
      # Name the repository that holds your copy of bisectbot, and a tag or commit of it.
      # A release's tag starts in seconds. Any other is built from source on each run.
      - uses: your-org/bisectbot@main
        with:
          binary: ${{ vars.BISECTBOT_BINARY }} # optional: one that is installed on the runner
          state: ${{ vars.BISECTBOT_STATE }} # optional: a lasting folder on a self-hosted runner
