job "report" {
  type = "batch"

  parameterized {
    payload       = "required"
    meta_required = ["day"]
  }

  constraint {
    attribute = "${meta.topology.kubernetes.io.zone}"
    value     = "west"
  }

  group "report" {
    task "prepare" {
      driver = "docker"
      lifecycle { hook = "prestart" }
      config {
        image      = "busybox"
        entrypoint = ["sh", "-c"]
        args       = ["echo prepared > ${NOMAD_ALLOC_DIR}/state"]
      }
    }

    task "Write Report" {
      driver = "docker"
      user   = "1000"
      leader = true
      config {
        image   = "busybox"
        command = "sh"
        args = [
          "-c", "echo $(cat /alloc/state) $(cat local/rows) $(cat /etc/report.conf) $0 $FROM_FILE $SITE $(id -u) $(ls /var/run/secrets 2>/dev/null || echo no-token)",
          "${PASSWORD}",
        ]
        volumes = ["local/report.conf:/etc/report.conf"]
      }
      env { PASSWORD = "env-hunter2" }
      dispatch_payload { file = "rows" }
      template {
        destination = "local/report.conf"
        data        = "day={{ env \"NOMAD_META_day\" }}"
      }
      template {
        destination = "secrets/env"
        data        = "FROM_FILE=file-hunter2"
        env         = true
      }
      resources {
        cpu        = 250
        memory     = 64
        memory_max = 128
      }
    }

    # It ends when the leader does.
    task "watch" {
      driver       = "docker"
      kill_timeout = "1s"
      config {
        image   = "busybox"
        command = "sh"
        args    = ["-c", "trap exit TERM; sleep 600 & wait"]
      }
    }
  }
}
