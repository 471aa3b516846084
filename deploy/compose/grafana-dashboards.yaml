apiVersion: 1
providers:
  - name: pickwise
    type: file
    options:
      path: /etc/dashboards
