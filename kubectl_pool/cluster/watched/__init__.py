"""A live cluster whose objects are listed once and then kept current, through the watches of the official client."""
