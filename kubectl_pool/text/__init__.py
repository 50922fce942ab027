"""Rules about text that every layer needs. Nothing here knows about Kubernetes."""
