rule unit:
    """On a cluster, one submission runs all that is left of a dataset, method and fold."""
    input:
        study.unit_inputs,
    output:
        RESULTS + "/units/{dataset}/{method}/{part}.json",
    resources:
        mem_mb=memory,
        runtime=minutes,
        gpu=study.gpus,
    run:
        run_step(study.run_unit, wildcards)
