# A release on a team's own Prefect server and workers. See docs/serving.md.
#
#   export HIDEFLOW_POLICY=/srv/hideflow/census.toml HIDEFLOW_WORKSPACE=/var/lib/hideflow/workspace
#   prefect work-pool create hideflow --type process
#   prefect deploy --prefect-file deployments/prefect.yaml --all
#   prefect worker start --pool hideflow

name: hideflow
pull: []  # The flow comes from the hideflow package that is installed beside the worker.

deployments:
  - name: release
    entrypoint: hideflow.flows.unattended.worker_flow
    # Absolute paths on the worker. Every run of a table must use the same workspace: it holds
    # the key and the history that keep a record from being drawn twice.
    parameters:
      policy_file: "{{ $HIDEFLOW_POLICY }}"
      workspace_folder: "{{ $HIDEFLOW_WORKSPACE }}"
    schedules:
      - cron: "0 6 * * MON"
        timezone: UTC
    triggers:
      - type: event
        expect: [hideflow.source.updated]
    concurrency_limit: 1
    work_pool:
      name: hideflow
