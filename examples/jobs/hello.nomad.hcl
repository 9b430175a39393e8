# The smallest useful job.
#
#   usher job run hello.nomad.hcl
#   usher job logs hello

job "hello" {
  type = "batch"

  task "greet" {
    driver = "raw_exec"

    config {
      command = "/bin/echo"
      args    = ["Hello from ${NOMAD_JOB_NAME}"]
    }

    resources {
      cpu    = 100 # MHz
      memory = 64  # MB
    }
  }
}
