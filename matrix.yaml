# The environments that `nox -s repro` runs. See docs/reference.md.

current: "2.13.0" # The torch that your team runs today.

# The last patch of each minor release. `nox -s repro` runs the group `default`, and
# `nox -s nightly` the group `nightly`.
environments:
  - {torch: "2.0.1", python: "3.11", groups: [all]}
  - {torch: "2.1.2", python: "3.11", groups: [all]}
  - {torch: "2.2.2", python: "3.11", groups: [all]}
  - {torch: "2.3.1", python: "3.11", groups: [all]}
  - {torch: "2.4.1", python: "3.11", groups: [all]}
  - {torch: "2.5.1", python: "3.11", groups: [all]}
  - {torch: "2.6.0", python: "3.11", groups: [default, all]}
  - {torch: "2.7.1", python: "3.11", groups: [all]}
  - {torch: "2.8.0", python: "3.11", groups: [all]}
  - {torch: "2.9.1", python: "3.11", groups: [all]}
  - {torch: "2.10.0", python: "3.11", groups: [all]}
  - {torch: "2.11.0", python: "3.11", groups: [all]}
  - {torch: "2.12.1", python: "3.11", groups: [all]}
  - {torch: "2.13.0", python: "3.11", groups: [default, all, nightly]}
  - {torch: "2.14.1", python: "3.11", groups: [all]}
  - {torch: "2.15.0", python: "3.11", groups: [all]}
  - {torch: "2.16.0", python: "3.11", groups: [default, all]}
  - {name: latest, torch: latest, python: "3.11", groups: [nightly]}
