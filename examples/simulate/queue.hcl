# A queue to try on the log beside it:
#
#   usher simulate -config examples/simulate/queue.hcl examples/simulate/jobs.csv

queue "default" {
  tenant_by = "meta.team"
  backfill  = "priority"
  half_life = "7d"

  weight "age" {
    weight  = 20
    max_age = "3d"
  }
  weight "usage" { weight = 60 }
  weight "runtime" { weight = 30 }
}
