job "container" {
  type = "batch"

  task "main" {
    driver = "docker"

    config {
      image = "busybox"

      mount {
        type   = "tmpfs"
        target = "/scratch"
      }
    }
  }
}
