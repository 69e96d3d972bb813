notify:
  public_url: http://127.0.0.1:8000
  destinations:
    - name: alertmanager
      type: alertmanager
      url: http://alertmanager:9093
      hold: 45
