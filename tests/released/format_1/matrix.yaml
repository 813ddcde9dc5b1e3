current: prod
environments:
  - {name: prod, interpreter: /srv/envs/2.6.0/bin/python, groups: [default, nightly]}
  - {name: next, interpreter: /srv/envs/2.13.0/bin/python, groups: [default, nightly], candidate: true}
  - {torch: 2.10, python: "3.11", packages: [numpy], groups: all}
  - {name: nightly, torch: latest, index: "https://example.org/whl", prerelease: true, torch_backend: cpu}
accept:
  - {repro: team/old_export, torch: "<2.17", reason: we are moving off it}
slurm: {partition: gpu, gpus: 1, cpus: 4, time: "1:30:00", wait: 60, shards: 2, options: {mem: 16G}}
