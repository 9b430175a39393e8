# Two departments share one cluster, 3 to 1, and one of them has two teams. A job
# names only its own team: meta { team = "vision" }, or "usher run -tenant vision".
#
#   usher queue apply examples/departments.hcl

queue "default" {
  tenant_by     = "meta.team"
  fold_unlisted = true           # any other name counts as "shared", so inventing one gains nothing
  time_zone     = "Europe/Paris" # where the days of budgets and reports begin

  # A budget reckons with time limits, so every job needs one.
  default_time_limit = "4h"
  max_priority       = 60

  weight "usage" { weight = 1000 }
  weight "age" { weight = 10 }

  tenant "ml" {
    shares = 3
    quota { gpu = 16 }
    budget {
      period    = "month"
      gpu_hours = 5000
    }

    tenant "vision" { shares = 2 }
    tenant "speech" {
      quota { gpu = 4 }
    }
  }

  tenant "biology" {
    quota {
      cores  = 256
      memory = "1T"
    }
    budget {
      period     = "quarter"
      core_hours = 200000
    }
  }

  tenant "shared" {
    shares = 0.1
    quota { gpu = 0 }
  }
}
