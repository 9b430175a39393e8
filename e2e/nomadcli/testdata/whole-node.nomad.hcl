variable "count" { default = 1 }

job "whole-node" {
  type     = "batch"
  priority = 60

  group "work" {
    count = var.count

    task "sleep" {
      driver = "raw_exec"
      config {
        command = "/bin/sh"
        args    = ["-c", "while :; do echo tick; sleep 0.2; done"]
      }
      resources {
        cpu    = 1000
        memory = 64
      }
    }
  }
}
