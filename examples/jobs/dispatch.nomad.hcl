# Register it once, then dispatch it for each piece of work. Five run at a time.
#
#   usher job run dispatch.nomad.hcl
#   usher job dispatch -meta unit=-l count-words notes.txt

job "count-words" {
  type = "batch"

  parameterized {
    payload       = "required"
    meta_optional = ["unit"]
  }

  meta {
    unit              = "-w"
    usher_max_running = 5
  }

  task "count" {
    driver = "raw_exec"

    dispatch_payload {
      file = "input.txt"
    }

    config {
      command = "wc"
      args    = ["${NOMAD_META_unit}", "${NOMAD_TASK_DIR}/input.txt"]
    }
  }
}
