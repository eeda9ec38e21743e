# What a cluster is asked for. A retry asks for twice as much.


def memory(wildcards, attempt):
    return 4000 * 2 ** (attempt - 1)


def minutes(wildcards, attempt):
    return 120 * 2 ** (attempt - 1)


def gpus(wildcards):
    return study.method(wildcards.method, wildcards.dataset).gpus


# Fits and scores reach a cluster inside a `unit`, unless one is asked for by name; it then has the
# profile's memory and time. They are many, and Snakemake pays for every resource of every job.
SINGLE_JOB = {"gpu": gpus} if any(method.gpus for method in study.resolved) else {}
