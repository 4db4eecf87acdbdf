# For `promtool test rules`.
rule_files: [../../deploy/prometheus/alerts.yaml]
tests:
  - name: a healthy controller raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="remit"}', values: 1x40}
      - {series: remit_last_good_sync_age_seconds, values: 4x40}
      - {series: remit_oldest_approval_age_seconds, values: 0+60x40}
      - {series: 'remit_system_ready{system="helpdesk"}', values: 1x40}
      - {series: 'remit_calls_total{system="helpdesk",status="ok"}', values: 0+100x40}
      - {series: 'remit_calls_total{system="helpdesk",status="failed"}', values: 0+1x40}
      - {series: 'remit_calls_total{system="helpdesk",status="unknown"}', values: 1x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 35m, exp_samples: []}
  - name: a controller in every kind of trouble raises each alert
    interval: 1m
    input_series:
      - {series: 'up{job="remit"}', values: 0x40}
      - {series: remit_last_good_sync_age_seconds, values: 0+60x40}
      - {series: remit_oldest_approval_age_seconds, values: 3000+60x40}
      - {series: 'remit_system_ready{system="helpdesk"}', values: 0x40}
      - {series: 'remit_calls_total{system="helpdesk",status="ok"}', values: 0+10x40}
      - {series: 'remit_calls_total{system="helpdesk",status="failed"}', values: 0+10x40}
      - {series: 'remit_calls_total{system="helpdesk",status="unknown"}', values: _x30 1x10}
      - {series: 'remit_call_duration_seconds_bucket{system="helpdesk",le="10.0"}', values: 0+1x40}
      - {series: 'remit_call_duration_seconds_bucket{system="helpdesk",le="30.0"}', values: 0+20x40}
      - {series: 'remit_call_duration_seconds_bucket{system="helpdesk",le="+Inf"}', values: 0+20x40}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 35m
        exp_samples: [{labels: "{}", value: 7}]
