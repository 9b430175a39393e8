# Four workers that are placed together or not at all.
#
#   usher job run gang.nomad.hcl

job "train" {
  type = "batch"

  meta {
    usher_gang       = true
    usher_time_limit = "10m"
  }

  group "worker" {
    count = 4

    task "work" {
      driver = "raw_exec"

      config {
        command = "/bin/echo"
        args    = ["worker ${NOMAD_ALLOC_INDEX}"]
      }
    }
  }
}
