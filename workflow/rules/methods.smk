rule tune:
    """One Optuna search on the rows outside a fold."""
    input:
        study.inputs("tune"),
    output:
        RESULTS + "/tuning/{dataset}/{method}/{part}.json",
    log:
        RESULTS + "/logs/tuning/{dataset}/{method}/{part}.log",
    cache: True
    priority: 1
    resources:
        mem_mb=memory,
        runtime=minutes,
        gpu=study.gpus,
    params:
        key=study.key("tune"),
    run:
        run_step(study.run, rule, wildcards)


rule fit:
    """One model, or one for each asset of the fold."""
    input:
        study.inputs("fit"),
    output:
        RESULTS + "/models/" + RUN + ".model",
    log:
        RESULTS + "/logs/models/" + RUN + ".log",
    cache: True
    resources:
        **SINGLE_JOB,
    params:
        key=study.key("fit"),
    run:
        run_step(study.run, rule, wildcards)


rule score:
    """The held-out rows' scores."""
    input:
        study.inputs("score"),
    output:
        RESULTS + "/{kind}/" + RUN + ".parquet",
    log:
        RESULTS + "/logs/{kind}/" + RUN + ".log",
    cache: True
    resources:
        **SINGLE_JOB,
    params:
        key=study.key("score"),
    run:
        run_step(study.run, rule, wildcards)
