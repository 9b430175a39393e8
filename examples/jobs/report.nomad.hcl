# Starts once the whole sweep has succeeded, and never if it fails. Submit the sweep first.
#
#   usher job run report.nomad.hcl
#   usher job explain report

job "report" {
  type = "batch"

  meta {
    usher_after = "sweep"
  }

  task "summarize" {
    driver = "raw_exec"

    config {
      command = "/bin/echo"
      args    = ["The sweep is done."]
    }
  }
}
