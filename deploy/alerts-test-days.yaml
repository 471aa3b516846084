# promtool test rules deploy/alerts-test-days.yaml
# The alerts that take hours or days, in long steps. The clock starts as a Thursday begins.
rule_files: [helm/pickwise/files/alerts.yaml]
evaluation_interval: 30m
tests:
  - name: PickwiseNoLabels
    interval: 5m
    input_series:
      - series: pickwise_campaign_last_label_timestamp_seconds{campaign="stalled"}
        values: 0x2400
      - series: pickwise_campaign_finished{campaign="stalled", instance="a"}
        values: 0x2400
      - series: pickwise_campaign_finished{campaign="stalled", instance="behind"}
        values: 1x2400
      - series: pickwise_campaign_last_label_timestamp_seconds{campaign="finished"}
        values: 0x2400
      - series: pickwise_campaign_finished{campaign="finished"}
        values: 1x2400
      - series: pickwise_campaign_last_label_timestamp_seconds{campaign="stopped"}
        values: 0x2400
      - series: pickwise_campaign_should_stop{campaign="stopped"}
        values: 1x2400
      # It works until Friday at 17:00, and again from Monday at 09:00.
      - series: pickwise_campaign_last_label_timestamp_seconds{campaign="weekend"}
        values: 0+300x492 147600x767 378300+300x1140
      - series: pickwise_campaign_displayed_items_total{campaign="weekend"}
        values: 0+10x492 4920x767 4930+10x1140
      # For four hours its platform takes displays and sends nothing back.
      - series: pickwise_campaign_last_label_timestamp_seconds{campaign="broken"}
        values: 0x48
      - series: pickwise_campaign_displayed_items_total{campaign="broken"}
        values: 0+10x48
    alert_rule_test:
      - {alertname: PickwiseNoLabels, eval_time: 90m, exp_alerts: []}
      - alertname: PickwiseNoLabels
        eval_time: 3h
        exp_alerts:
          - exp_labels: {severity: warning, campaign: broken}
            exp_annotations: {summary: "broken has had no label for 3h 0m 0s."}
      - {alertname: PickwiseNoLabels, eval_time: 20h, exp_alerts: []}
      - alertname: PickwiseNoLabels
        eval_time: 26h
        exp_alerts:
          - exp_labels: {severity: warning, campaign: stalled}
            exp_annotations: {summary: "stalled has had no label for 1d 2h 0m 0s."}
      - alertname: PickwiseNoLabels
        eval_time: 104h
        exp_alerts:
          - exp_labels: {severity: warning, campaign: stalled}
            exp_annotations: {summary: "stalled has had no label for 4d 8h 0m 0s."}
      - {alertname: PickwiseNoLabels, eval_time: 170h, exp_alerts: []}

  - name: PickwiseDisputesPilingUp
    interval: 5m
    input_series:
      - series: pickwise_campaign_disputed_items{campaign="split", instance="a"}
        values: 80x24 10x12
      - series: pickwise_campaign_disputed_items{campaign="split", instance="b"}
        values: 80x24 10x12
      - series: pickwise_campaign_shared_items{campaign="split"}
        values: 200x37
      - series: pickwise_campaign_last_label_timestamp_seconds{campaign="split"}
        values: 0x37
      - series: pickwise_campaign_disputed_items{campaign="usual"}
        values: 180x37
      - series: pickwise_campaign_shared_items{campaign="usual"}
        values: 1000x37
      - series: pickwise_campaign_last_label_timestamp_seconds{campaign="usual"}
        values: 0x37
    alert_rule_test:
      - alertname: PickwiseDisputesPilingUp
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, campaign: split}
            exp_annotations: {summary: "80 items in split are disputed."}
      - {alertname: PickwiseDisputesPilingUp, eval_time: 3h, exp_alerts: []}

  - name: PickwiseManySkips
    interval: 5m
    input_series:
      - series: pickwise_campaign_skipped_ratio{campaign="hard"}
        values: 0.1x12 0.5x24
      - series: pickwise_campaign_displayed_items_total{campaign="hard"}
        values: 0+10x37
      - series: pickwise_campaign_skipped_ratio{campaign="shelved"}
        values: 0.5x37
      - series: pickwise_campaign_displayed_items_total{campaign="shelved"}
        values: 500x37
    alert_rule_test:
      - {alertname: PickwiseManySkips, eval_time: 1h, exp_alerts: []}
      - alertname: PickwiseManySkips
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: warning, campaign: hard}
            exp_annotations: {summary: "50% of the latest answers in hard are skips."}

  - name: PickwiseManyRejects
    interval: 5m
    input_series:
      - series: pickwise_campaign_rejected_ratio{campaign="junk"}
        values: 0.1x12 0.4x24
      - series: pickwise_campaign_last_label_timestamp_seconds{campaign="junk"}
        values: 0+300x37
      - series: pickwise_campaign_rejected_ratio{campaign="finished"}
        values: 0.9x37
      - series: pickwise_campaign_last_label_timestamp_seconds{campaign="finished"}
        values: 0x37
      - series: pickwise_campaign_finished{campaign="finished"}
        values: 1x37
    alert_rule_test:
      - {alertname: PickwiseManyRejects, eval_time: 1h, exp_alerts: []}
      - alertname: PickwiseManyRejects
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: warning, campaign: junk}
            exp_annotations: {summary: "40% of the latest answers in junk are rejects."}

  - name: PickwiseUnreliableAnnotator
    interval: 5m
    input_series:
      - series: pickwise_campaign_annotator_shortfall_ratio{campaign="c", annotator="ann"}
        values: 0.02x320
      - series: pickwise_campaign_annotator_shortfall_ratio{campaign="c", annotator="bob", instance="a"}
        values: 0.3x320
      - series: pickwise_campaign_annotator_shortfall_ratio{campaign="c", annotator="bob", instance="b"}
        values: 0.3x320
      - series: pickwise_campaign_last_label_timestamp_seconds{campaign="c"}
        values: 0x320
    alert_rule_test:
      - alertname: PickwiseUnreliableAnnotator
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, campaign: c, annotator: bob}
            exp_annotations: {summary: "bob does worse than the others in c."}
      - {alertname: PickwiseUnreliableAnnotator, eval_time: 25h, exp_alerts: []}

  - name: PickwiseDrift
    interval: 5m
    input_series:
      - series: pickwise_campaign_drift_ratio{campaign="c"}
        values: 0.03x12 0.4x320
      - series: pickwise_campaign_last_arrival_timestamp_seconds{campaign="c"}
        values: 0+300x12 3900x320
      - series: pickwise_campaign_last_label_timestamp_seconds{campaign="c"}
        values: 0x333
    alert_rule_test:
      - {alertname: PickwiseDrift, eval_time: 1h, exp_alerts: []}
      - alertname: PickwiseDrift
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: warning, campaign: c}
            exp_annotations: {summary: "The items that arrive for c are unlike the earlier ones."}
      - {alertname: PickwiseDrift, eval_time: 26h, exp_alerts: []}

  - name: PickwiseAdvisedToStop
    interval: 5m
    input_series:
      - series: pickwise_campaign_should_stop{campaign="enough"}
        values: 0x12 1x24
      - series: pickwise_campaign_last_label_timestamp_seconds{campaign="enough"}
        values: 0+300x37
      - series: pickwise_campaign_should_stop{campaign="finished"}
        values: 1x37
      - series: pickwise_campaign_finished{campaign="finished"}
        values: 1x37
      - series: pickwise_campaign_last_label_timestamp_seconds{campaign="finished"}
        values: 0x37
    alert_rule_test:
      - {alertname: PickwiseAdvisedToStop, eval_time: 1h, exp_alerts: []}
      - alertname: PickwiseAdvisedToStop
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: info, campaign: enough}
            exp_annotations: {summary: "More labels are unlikely to help enough."}

  - name: PickwiseMixedVersions
    interval: 5m
    input_series:
      - series: pickwise_build_info{instance="a", version="0.1.0"}
        values: 1x36
      - series: pickwise_build_info{instance="b", version="0.1.0"}
        values: 1x12 stale
      - series: pickwise_build_info{instance="b", version="0.2.0"}
        values: _x13 1x23
    alert_rule_test:
      - {alertname: PickwiseMixedVersions, eval_time: 90m, exp_alerts: []}
      - alertname: PickwiseMixedVersions
        eval_time: 3h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The replicas run different versions of Pickwise."}
