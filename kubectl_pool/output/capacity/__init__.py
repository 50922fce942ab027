"""The output of `status` and `nodes`: a default view of each for people, and the full tables that scripts read."""
