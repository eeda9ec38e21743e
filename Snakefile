# Prepare, tune, fit, score, aggregate, plot, report. config.yaml documents the keys.

from snakemake.utils import min_version

min_version("9.20")


configfile: f"{workflow.current_basedir}/config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/resources.smk"


wildcard_constraints:
    **plan.constraints(),


onstart:
    start()


rule all:
    input:
        RESULTS / "report.html",
    localrule: True


include: "workflow/rules/data.smk"
include: "workflow/rules/methods.smk"
include: "workflow/rules/results.smk"
include: "workflow/rules/cluster.smk"
