# Four stages each night, as one job. Each is a script in var.dir. If one fails, mend it and run
# "usher job retry pipeline": only what failed runs again, and then the stages that were skipped.
#
#   usher job run -var dir=$PWD pipeline.nomad.hcl

variable "dir" {
  type    = string
  default = "/opt/etl"
}

locals {
  stages = {
    extract   = { after = "", count = 1 }
    transform = { after = "extract", count = 4 }
    load      = { after = "transform", count = 1 }
    report    = { after = "load", count = 1 }
  }
}

job "pipeline" {
  type = "batch"

  periodic {
    crons            = ["30 2 * * *"]
    prohibit_overlap = true
  }

  meta {
    usher_time_limit = "1h"
  }

  dynamic "group" {
    for_each = local.stages
    labels   = [group.key]

    content {
      count = group.value.count

      meta {
        usher_after = group.value.after
      }

      restart { attempts = 0 }
      reschedule { attempts = 0 }

      task "run" {
        driver = "raw_exec"

        config {
          command = "/bin/sh"
          args    = ["${var.dir}/${group.key}.sh"]
        }
      }
    }
  }
}
