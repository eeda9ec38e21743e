MAIN_TABLES = ["transductive", "sweep", "runtime", "clusteredness", "holdout"]


rule aggregate:
    """Fills tables/. The first output lists what is there."""
    input:
        study.inputs("aggregate"),
    output:
        RESULTS + "/tables.json",
        expand(RESULTS + "/tables/{name}.csv", name=MAIN_TABLES),
    log:
        RESULTS + "/logs/tables.log",
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        key=study.key("aggregate"),
    run:
        run_step(study.run, rule, wildcards)


rule plot:
    """Fills figures/. The output lists what is there."""
    input:
        study.inputs("plot"),
    output:
        RESULTS + "/figures.json",
    log:
        RESULTS + "/logs/figures.log",
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        key=study.key("plot"),
    run:
        run_step(study.run, rule, wildcards)


rule report:
    """One page that opens offline."""
    input:
        study.inputs("report"),
    output:
        RESULTS + "/report.html",
    log:
        RESULTS + "/logs/report.log",
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        key=study.key("report"),
    run:
        run_step(study.run, rule, wildcards)
