# Three departments share one cluster, 1 to 2 to 5. A job names its own with
# meta { team = "research" }, or with "usher run -tenant research".
#
#   usher queue apply examples/three-departments.hcl

queue "default" {
  tenant_by     = "meta.team"
  fold_unlisted = true # any other name counts as "shared", so inventing one gains nothing

  # Base priority orders a department's own jobs. The usage weight is far
  # above them, so that no priority buys more than the department's share.
  max_priority = 60

  default_time_limit = "4h"

  weight "usage" { weight = 1000 }
  weight "age" {
    weight  = 10
    max_age = "24h"
  }
  weight "runtime" { weight = 10 }

  tenant "marketing" { shares = 1 }
  tenant "finance" { shares = 2 }
  tenant "research" { shares = 5 }
}
