"""The decisions. Everything here turns a Policy and a Snapshot into reports and plans, and does no I/O."""
