rule unit:
    """On a cluster, one submission runs all that is left of a dataset, method and fold."""
    input:
        RERUN,  # it is asked for only when something is left
        data=RESULTS / "prepared/{dataset}.dataset",
    output:
        RESULTS / "units/{dataset}/{method}/{part}.json",
    log:
        RESULTS / "logs/units/{dataset}/{method}/{part}.log",
    resources:
        mem_mb=memory,
        runtime=minutes,
        gpu=gpus,
    run:
        without_traceback(jobs.run_unit, dict(wildcards))
