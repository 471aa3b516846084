# docs/operations.md says what to do for each. deploy/alerts-test*.yaml test them.
groups:
  - name: pickwise-service
    rules:
      - alert: PickwiseDown
        expr: absent(up{job="pickwise"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: No Pickwise server can be scraped.}
      - alert: PickwiseReplicaDown
        expr: up{job="pickwise"} == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot be scraped."}
      - alert: PickwiseStoreDown
        expr: pickwise_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot read its store."}
      - alert: PickwiseDataLoss
        expr: sum by (namespace) (increase(pickwise_calls_total{status="DATA_LOSS"}[15m])) > 0
        labels: {severity: critical}
        annotations: {summary: Stored data is missing or damaged.}
      - alert: PickwiseOutOfRoom
        expr: sum by (namespace) (increase(pickwise_calls_total{status="RESOURCE_EXHAUSTED"}[15m])) > 0
        labels: {severity: critical}
        annotations: {summary: Writes are refused for lack of room.}
      - alert: PickwiseInternalErrors
        expr: sum by (namespace, rpc) (increase(pickwise_calls_total{status="INTERNAL"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.rpc }} failed with an internal error."}
      - alert: PickwiseCallsUnavailable
        expr: |
          sum by (namespace, rpc) (rate(pickwise_calls_total{status="UNAVAILABLE"}[5m]))
            / sum by (namespace, rpc) (rate(pickwise_calls_total[5m])) > 0.5
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Most calls of {{ $labels.rpc }} get UNAVAILABLE."}
      - alert: PickwiseShedding
        expr: sum by (namespace, lane) (rate(pickwise_calls_shed_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Calls in the {{ $labels.lane }} lane are being shed."}
      - alert: PickwiseSlowSelections
        expr: |
          histogram_quantile(0.95, sum by (namespace, le) (
            rate(pickwise_call_seconds_bucket{rpc="SelectDisplay"}[10m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations: {summary: One selection in twenty takes over 5 s.}
      - alert: PickwiseSlowStore
        expr: |
          histogram_quantile(0.95, sum by (namespace, le) (
            rate(pickwise_store_seconds_bucket{operation="append"}[10m]))) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations: {summary: One write to the store in twenty takes over 0.25 s.}
      - alert: PickwiseDiskFilling
        expr: min by (namespace) (pickwise_disk_free_bytes / pickwise_disk_size_bytes) < 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Under a tenth of the data folder's disk is free.}
      - alert: PickwiseMixedVersions
        expr: count by (namespace) (count by (namespace, version) (pickwise_build_info)) > 1
        for: 1h
        labels: {severity: warning}
        annotations: {summary: The replicas run different versions of Pickwise.}

  # Every replica reports the same campaigns, so these take the maximum and never the sum.
  - name: pickwise-learning
    rules:
      - alert: PickwiseTermFailing
        expr: sum by (namespace, term) (increase(pickwise_term_failures_total[30m])) > 2
        labels: {severity: warning}
        annotations: {summary: "Selections are leaving out the term {{ $labels.term }}."}
      - alert: PickwiseLeasesExpiring
        expr: |
          max by (namespace, campaign) (increase(pickwise_campaign_expired_items_total[6h]))
            > 50 + 0.5 * max by (namespace, campaign) (increase(pickwise_campaign_displayed_items_total[6h]))
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Most items displayed in {{ $labels.campaign }} get no answer in time."}
      # A campaign has one of the three scores, by its task. R squared has no floor, and a fall
      # from below 0 says nothing.
      - alert: PickwiseAccuracyFell
        expr: |
          max by (namespace, campaign) (
            pickwise_campaign_accuracy_ratio
            or pickwise_campaign_f1_ratio
            or clamp_min(pickwise_campaign_r_squared, 0)
          ) < max by (namespace, campaign) (
            pickwise_campaign_accuracy_ratio offset 6h
            or pickwise_campaign_f1_ratio offset 6h
            or pickwise_campaign_r_squared offset 6h
          ) - 0.25
          and max by (namespace, campaign) (pickwise_campaign_labels offset 6h) >= 200
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Labels in {{ $labels.campaign }} match the predictions far less than before."}
      # Tags and regions are left out once they have an F1: to look for one class is usual there.
      - alert: PickwiseOneClassDominates
        expr: |
          max by (namespace, campaign) (pickwise_campaign_class_balance_ratio) < 0.2
          and max by (namespace, campaign) (pickwise_campaign_labels) >= 200
          and max by (namespace, campaign) (delta(pickwise_campaign_labels[6h])) > 0
          unless max by (namespace, campaign) (pickwise_campaign_f1_ratio)
        for: 30m
        labels: {severity: info}
        annotations: {summary: "Nearly all labels in {{ $labels.campaign }} are of one class."}
      - alert: PickwiseBudgetNearlyUsed
        expr: max by (namespace, campaign) (pickwise_campaign_budget_used_ratio) >= 0.9 < 1
        labels: {severity: info}
        annotations: {summary: "{{ $labels.campaign }} has used nine tenths of its budget."}

  - name: pickwise-labelling
    rules:
      # A campaign counts as finished once every replica that has looked at it says so.
      - record: campaign:pickwise_unfinished_idle:seconds
        expr: |
          time() - max by (namespace, campaign) (pickwise_campaign_last_label_timestamp_seconds)
          unless min by (namespace, campaign) (pickwise_campaign_finished) == 1
      # A night is no fault, nor is a weekend in any time zone, unless displays are still being
      # taken. After a week the campaign is taken to be shelved.
      - alert: PickwiseNoLabels
        expr: |
          (
            (
              campaign:pickwise_unfinished_idle:seconds > 24 * 3600 and on () (day_of_week() >= 2 <= 5)
              or campaign:pickwise_unfinished_idle:seconds > 72 * 3600
            ) < 7 * 24 * 3600
            unless max by (namespace, campaign) (pickwise_campaign_should_stop) == 1
          ) or (
            campaign:pickwise_unfinished_idle:seconds > 3600
            and max by (namespace, campaign) (increase(pickwise_campaign_displayed_items_total[30m])) > 0
          )
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.campaign }} has had no label for {{ $value | humanizeDuration }}."}
      # Two annotators who are each right nine times in ten differ on under a fifth of the items.
      - alert: PickwiseDisputesPilingUp
        expr: |
          max by (namespace, campaign) (pickwise_campaign_disputed_items) >= 20
            > 0.25 * max by (namespace, campaign) (pickwise_campaign_shared_items)
          and campaign:pickwise_unfinished_idle:seconds < 24 * 3600
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} items in {{ $labels.campaign }} are disputed."}
      - alert: PickwiseManySkips
        expr: |
          max by (namespace, campaign) (pickwise_campaign_skipped_ratio) > 0.3
          and max by (namespace, campaign) (increase(pickwise_campaign_displayed_items_total[6h])) > 0
          unless min by (namespace, campaign) (pickwise_campaign_finished) == 1
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of the latest answers in {{ $labels.campaign }} are skips."}
      - alert: PickwiseManyRejects
        expr: |
          max by (namespace, campaign) (pickwise_campaign_rejected_ratio) > 0.3
          and campaign:pickwise_unfinished_idle:seconds < 6 * 3600
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of the latest answers in {{ $labels.campaign }} are rejects."}
      - alert: PickwiseUnreliableAnnotator
        expr: |
          max by (namespace, campaign, annotator) (pickwise_campaign_annotator_shortfall_ratio) > 0.05
          and on (namespace, campaign) campaign:pickwise_unfinished_idle:seconds < 24 * 3600
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.annotator }} does worse than the others in {{ $labels.campaign }}."}
      - alert: PickwiseDrift
        expr: |
          max by (namespace, campaign) (pickwise_campaign_drift_ratio) > 0.1
          and time() - max by (namespace, campaign) (pickwise_campaign_last_arrival_timestamp_seconds) < 24 * 3600
          and campaign:pickwise_unfinished_idle:seconds
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "The items that arrive for {{ $labels.campaign }} are unlike the earlier ones."}
      - alert: PickwiseAdvisedToStop
        expr: |
          min by (namespace, campaign) (pickwise_campaign_should_stop) == 1
          and campaign:pickwise_unfinished_idle:seconds < 24 * 3600
        for: 30m
        labels: {severity: info}
        annotations: {summary: "More labels are unlikely to help {{ $labels.campaign }}."}
