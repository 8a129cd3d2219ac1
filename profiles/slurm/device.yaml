cluster: cpu
