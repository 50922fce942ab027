"""How the API server is reached: the kubeconfig, credentials, TLS, proxies and HTTP requests."""
