# What a cluster is asked for. A retry asks for twice as much.


def memory(wildcards, attempt):
    return 4000 * 2 ** (attempt - 1)


def minutes(wildcards, attempt):
    return 120 * 2 ** (attempt - 1)
