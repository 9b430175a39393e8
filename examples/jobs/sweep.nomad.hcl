# Many copies of one task, each of which knows its index. The job is ranked
# afresh for each copy, so other tenants' jobs get their turns in between.
#
#   usher job run -var trials=100 sweep.nomad.hcl

variable "trials" {
  type    = number
  default = 10
}

job "sweep" {
  type = "batch"

  meta {
    team             = "research" # The tenant, where the queue has tenant_by = "meta.team".
    usher_time_limit = "5m"       # A short limit lets the job be backfilled.
  }

  group "trial" {
    count = var.trials

    # A trial that fails is tried once more.
    restart { attempts = 1 }
    reschedule { attempts = 0 }

    task "run" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "echo trial $NOMAD_ALLOC_INDEX of ${var.trials}"]
      }

      resources {
        cpu    = 200
        memory = 64
      }
    }
  }
}
