job "service" {
  type = "service"

  group "work" {
    count = 0

    task "sleep" {
      driver = "raw_exec"
      config {
        command = "/bin/sleep"
        args    = ["600"]
      }
    }
  }
}
