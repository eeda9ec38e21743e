# tables/ and figures/ are no outputs, since Snakemake would delete them with a user's files inside.
MAIN_TABLES = ["transductive", "sweep", "runtime", "clusteredness", "holdout"]


rule aggregate:
    """Fills tables/. The first output lists what is there."""
    input:
        rerun_if_stale("aggregate"),
        unfinished_units(RESULTS / "units/{dataset}/{method}/{part}.json"),
        datasets=expand(RESULTS / "prepared/{dataset}.dataset", dataset=study.datasets),
        tunings=gather(RESULTS / "tuning/{dataset}/{method}/{part}.json", plan.searches),
        scores=gather(RESULTS / "{kind}/{dataset}/{method}/{part}/{setting}.parquet", plan.runs),
    output:
        RESULTS / "tables.json",
        expand(RESULTS / "tables/{name}.csv", name=MAIN_TABLES),
    log:
        RESULTS / "logs/tables.log",
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        key=key("aggregate"),
    run:
        run_step("aggregate", wildcards)


rule plot:
    """Fills figures/. The first output lists what is there."""
    input:
        rerun_if_stale("plot"),
        tables=RESULTS / "tables.json",
    output:
        RESULTS / "figures.json",
    log:
        RESULTS / "logs/figures.log",
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        key=key("plot"),
    run:
        run_step("plot", wildcards)


rule report:
    """One page that opens offline."""
    input:
        rerun_if_stale("report"),
        for_snakemakes_report(RESULTS / "tables", "{name}.csv", "table"),
        for_snakemakes_report(RESULTS / "figures", "{name}.png", "figure"),
        tables=RESULTS / "tables.json",
        figures=RESULTS / "figures.json",
    output:
        report(RESULTS / "report.html", category="Summary"),
    log:
        RESULTS / "logs/report.log",
    resources:
        mem_mb=memory,
        runtime=minutes,
    params:
        key=key("report"),
    run:
        run_step("report", wildcards)


if workflow.is_main_process:
    without_traceback(
        jobs.protect, [*rules.aggregate.output, *rules.plot.output, *rules.report.output]
    )
