# Deploy with `prefect deploy --all`, from the folder that holds this file and the spec.
deployments:
  - name: penguins
    entrypoint: foldwise.flows.deployed.run_spec
    parameters:
      spec_path: penguins.toml  # as the worker sees it; an absolute path is safest
    schedules:
      - cron: "0 6 * * MON"
        timezone: Asia/Seoul
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW
    work_pool:
      name: models
      job_variables:
        env:
          DO_NOT_TRACK: "1"
