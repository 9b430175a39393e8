# A Snakemake profile that runs each job through usher:
#
#   pip install snakemake snakemake-executor-plugin-cluster-generic
#   snakemake --profile profile

executor: cluster-generic
cluster-generic-submit-cmd: >-
  usher submit -detach -name {name:q} -out 'logs/usher/%j.out'
  -cores {threads} -memory {resources.mem_mb} -gpus {resources.gpu} -time-limit {resources.runtime}m
cluster-generic-status-cmd: usher job check
cluster-generic-cancel-cmd: cancel.sh

jobs: 500
seconds-between-status-checks: 2

# For rules that do not say. The runtime is in minutes, and usher enforces it.
default-resources:
  mem_mb: 1000
  runtime: 60
  gpu: 0
