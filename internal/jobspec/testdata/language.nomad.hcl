# Variables, locals, functions and dynamic blocks.
variables {
  size   = 2
  colour = "red"
}

variable "stages" {
  description = "CPU by stage"
  type        = map(object({ cpu = number, args = list(string) }))
  default = {
    extract = { cpu = 200, args = ["-a"] }
    load    = { cpu = 400, args = ["-b", 1] }
  }
}

variable "zones" {
  type    = list(string)
  default = ["eu-1", "eu-2"]
  validation {
    condition     = length(var.zones) > 0
    error_message = "Name at least one zone."
  }
}

locals {
  label  = "${local.prefix}-${var.colour}"
  prefix = lower("ETL")
}

job "language" {
  name        = local.label
  type        = "batch"
  datacenters = var.zones
  priority    = var.size > 1 ? 60 : 40

  meta {
    strings  = join("|", [title("ab"), trimspace(" c "), chomp("d\n"), substr("hello", 1, 3), strrev("ab"), replace("a-b", "-", "_"), regex_replace("a1", "[0-9]", "x"), trimprefix("ab", "a"), trimsuffix("ab", "b"), trim("?a?", "?"), indent(2, "a\nb"), format("%03d %s", 7, "x")])
    numbers  = jsonencode([abs(-1), ceil(1.2), floor(1.8), log(8, 2), max(1, 2), min(1, 2), parseint("ff", 16), pow(2, 3), signum(-4), strlen("abc")])
    lists    = jsonencode([chunklist([1, 2, 3], 2), coalesce(null, "a"), coalescelist([], [1]), compact(["", "a"]), concat([1], [2]), contains([1], 1), distinct([1, 1]), element([1, 2], 3), flatten([[1], [2]]), formatlist("%s!", ["a", "b"]), index(["a", "b"], 1), range(3), reverse("ab"), slice([1, 2, 3], 1, 2), sort(["b", "a"]), split(",", "a,b")])
    maps     = jsonencode([keys({ a = 1 }), values({ a = 1 }), lookup({ a = 1 }, "b", 2), merge({ a = 1 }, { b = 2 }), zipmap(["a"], [1]), setunion([1], [2]), setintersection([1, 2], [2]), setproduct(["a"], [1, 2])])
    codecs   = jsonencode([base64encode("a"), base64decode("YQ=="), urlencode("a b"), csvdecode("a\n1"), jsondecode("[1]"), yamldecode("a: 1"), yamlencode({ a = 1 })])
    hashes   = join(" ", [md5("a"), sha1("a"), sha256("a"), sha512("a"), uuidv5("dns", "example.com"), strlen(uuidv4())])
    networks = jsonencode([cidrhost("10.0.0.0/8", 2), cidrnetmask("10.0.0.0/8"), cidrsubnet("10.0.0.0/8", 8, 1), cidrsubnets("10.0.0.0/8", 4, 4)])
    times    = formatdate("YYYY-MM-DD", timeadd("2026-01-31T00:00:00Z", "24h"))
    files    = jsonencode([file("script.sh"), fileexists("none"), fileset(".", "*.sh"), basename("/a/b"), dirname("/a/b")])
    guarded  = jsonencode([try(var.stages.none.cpu, "none"), can(var.zones[9]), convert("3", number)])
    loops    = "%{for i, zone in var.zones}${i}=${zone}%{if i == 0},%{endif}%{endfor} ${jsonencode({ for k, v in var.stages : k => v.cpu })} ${join(",", values(var.stages)[*].cpu)}"
  }

  dynamic "group" {
    for_each = var.stages
    labels   = [group.key]
    content {
      count = var.size
      dynamic "task" {
        for_each = ["a", "b"]
        iterator = part
        labels   = ["${group.key}-${part.value}"]
        content {
          driver = "docker"
          config {
            args = concat(group.value.args, [part.key, "${NOMAD_ALLOC_ID}"])
          }
          resources { cpu = group.value.cpu }
        }
      }
    }
  }
}
