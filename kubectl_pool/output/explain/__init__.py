"""The output of `explain`: a verdict, and then lines with labels, as in `kubectl describe`."""
