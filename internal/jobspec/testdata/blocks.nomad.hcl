# Every block that usher runs or passes to an engine.
job "blocks" {
  id          = "other-id"
  name        = "All the blocks"
  type        = "batch"
  region      = "global"
  namespace   = "research"
  node_pool   = "gpu"
  priority    = 70
  all_at_once = false
  datacenters = ["eu-*", "us-1"]

  parameterized {
    payload       = "required"
    meta_required = ["input"]
    meta_optional = ["format"]
  }
  constraint {
    attribute = "${attr.kernel.version}"
    version   = ">= 4.1"
  }
  constraint {
    attribute    = "${meta.features}"
    set_contains = "a,b"
  }
  constraint {
    attribute = "${meta.rack}"
    operator  = "is_set"
  }
  affinity {
    attribute = "${node.unique.name}"
    regexp    = "^fast"
    weight    = -20
  }
  spread {
    attribute = "${node.datacenter}"
    weight    = 10
    target "us-1" { percent = 30 }
  }
  reschedule {
    attempts = 4
    interval = "2h"
  }
  vault { role = "shared" }
  ui {
    description = "Everything"
    link {
      label = "Manual"
      url   = "https://example.com"
    }
  }

  group "main" {
    count          = 0
    shutdown_delay = "1s"
    constraint {
      attribute = "${attr.driver.docker.version}"
      semver    = ">= 20.0.0"
    }
    restart {
      attempts         = 2
      interval         = "30m"
      delay            = "10s"
      mode             = "delay"
      render_templates = true
    }
    reschedule {
      delay          = "10s"
      delay_function = "fibonacci"
      max_delay      = "5m"
    }
    disconnect {
      lost_after = "1h"
      replace    = false
      reconcile  = "keep_original"
    }
    ephemeral_disk {
      size   = 500
      sticky = true
    }
    consul { cluster = "default" }
    volume "data" {
      type            = "csi"
      source          = "data"
      access_mode     = "single-node-writer"
      attachment_mode = "file-system"
      mount_options {
        fs_type     = "ext4"
        mount_flags = ["noatime"]
      }
    }
    network {
      mode     = "bridge"
      hostname = "worker"
      port "http" { to = 80 }
      port "admin" { static = 9000 }
      dns { servers = ["10.0.0.1"] }
      cni { args = { a = "b" } }
    }
    service {
      name = "worker"
      port = "http"
      tags = ["a"]
      meta { a = "b" }
      weights { passing = 2 }
      check {
        type     = "http"
        path     = "/"
        interval = "10s"
        timeout  = "2s"
        header { Accept = ["text/plain"] }
        check_restart {
          limit = 3
          grace = "1m"
        }
      }
      connect {
        sidecar_service {
          proxy {
            upstreams {
              destination_name = "db"
              local_bind_port  = 5432
              mesh_gateway { mode = "local" }
            }
            config { protocol = "tcp" }
          }
        }
        sidecar_task {
          resources { cpu = 50 }
        }
      }
    }

    task "prepare" {
      driver = "exec"
      lifecycle {
        hook    = "prestart"
        sidecar = false
      }
      config { command = "true" }
    }

    task "work" {
      driver         = "docker"
      user           = "nobody"
      leader         = true
      kill_timeout   = "20s"
      kill_signal    = "SIGINT"
      shutdown_delay = "2s"
      config { image = "busybox" }
      dispatch_payload { file = "input.json" }
      restart { attempts = 1 }
      logs {
        max_files     = 2
        max_file_size = 5
      }
      resources {
        cpu        = 500
        memory     = 256
        memory_max = 512
        secrets    = 2
        numa { affinity = "prefer" }
        device "nvidia/gpu" {
          count = 2
          constraint {
            attribute = "${device.attr.memory}"
            operator  = ">="
            value     = "2 GiB"
          }
          affinity {
            attribute = "${device.model}"
            value     = "T4"
          }
        }
      }
      artifact {
        source      = "https://example.com/tool.tgz"
        destination = "local/tool"
        mode        = "dir"
        chown       = true
        options { checksum = "md5:0" }
        headers { Accept = "*/*" }
      }
      template {
        destination = "local/env"
        env         = true
        data        = <<-EOT
          INDEX={{ env "NOMAD_ALLOC_INDEX" }}
        EOT
      }
      template {
        source          = "local/tool/config.tpl"
        destination     = "local/config"
        change_mode     = "script"
        perms           = "600"
        uid             = 1
        left_delimiter  = "[["
        right_delimiter = "]]"
        change_script { command = "/bin/reload" }
        wait {
          min = "1s"
          max = "5s"
        }
      }
      volume_mount {
        volume      = "data"
        destination = "/data"
        read_only   = true
      }
      vault {
        role        = "own"
        change_mode = "noop"
      }
      identity { env = true }
      identity {
        name = "other"
        aud  = ["example.com"]
        ttl  = "1h"
      }
      secret "key" {
        provider = "nomad"
        path     = "a/b"
        config { namespace = "default" }
      }
      action "flush" {
        command = "/bin/flush"
        args    = ["-a"]
      }
      schedule {
        cron {
          start    = "0 9 * * * *"
          end      = "0 17"
          timezone = "UTC"
        }
      }
      csi_plugin {
        id             = "disk"
        type           = "node"
        mount_dir      = "/csi"
        health_timeout = "10s"
      }
    }
  }
}
