"""From files to a Policy: finding, parsing and validating rules, and compiling their expressions."""
