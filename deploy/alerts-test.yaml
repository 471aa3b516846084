# promtool test rules deploy/alerts-test.yaml
# Each alert stays quiet at one time and fires at another.
rule_files: [helm/pickwise/files/alerts.yaml]
tests:
  - name: PickwiseDown
    interval: 1m
    input_series:
      - series: up{job="pickwise", instance="a"}
        values: 0x30
      - series: up{job="pickwise", instance="b"}
        values: 1x10 0x20
    alert_rule_test:
      - {alertname: PickwiseDown, eval_time: 10m, exp_alerts: []}
      - alertname: PickwiseDown
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No Pickwise server can be scraped."}

  - name: PickwiseReplicaDown
    interval: 1m
    input_series:
      - series: up{job="pickwise", instance="a"}
        values: 1 0 0 0 1 0x20
      - series: up{job="pickwise", instance="b"}
        values: 1x30
    alert_rule_test:
      - {alertname: PickwiseReplicaDown, eval_time: 3m, exp_alerts: []}
      - alertname: PickwiseReplicaDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, job: pickwise, instance: a}
            exp_annotations: {summary: "a cannot be scraped."}

  - name: PickwiseStoreDown
    interval: 1m
    input_series:
      - series: pickwise_store_up{instance="a"}
        values: 1 0 1 0x10
    alert_rule_test:
      - {alertname: PickwiseStoreDown, eval_time: 1m, exp_alerts: []}
      - alertname: PickwiseStoreDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "a cannot read its store."}

  - name: PickwiseDataLoss
    interval: 1m
    input_series:
      - series: pickwise_calls_total{rpc="SubmitLabels", status="DATA_LOSS"}
        values: 0x10 1x10
      - series: pickwise_calls_total{rpc="SubmitLabels", status="NOT_FOUND"}
        values: 0+5x20
    alert_rule_test:
      - {alertname: PickwiseDataLoss, eval_time: 10m, exp_alerts: []}
      - alertname: PickwiseDataLoss
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Stored data is missing or damaged."}

  - name: PickwiseOutOfRoom
    interval: 1m
    input_series:
      - series: pickwise_calls_total{rpc="SubmitLabels", status="RESOURCE_EXHAUSTED"}
        values: 0x10 1x10
    alert_rule_test:
      - {alertname: PickwiseOutOfRoom, eval_time: 10m, exp_alerts: []}
      - alertname: PickwiseOutOfRoom
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Writes are refused for lack of room."}

  - name: PickwiseInternalErrors
    interval: 1m
    input_series:
      - series: pickwise_calls_total{rpc="SubmitLabels", status="INTERNAL"}
        values: 0x10 1x10
      - series: pickwise_calls_total{rpc="SubmitLabels", status="INVALID_ARGUMENT"}
        values: 0+5x20
    alert_rule_test:
      - {alertname: PickwiseInternalErrors, eval_time: 10m, exp_alerts: []}
      - alertname: PickwiseInternalErrors
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, rpc: SubmitLabels}
            exp_annotations: {summary: "SubmitLabels failed with an internal error."}

  - name: PickwiseCallsUnavailable
    interval: 1m
    input_series:
      - series: pickwise_calls_total{rpc="SubmitLabels", status="OK"}
        values: 0+10x20 200x20
      - series: pickwise_calls_total{rpc="SubmitLabels", status="UNAVAILABLE"}
        values: 0+1x41
    alert_rule_test:
      - {alertname: PickwiseCallsUnavailable, eval_time: 20m, exp_alerts: []}
      - alertname: PickwiseCallsUnavailable
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical, rpc: SubmitLabels}
            exp_annotations: {summary: "Most calls of SubmitLabels get UNAVAILABLE."}

  - name: PickwiseShedding
    interval: 1m
    input_series:
      - series: pickwise_calls_shed_total{lane="selection"}
        values: 0 50x20 51+1x20
    alert_rule_test:
      - {alertname: PickwiseShedding, eval_time: 12m, exp_alerts: []}
      - alertname: PickwiseShedding
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, lane: selection}
            exp_annotations: {summary: "Calls in the selection lane are being shed."}

  - name: PickwiseSlowSelections
    interval: 1m
    input_series:
      - series: pickwise_call_seconds_bucket{rpc="SelectDisplay", le="1.0"}
        values: 0+10x30 305+5x60
      - series: pickwise_call_seconds_bucket{rpc="SelectDisplay", le="30.0"}
        values: 0+10x91
      - series: pickwise_call_seconds_bucket{rpc="SelectDisplay", le="+Inf"}
        values: 0+10x91
    alert_rule_test:
      - {alertname: PickwiseSlowSelections, eval_time: 30m, exp_alerts: []}
      - alertname: PickwiseSlowSelections
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "One selection in twenty takes over 5 s."}

  - name: PickwiseSlowStore
    interval: 1m
    input_series:
      - series: pickwise_store_seconds_bucket{operation="append", le="0.01"}
        values: 0+10x30 305+5x60
      - series: pickwise_store_seconds_bucket{operation="append", le="1.0"}
        values: 0+10x91
      - series: pickwise_store_seconds_bucket{operation="append", le="+Inf"}
        values: 0+10x91
    alert_rule_test:
      - {alertname: PickwiseSlowStore, eval_time: 30m, exp_alerts: []}
      - alertname: PickwiseSlowStore
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "One write to the store in twenty takes over 0.25 s."}

  - name: PickwiseDiskFilling
    interval: 1m
    input_series:
      - series: pickwise_disk_free_bytes
        values: 11x20 9x20
      - series: pickwise_disk_size_bytes
        values: 100x41
    alert_rule_test:
      - {alertname: PickwiseDiskFilling, eval_time: 20m, exp_alerts: []}
      - alertname: PickwiseDiskFilling
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Under a tenth of the data folder's disk is free."}

  - name: PickwiseTermFailing
    interval: 1m
    input_series:
      - series: pickwise_term_failures_total{term="margin"}
        values: 0x10 1x30 2+1x10
    alert_rule_test:
      - {alertname: PickwiseTermFailing, eval_time: 30m, exp_alerts: []}
      - alertname: PickwiseTermFailing
        eval_time: 48m
        exp_alerts:
          - exp_labels: {severity: warning, term: margin}
            exp_annotations: {summary: "Selections are leaving out the term margin."}

  - name: PickwiseLeasesExpiring
    interval: 5m
    input_series:
      - series: pickwise_campaign_expired_items_total{campaign="slow"}
        values: 0+8x120
      - series: pickwise_campaign_displayed_items_total{campaign="slow"}
        values: 0+10x120
      - series: pickwise_campaign_expired_items_total{campaign="fine", instance="a"}
        values: 0+4x120
      - series: pickwise_campaign_expired_items_total{campaign="fine", instance="b"}
        values: 0+4x120
      - series: pickwise_campaign_displayed_items_total{campaign="fine"}
        values: 0+10x120
    alert_rule_test:
      - {alertname: PickwiseLeasesExpiring, eval_time: 60m, exp_alerts: []}
      - alertname: PickwiseLeasesExpiring
        eval_time: 8h
        exp_alerts:
          - exp_labels: {severity: warning, campaign: slow}
            exp_annotations: {summary: "Most items displayed in slow get no answer in time."}

  - name: PickwiseAccuracyFell
    interval: 5m
    input_series:
      - series: pickwise_campaign_accuracy_ratio{campaign="old"}
        values: 0.8x80 0.4x40
      - series: pickwise_campaign_labels{campaign="old"}
        values: 500x121
      - series: pickwise_campaign_accuracy_ratio{campaign="young"}
        values: 0.8x80 0.4x40
      - series: pickwise_campaign_labels{campaign="young"}
        values: 20x121
      - series: pickwise_campaign_f1_ratio{campaign="tags"}
        values: 0.8x80 0.4x40
      - series: pickwise_campaign_labels{campaign="tags"}
        values: 500x121
      - series: pickwise_campaign_r_squared{campaign="numbers"}
        values: 0.6x80 -0.5x40
      - series: pickwise_campaign_labels{campaign="numbers"}
        values: 500x121
      - series: pickwise_campaign_r_squared{campaign="unlearned"}
        values: -0.1x80 -0.9x40
      - series: pickwise_campaign_labels{campaign="unlearned"}
        values: 500x121
    alert_rule_test:
      - {alertname: PickwiseAccuracyFell, eval_time: 400m, exp_alerts: []}
      - alertname: PickwiseAccuracyFell
        eval_time: 8h
        exp_alerts:
          - exp_labels: {severity: warning, campaign: old}
            exp_annotations: {summary: "Labels in old match the predictions far less than before."}
          - exp_labels: {severity: warning, campaign: tags}
            exp_annotations: {summary: "Labels in tags match the predictions far less than before."}
          - exp_labels: {severity: warning, campaign: numbers}
            exp_annotations: {summary: "Labels in numbers match the predictions far less than before."}

  - name: PickwiseOneClassDominates
    interval: 5m
    input_series:
      - series: pickwise_campaign_class_balance_ratio{campaign="busy"}
        values: 0.1x60
      - series: pickwise_campaign_labels{campaign="busy"}
        values: 0+10x60
      - series: pickwise_campaign_class_balance_ratio{campaign="finished"}
        values: 0.1x60
      - series: pickwise_campaign_labels{campaign="finished"}
        values: 900x60
      - series: pickwise_campaign_class_balance_ratio{campaign="faces"}
        values: 0x60
      - series: pickwise_campaign_f1_ratio{campaign="faces"}
        values: 0.9x60
      - series: pickwise_campaign_labels{campaign="faces"}
        values: 0+10x60
    alert_rule_test:
      - {alertname: PickwiseOneClassDominates, eval_time: 90m, exp_alerts: []}
      - alertname: PickwiseOneClassDominates
        eval_time: 3h
        exp_alerts:
          - exp_labels: {severity: info, campaign: busy}
            exp_annotations: {summary: "Nearly all labels in busy are of one class."}

  - name: PickwiseBudgetNearlyUsed
    interval: 1m
    input_series:
      - series: pickwise_campaign_budget_used_ratio{campaign="busy"}
        values: 0.5x5 0.95x5
      - series: pickwise_campaign_budget_used_ratio{campaign="finished"}
        values: 1x11
    alert_rule_test:
      - {alertname: PickwiseBudgetNearlyUsed, eval_time: 5m, exp_alerts: []}
      - alertname: PickwiseBudgetNearlyUsed
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: info, campaign: busy}
            exp_annotations: {summary: "busy has used nine tenths of its budget."}
