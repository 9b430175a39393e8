job "yearly" {
  type = "batch"

  periodic {
    crons     = ["0 3 1 7 * 2090"]
    time_zone = "Europe/Paris"
  }

  group "work" {
    task "true" {
      driver = "raw_exec"
      config { command = "/bin/true" }
    }
  }
}
