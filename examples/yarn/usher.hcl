# One server that queues jobs for a YARN cluster.
data_dir = "/var/lib/usher"

queue "default" {
  tenant_by = "meta.team"
  backfill  = "priority"
  half_life = "7d"

  allocator "yarn" {
    # Leave resource_managers out to read the cluster from HADOOP_CONF_DIR.
    resource_managers = ["rm1.example.com", "rm2.example.com"]
    queue             = "batch"
    user              = "usher"
    minimum_memory    = 1024 # the cluster's yarn.scheduler.minimum-allocation-mb
  }

  weight "age" {
    weight  = 20
    max_age = "3d"
  }
  weight "usage" { weight = 60 }
  weight "runtime" { weight = 30 }
}
