# Joins the queue at 02:30 each night, once, also on the nights when clocks change.
#
#   usher job run nightly.nomad.hcl

job "nightly" {
  type = "batch"

  periodic {
    crons            = ["30 2 * * *"]
    time_zone        = "Europe/Paris"
    prohibit_overlap = true
  }

  meta {
    usher_time_limit = "1h"
  }

  task "stamp" {
    driver = "raw_exec"

    config {
      command = "/bin/date"
    }
  }
}
