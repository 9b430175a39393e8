job "sweep" {
  type = "batch"

  parameterized {
    payload       = "required"
    meta_required = ["rate"]
  }

  group "work" {
    task "show" {
      driver = "raw_exec"
      dispatch_payload { file = "input" }
      config {
        command = "/bin/sh"
        args    = ["-c", "echo rate ${NOMAD_META_rate}; cat ${NOMAD_TASK_DIR}/input"]
      }
    }
  }
}
