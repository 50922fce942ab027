"""What nodes have and pods ask for, including the devices of dynamic resource allocation."""
