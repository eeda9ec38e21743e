rule download:
    """The data folder is not the output, since Snakemake deletes outputs before a rerun."""
    input:
        study.inputs("download"),
    output:
        RESULTS + "/downloads/{folder}.json",
    log:
        RESULTS + "/logs/downloads/{folder}.log",
    localrule: True
    params:
        key=study.key("download"),
    run:
        run_step(study.run, rule, wildcards)


rule prepare:
    """Raw files to one dataset file."""
    input:
        study.inputs("prepare"),
    output:
        RESULTS + "/prepared/{dataset}.dataset",
    log:
        RESULTS + "/logs/prepared/{dataset}.log",
    cache: True
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        key=study.key("prepare"),
    run:
        run_step(study.run, rule, wildcards)
