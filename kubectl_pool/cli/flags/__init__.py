"""The flags that several commands share, and how their text becomes typed values."""
