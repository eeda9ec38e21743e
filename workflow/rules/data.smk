rule download:
    """The data folder is not the output, since Snakemake deletes outputs before a rerun."""
    input:
        RERUN,  # it is asked for only when the folder is absent
    output:
        RESULTS / "downloads/{folder}.json",
    log:
        RESULTS / "logs/downloads/{folder}.log",
    localrule: True
    params:
        key=key("download"),
    run:
        run_step("download", wildcards)


rule prepare:
    """Raw files to one dataset file."""
    input:
        raw_data,
        rerun_if_stale("prepare"),
    output:
        RESULTS / "prepared/{dataset}.dataset",
    log:
        RESULTS / "logs/prepared/{dataset}.log",
    cache: True
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        key=key("prepare"),
    run:
        run_step("prepare", wildcards)
