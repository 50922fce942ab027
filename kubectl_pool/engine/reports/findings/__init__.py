"""What is wrong with the rules, or with the cluster by the rules. Each message ends with what to do."""
