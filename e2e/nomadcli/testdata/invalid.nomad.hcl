job "invalid" {
  type     = "batch"
  priority = 1000

  group "work" {
    task "true" {
      driver = "raw_exec"
      config { command = "/bin/true" }
    }
  }
}
