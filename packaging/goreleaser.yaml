# What "make release" builds. release.sh sets the variables, and writes what is in bin/release/common.
# One commit, one Go release and one GoReleaser always give the same bytes, so no time or mode is left to the machine.
version: 2
project_name: usher
dist: bin/release/out

# For dpkg, builds between tags sort by their age.
snapshot:
  version_template: >-
    {{ .Env.NUMBER }}{{ if .Env.BETWEEN_TAGS }}.{{ .Env.BETWEEN_TAGS }}{{ end }}

builds:
  - &build
    id: linux-amd64
    targets: [linux_amd64_v1]
    skip: '{{ not (contains .Env.PLATFORMS "linux/amd64") }}'
    # The version needs no flag: see internal/lib/version.
    ldflags: [-s -w]
    mod_timestamp: "{{ .Env.SOURCE_DATE_EPOCH }}"
    hooks:
      post: bin/release/notices {{ .Os }} {{ .Arch }} bin/release/{{ .Os }}-{{ .Arch }}/THIRD-PARTY-NOTICES
  - <<: *build
    id: linux-arm64
    targets: [linux_arm64_v8.0]
    skip: '{{ not (contains .Env.PLATFORMS "linux/arm64") }}'
  - <<: *build
    id: darwin-amd64
    targets: [darwin_amd64_v1]
    skip: '{{ not (contains .Env.PLATFORMS "darwin/amd64") }}'
  - <<: *build
    id: darwin-arm64
    targets: [darwin_arm64_v8.0]
    skip: '{{ not (contains .Env.PLATFORMS "darwin/arm64") }}'

archives:
  - &archive
    id: linux
    ids: [linux-amd64, linux-arm64]
    name_template: usher_{{ .Env.NUMBER }}_{{ .Os }}_{{ .Arch }}
    wrap_in_directory: true
    builds_info: &program { owner: root, group: root, mode: 0755, mtime: "{{ .Env.COMMIT_TIME }}" }
    files:
      - &config { src: packaging/usher.hcl, strip_parent: true, info: &plain { <<: *program, mode: 0644 } }
      - &completions { src: bin/release/common/completions/*, dst: completions, info: *plain }
      - &documents { src: bin/release/common/doc/*, strip_parent: true, info: *plain }
      - &notices { src: "bin/release/{{ .Os }}-{{ .Arch }}/THIRD-PARTY-NOTICES", strip_parent: true, info: *plain }
      - { src: examples/systemd/usher.service, strip_parent: true, info: *plain }
  - <<: *archive
    id: darwin
    ids: [darwin-amd64, darwin-arm64]
    files: [*config, *completions, *documents, *notices]

nfpms:
  - formats: [deb]
    file_name_template: usher_{{ .Env.NUMBER }}_{{ .Arch }}
    maintainer: Usher maintainers <maintainers@users.noreply.usher.example>
    homepage: https://github.com/usher/usher
    section: admin
    priority: optional
    description: |-
      highly available batch queue
      usher ranks waiting jobs by base priority plus weighted age, tenant usage and
      expected run time, says why each stands where it does, and runs them on this machine, on
      Nomad or on Hadoop YARN.
    dependencies: [systemd | systemd-standalone-sysusers | systemd-sysusers]
    mtime: "{{ .Env.COMMIT_TIME }}"
    scripts:
      postinstall: packaging/debian/postinst
      preremove: packaging/debian/prerm
      postremove: packaging/debian/postrm
    contents:
      - { dst: /etc/usher/plugins, type: dir, file_info: *program }
      - { dst: /etc/usher/usher.hcl, src: packaging/usher.hcl, type: config, file_info: *plain }
      - { dst: /usr/lib/systemd/system/usher.service, src: examples/systemd/usher.service, file_info: *plain }
      - { dst: /usr/lib/sysusers.d/usher.conf, src: packaging/debian/sysusers, file_info: *plain }
      - { dst: /usr/share/bash-completion/completions/usher, src: bin/release/common/completions/usher.bash, file_info: *plain }
      - { dst: /usr/share/fish/vendor_completions.d/usher.fish, src: bin/release/common/completions/usher.fish, file_info: *plain }
      - { dst: /usr/share/zsh/vendor-completions/_usher, src: bin/release/common/completions/_usher, file_info: *plain }
      - { dst: /usr/share/doc/usher/, src: bin/release/common/doc/*, file_info: *plain }
      - { dst: /usr/share/doc/usher/, src: "bin/release/{{ .Os }}-{{ .Arch }}/THIRD-PARTY-NOTICES", file_info: *plain }

checksum:
  name_template: SHA256SUMS
