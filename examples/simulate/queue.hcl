# A queue to try on the log beside it:
#
#   usher simulate -config examples/simulate/queue.hcl examples/simulate/jobs.csv

queue "default" {
  tenant_by     = "meta.team"
  overdue_after = "24h"

  weight "age" {
    weight  = 10
    max_age = "24h"
  }
  weight "usage" { weight = 10 }
  weight "time_limit" {
    weight    = 10
    max_limit = "4h"
  }
}
