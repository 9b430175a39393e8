variable "script" {
  default = "echo one; echo two; echo oops >&2"
}

job "script" {
  type = "batch"
  meta { team = "a" }

  group "work" {
    restart { attempts = 0 }
    reschedule { attempts = 0 }

    task "sh" {
      driver = "raw_exec"
      config {
        command = "/bin/sh"
        args    = ["-c", var.script]
      }
      resources {
        cpu    = 100
        memory = 64
      }
    }
  }
}
