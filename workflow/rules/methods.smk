rule tune:
    """One Optuna search on the rows outside a fold."""
    input:
        rerun_if_stale("tune"),
        data=RESULTS / "prepared/{dataset}.dataset",
    output:
        RESULTS / "tuning/{dataset}/{method}/{part}.json",
    log:
        RESULTS / "logs/tuning/{dataset}/{method}/{part}.log",
    cache: True
    priority: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
        gpu=gpus,
    params:
        key=key("tune"),
    run:
        run_step("tune", wildcards)


rule fit:
    """One model, or one for each asset of the fold."""
    input:
        rerun_if_stale("fit"),
        data=RESULTS / "prepared/{dataset}.dataset",
        tuning=branch(is_tuned, RESULTS / "tuning/{dataset}/{method}/{part}.json"),
    output:
        RESULTS / "models/{dataset}/{method}/{part}/{setting}.model",
    log:
        RESULTS / "logs/models/{dataset}/{method}/{part}/{setting}.log",
    cache: True
    resources:
        **SINGLE_JOB,
    params:
        key=key("fit"),
    run:
        run_step("fit", wildcards)


rule score:
    """The held-out rows' scores."""
    input:
        rerun_if_stale("score"),
        data=RESULTS / "prepared/{dataset}.dataset",
        model=RESULTS / "models/{dataset}/{method}/{part}/{setting}.model",
    output:
        RESULTS / "{kind}/{dataset}/{method}/{part}/{setting}.parquet",
    log:
        RESULTS / "logs/{kind}/{dataset}/{method}/{part}/{setting}.log",
    cache: True
    resources:
        **SINGLE_JOB,
    params:
        key=key("score"),
    run:
        run_step("score", wildcards)
