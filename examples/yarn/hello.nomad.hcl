# Three containers that say where they run.
job "hello" {
  type = "batch"

  group "greet" {
    count = 3

    task "greet" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "echo \"Hello from task $NOMAD_ALLOC_INDEX in $CONTAINER_ID\""]
      }

      resources {
        cpu    = 1000
        memory = 256
      }

      # Only yarnsim reads this, since it runs no process.
      meta {
        usher_sim_duration = "5s"
      }
    }
  }
}
