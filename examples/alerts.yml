# Prometheus rules for `skctl serve`. Name this file under `rule_files`, and tune the thresholds.
groups:
  - name: agent-skills
    rules:
      - alert: SkillFailing
        expr: >
          sum by (skill, version) (rate(skill_calls_total{kind=~"unavailable|timeout|crashed|internal|invalid_output"}[5m]))
          / sum by (skill, version) (rate(skill_calls_total[5m])) > 0.05
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Over 5% of calls to {{ $labels.skill }} {{ $labels.version }} fail."
      - alert: SkillSlow
        expr: histogram_quantile(0.95, sum by (skill, le) (rate(skill_call_duration_seconds_bucket[5m]))) > 5
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "One call in twenty to {{ $labels.skill }} takes over 5 s."
      - alert: SkillCircuitOpen
        expr: max by (skill) (skill_circuit_open) == 1 and sum by (skill) (rate(skill_calls_total[5m])) > 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "Calls to {{ $labels.skill }} are paused, because it keeps failing."
      - alert: SkillWorkerCrashing
        expr: max by (package) (skill_worker_crashes) >= 3
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "The workers of {{ $labels.package }} keep dying."
      - alert: SkillMisconfigured
        expr: sum by (skill) (rate(skill_calls_total{kind=~"misconfigured|upstream_auth"}[10m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.skill }} lacks a setting, or its credentials are refused. Run skctl doctor."
      - alert: SkillServerGone
        expr: absent(skill_server_processes)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No server is being scraped.
