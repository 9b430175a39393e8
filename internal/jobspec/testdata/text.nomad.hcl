# Names that wait for the task's start, conversions, and both forms of maps.
job "text" {
  type = "batch"
  meta = { team = "research", "with.dot" = 1 }

  constraint {
    attribute = node.class
    value     = "large"
  }

  task "alone" {
    driver = "raw_exec"
    config {
      command = "/bin/sh"
      args = ["${NOMAD_TASK_DIR}/x", "${ANYTHING}", "$${HOME}", "%%{ not a directive }", <<-EOT
        echo ${NOMAD_ALLOC_INDEX} $${PWD} $PLAIN
          echo "${meta.rack}"
      EOT
      ]
    }
    env {
      N      = 1
      HALF   = 0.5
      YES    = true
      SPACED = "${ attr.kernel.name }, ${meta["a-b"]}, ${attr.unique.network.ip-address}"
      UPPER  = upper(NOMAD_JOB_NAME)
    }
  }

  group "converted" {
    count = "3"
    meta { stage = "two" }

    task "nested" {
      driver = "docker"
      env    = { "A.B" = 2 }
      config {
        image  = "busybox"
        labels = { a = 1, b = { c = 2 } }
        list   = [{ a = 1, z = { y = 1.5 } }]
        none   = null
        empty  = []
        mount {
          target   = "/a"
          readonly = true
          options  = { x = "y" }
          unset    = null
        }
        mount {
          target = "/b"
          volume_options {
            driver_config { name = "nfs" }
          }
        }
        labelled "one" "two" { key = "value" }
      }
    }
  }
}
