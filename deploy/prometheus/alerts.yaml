# Example alerts. The figures from the store are the same on every replica, hence `max`.
groups:
  - name: remit
    rules:
      - alert: RemitDown
        expr: up{job="remit"} == 0 or absent(up{job="remit"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A controller cannot be scraped. It is down, its database is away, or the scrape token has ended.
      - alert: RemitConfigNotApplied
        expr: remit_last_good_sync_age_seconds > 600
        labels: {severity: warning}
        annotations:
          summary: The branch's head has not been running for ten minutes, so a revocation may wait. See `remit status`.
      - alert: RemitApprovalWaiting
        expr: max(remit_oldest_approval_age_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: An agent has waited over an hour for a person. See `remit inbox`.
      - alert: RemitSystemNotReady
        expr: min by (system) (remit_system_ready) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.system }} cannot be called. See `remit status`."
      - alert: RemitCallsFailing
        expr: |
          sum by (system) (rate(remit_calls_total{status=~"failed|unavailable|unknown"}[10m]))
            / sum by (system) (rate(remit_calls_total[10m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of the calls to {{ $labels.system }} fail.
      - alert: RemitOutcomeUnknown
        # A series starts at its first call, which `increase` alone would miss.
        expr: |
          increase(remit_calls_total{status="unknown"}[15m]) > 0
            or (remit_calls_total{status="unknown"} unless remit_calls_total{status="unknown"} offset 15m)
        labels: {severity: warning}
        annotations:
          summary: A call of {{ $labels.agent }} to {{ $labels.system }} was cut off. Check whether it took effect.
      - alert: RemitCallsSlow
        # Remit's own actions include long polls.
        expr: |
          histogram_quantile(0.95, sum by (system, le) (rate(remit_call_duration_seconds_bucket{system!="remit"}[10m]))) > 10
        for: 15m
        labels: {severity: info}
        annotations:
          summary: One call in twenty to {{ $labels.system }} takes over ten seconds.
