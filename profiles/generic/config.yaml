# snakemake all --profile profiles/generic --configfile my-study.yaml
executor: cluster-generic
jobs: 200
retries: 2 # each retry asks for twice the memory and time
latency-wait: 60
keep-going: true
default-resources: {mem_mb: 4000 * attempt, runtime: 120 * attempt, gpu: 0}

# PBS Pro
cluster-generic-submit-cmd: >-
  qsub -N {rule} -j oe -l walltime=$(({resources.runtime} * 60))
  -l select=1:ncpus=1:mem={resources.mem_mb}mb$([ {resources.gpu} = 0 ] || echo :ngpus={resources.gpu})

# SGE, in place of the above. The name of the GPU resource differs by site.
# cluster-generic-submit-cmd: >-
#   qsub -terse -cwd -V -j y -N {rule}
#   -l h_rt=$(({resources.runtime} * 60)),h_vmem={resources.mem_mb}M$([ {resources.gpu} = 0 ] || echo ,gpu={resources.gpu})

# For both. A job that has left the queue has ended, and Snakemake then fails it if its output is
# missing: so this needs no accounting. While qstat itself fails, jobs count as running.
cluster-generic-status-cmd: >-
  sh -c 'queue=$(qstat -u "$(id -un)") || { echo running; exit; };
  case $(echo "$queue" | grep -E "^ *${0%%.*}[. ]") in
  "") echo success;; *" Eqw "*) echo failed;; *) echo running;; esac'
max-status-checks-per-second: 2
cluster-generic-cancel-cmd: qdel
