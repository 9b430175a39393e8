job "report" {
  type = "batch"

  parameterized {
    payload       = "required"
    meta_required = ["day"]
  }

  constraint {
    attribute = "${attr.kernel.name}"
    value     = "linux"
  }

  group "shard" {
    count = 2

    network {
      port "debug" {}
    }

    task "main" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "echo ${NOMAD_JOB_ID} ${NOMAD_ALLOC_INDEX} $DAY $(cat local/input) $(test $NOMAD_PORT_debug && echo has-a-port)"]
      }

      dispatch_payload {
        file = "input"
      }

      template {
        data        = "DAY={{ env \"NOMAD_META_day\" | toUpper }}"
        destination = "local/env"
        env         = true
      }
    }
  }
}
