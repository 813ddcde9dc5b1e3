<?xml version="1.0" encoding="utf-8"?>
<testsuites name="repro" tests="7" failures="1" errors="0">
  <testsuite name="next" tests="2" failures="0" errors="0" skipped="1">
    <properties>
      <property name="team/checkpoint[next].outcome" value="passes" />
      <property name="team/checkpoint[next].verdict" value="unaffected" />
      <property name="team/checkpoint[next].change" value="same" />
      <property name="team/checkpoint[next].torch" value="2.16.0+cu132" />
      <property name="team/checkpoint[next].platform" value="linux-x86_64-cpu" />
      <property name="team/tracing[next].outcome" value="reproduces" />
      <property name="team/tracing[next].verdict" value="regressed" />
      <property name="team/tracing[next].change" value="same" />
      <property name="team/tracing[next].torch" value="2.16.0+cu132" />
      <property name="team/tracing[next].platform" value="linux-x86_64-cpu" />
    </properties>
    <testcase classname="next" name="team/checkpoint[next]" />
    <testcase classname="next" name="team/tracing[next]">
      <skipped type="pytest.xfail" message="regressed: rank 0 raised AttributeError: module 'torch.jit' has no attribute 'trace'">first to fail, at tracing.py:10</skipped>
    </testcase>
  </testsuite>
  <testsuite name="next-to-prod" tests="1" failures="0" errors="0" skipped="0">
    <properties>
      <property name="team/checkpoint[next-to-prod].outcome" value="passes" />
      <property name="team/checkpoint[next-to-prod].verdict" value="unaffected" />
      <property name="team/checkpoint[next-to-prod].change" value="same" />
      <property name="team/checkpoint[next-to-prod].torch" value="2.13.0+cu130" />
      <property name="team/checkpoint[next-to-prod].platform" value="linux-x86_64-cpu" />
    </properties>
    <testcase classname="next-to-prod" name="team/checkpoint[next-to-prod]" />
  </testsuite>
  <testsuite name="prod" tests="2" failures="0" errors="0" skipped="0">
    <properties>
      <property name="team/checkpoint[prod].outcome" value="passes" />
      <property name="team/checkpoint[prod].verdict" value="unaffected" />
      <property name="team/checkpoint[prod].change" value="same" />
      <property name="team/checkpoint[prod].torch" value="2.13.0+cu130" />
      <property name="team/checkpoint[prod].platform" value="linux-x86_64-cpu" />
      <property name="team/tracing[prod].outcome" value="passes" />
      <property name="team/tracing[prod].verdict" value="unaffected" />
      <property name="team/tracing[prod].change" value="same" />
      <property name="team/tracing[prod].torch" value="2.13.0+cu130" />
      <property name="team/tracing[prod].platform" value="linux-x86_64-cpu" />
    </properties>
    <testcase classname="prod" name="team/checkpoint[prod]" />
    <testcase classname="prod" name="team/tracing[prod]" />
  </testsuite>
  <testsuite name="prod-to-next" tests="1" failures="0" errors="0" skipped="0">
    <properties>
      <property name="team/checkpoint[prod-to-next].outcome" value="passes" />
      <property name="team/checkpoint[prod-to-next].verdict" value="unaffected" />
      <property name="team/checkpoint[prod-to-next].change" value="same" />
      <property name="team/checkpoint[prod-to-next].torch" value="2.16.0+cu132" />
      <property name="team/checkpoint[prod-to-next].platform" value="linux-x86_64-cpu" />
    </properties>
    <testcase classname="prod-to-next" name="team/checkpoint[prod-to-next]" />
  </testsuite>
  <testsuite name="jobs" tests="1" failures="1" errors="0" skipped="0">
    <testcase classname="jobs" name="pretrain[next]">
      <failure type="diverges" message="pretrain diverges at step 1 (gradients)">Diverges: at step 1 the gradients differ in scale: by about 100%, where noise explains 5e-6
the loss at step 6 is 0.042368736 on prod, 0.042368744 on next
Checkpoints: next resumes a checkpoint of prod
Checkpoints: prod resumes a checkpoint of next
Cost, with its spread
step time: 1.21 ms (1.09 to 1.27) on prod, 1.38 ms (1.24 to 1.42) on next: +14%, within the limit of 5000%
peak host memory: 676 MB (675 to 677) on prod, 711 MB on next: +5%, within the limit of 500%
May touch autograd/clamp_bound_gradient: A parameter that sits on a bound of clamp gets no gradient
at train.py:16
if a value that needs a gradient lies exactly on a bound, such as a parameter that starts there or is clipped to it
remedy: Write the bounds with torch.where, which keeps the gradient at a tie
May touch 1 more break, which --json lists</failure>
    </testcase>
  </testsuite>
</testsuites>
