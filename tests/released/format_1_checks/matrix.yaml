current: prod
environments:
  - {name: prod, interpreter: /srv/envs/2.13.0/bin/python}
  - {name: next, interpreter: /srv/envs/2.16.0/bin/python, candidate: true}
code: [src]
jobs:
  - name: pretrain
    run: python train.py {out}
    resume: python train.py {out} {saved}/last.pt
    steps: 6
    timeout: 600
    max_slowdown: 5000%
    max_memory_growth: 500%
    directory: .
explore: {budget: 40, families: [family.py]}
