"""Pure decisions: from a Policy and a Snapshot to reports and plans. No I/O."""
