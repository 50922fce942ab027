"""What a node has and what state it is in, and the listers of nodes with their pods."""
