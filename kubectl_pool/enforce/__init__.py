"""Compiles the rules to admission policies. What they are to decide is worked out in `engine/admission`."""
