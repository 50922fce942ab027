"""What the admission policies of `enforce` make of a pod. The package `enforce` says the same in CEL."""
